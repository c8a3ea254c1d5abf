"""Whether two targets that show the same subject are copies, or belong to two clusters that nothing tells apart."""

from collections.abc import Iterable

import numpy as np

from allocgauge.errors import UsageError
from allocgauge.kit.history.archive import moment
from allocgauge.kit.history.grid import Truths, Values

# Copies are scraped at different moments, so single readings differ. Over this many, their ranges meet.
LEAST_COMPARED = 16
_SLACK = 1.01  # for rounding


def really_differ(values: Values, others: Values) -> Truths:
    """For each row, whether all readings of one target lie above all that the other had in the same time."""
    return np.asarray(
        (values.min(axis=-1) > _SLACK * others.max(axis=-1)) | (others.min(axis=-1) > _SLACK * values.max(axis=-1))
    )


def described(labels: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{label}={value!r}" for label, value in sorted(labels)) + "}"


def two_clusters(section: str, what: str, subject: Iterable[str], origins: tuple[str, str], at: float) -> UsageError:
    return UsageError(
        f"{' and '.join(origins)} both show {'/'.join(filter(None, subject))!r}, with different values "
        f"({what}, at {moment(at)}), so it can be neither added up nor counted once. If they are two clusters, set "
        f"{section}.cluster_label to what tells them apart. If one is wrong, leave it out with {section}.selector."
    )
