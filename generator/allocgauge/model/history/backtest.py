"""A rule is tried on the user's own history: it advises from the earlier part, and is judged on the later."""

from allocgauge.model.history.archive import Period
from allocgauge.model.history.grid import Values
from allocgauge.model.history.tables import lasting

_LEARNT_FROM = 2 / 3


def split(values: Values) -> tuple[Values, Values]:
    cut = round(values.shape[-1] * _LEARNT_FROM)
    return values[..., :cut], values[..., cut:]


def method(period: Period) -> str:
    earlier = period.seconds * _LEARNT_FROM
    return f"Advised from the first {lasting(earlier)}, and judged on the last {lasting(period.seconds - earlier)}"
