"""What a config's teams and alerts say that will not work as their author expects."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from allocgauge.alerting.instances import MAX_ROUTED, as_written, too_many_to_inherit
from allocgauge.alerting.overrides import Entry, overrides_of
from allocgauge.alerting.routes import Route, team_routes
from allocgauge.alerting.selections import Selection, region
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.errors import Location
from allocgauge.expr import Unit
from allocgauge.kit.settings.fields import fraction_warning
from allocgauge.model.alerts import Alert
from allocgauge.model.dimensions import Dimension
from allocgauge.model.signals import Unavailable
from allocgauge.pack import Pack

Doubts = Iterator[tuple[Location, str]]
Backend = PrometheusQueries | DatadogQueries


def doubts(pack: Pack, alert: Alert, config: Config, backends: Sequence[Backend]) -> Doubts:
    overrides, teams = overrides_of(pack, alert, config), list(team_routes(pack, alert, config))
    dimensions = {one.name: one for one in pack.dimensions_of(alert)}
    yield from _fractions(alert, config, overrides)
    for kind, entries in (("override", overrides), ("team", teams)):
        yield from _odd_names(entries, dimensions)
        yield from _shadowed(kind, entries)
        for backend in backends:
            yield from _lost_on(backend, alert, entries)
    if too_many_to_inherit(overrides):
        doubt = f"routes by team times other overrides exceed {MAX_ROUTED:,}, so those do not keep their team's route"
        yield ("alerts", alert.name, "overrides"), doubt
    for backend in backends:
        if isinstance(backend, DatadogQueries) and alert not in pack.alerts:
            yield from _own_alert_on_datadog(backend, alert)


def _fractions(alert: Alert, config: Config, overrides: Sequence[Entry]) -> Doubts:
    if alert.name not in config.alerts or alert.signal.unit not in (Unit.PERCENT, Unit.CORE_PERCENT):
        return
    for key, tuning in [(("alerts", alert.name), config.alerts[alert.name]), *((o.key, o.settings) for o in overrides)]:
        for level, value in tuning.thresholds:
            if doubt := fraction_warning(value):
                yield (*key, "thresholds", level), doubt


def _odd_names(entries: Sequence[Entry | Route], dimensions: Mapping[str, Dimension]) -> Doubts:
    for entry in entries:
        for dim, names in entry.names.items():
            # Only the first: each of a team's queues is listed again, as a pattern for the queues below it.
            if doubt := next(filter(None, (_odd_name(dimensions[dim], name) for name in names)), None):
                yield (*entry.key, dim), doubt


def _odd_name(dimension: Dimension, name: str) -> str:
    if len(parts := re.split(r"\s*[,|]\s*", name)) > 1:
        return f"{name!r} is one name; for several, write {dimension.name}: {json.dumps(parts, ensure_ascii=False)}"
    if re.search(r"\.\+|^\^|\$$", name) or (".*" in name and not dimension.nested):
        return f"{name!r} is no regular expression here; only * has a meaning, and it stands for any text"
    return dimension.name_warning(name)


def _shadowed(kind: str, entries: Sequence[Entry | Route]) -> Doubts:
    parts = Selection().divided(region(one.names, as_written) for one in entries)
    for entry, part in zip(entries, parts, strict=False):
        if not part:
            key = (*entry.key, *entry.names) if len(entry.names) == 1 else entry.key
            yield key, f"never applies, since an earlier {kind} has all that it names; put the narrower one first"


def _lost_on(backend: Backend, alert: Alert, entries: Sequence[Entry | Route]) -> Doubts:
    first_with: dict[tuple[str, ...], str] = {}
    for entry in entries:
        for dim, names in entry.names.items():
            for name in names:
                spelt = backend.filter_values(alert.signal, dim, name)
                if doubt := backend.name_warning(alert.signal, dim, name):
                    yield (*entry.key, dim), doubt
                elif spelt and (other := first_with.setdefault((dim, *spelt), name)) != name:
                    yield (*entry.key, dim), f"on Datadog, {name!r} has the same tag as {other!r}, which wins"


def _own_alert_on_datadog(queries: DatadogQueries, alert: Alert) -> Doubts:
    variant, key = queries.variant(alert.signal), ("alerts", alert.name)
    if isinstance(variant, Unavailable):
        yield (*key, "signal"), f"there is no Datadog monitor for it. {variant.text}"
    elif lacking := [dim for dim in alert.by if dim not in variant.formula.dims and dim not in alert.signal.defaults]:
        yield (*key, "by"), f"on Datadog, {queries.source.title} cannot give it by {', '.join(lacking)}"
