"""The second step of YARN's survey: the series of one cluster, gathered around one name for its queues' AllocatedMB."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from allocgauge.expr import Metric
from allocgauge.kit import discovery
from allocgauge.kit.discovery import label_names, values
from allocgauge.model.discovery import Labels
from allocgauge.packs.yarn.doctor.discovery.attributes import NODE_ANCHOR, QUEUE_ANCHOR, AttributeIndex, LiveAttribute
from allocgauge.packs.yarn.doctor.discovery.labels import partition_labels, queue_path_labels, user_labels
from allocgauge.packs.yarn.sources.gauges.names import own_name

QUEUE_BEAN = "QueueMetrics"
# Each value of `exporter`, with each `names.spelling` that its default names can have.
_EXPORTERS = (("builtin", None), ("jmx", None), ("jmx-lowercase", None), ("jmx", "snake"), ("jmx-lowercase", "snake"))


class DefaultNaming(NamedTuple):
    """A known exporter's default names, with whatever prefix and suffix a collector has put around them."""

    exporter: str
    spelling: str | None
    prefix: str
    suffix: str

    def name_of(self, metric: Metric) -> str:
        return self.prefix + own_name(metric, self.exporter, self.spelling) + self.suffix


def default_naming(live: LiveAttribute, metric: Metric, series: Sequence[Labels]) -> DefaultNaming | None:
    """The default naming that gives the metric this live name. None if rules have renamed the metric."""
    for exporter, spelling in _EXPORTERS:
        prefix, matched, suffix = live.name.rpartition(own_name(metric, exporter, spelling))
        # By default, jmx_exporter puts the bean in the label `name`.
        if matched and suffix == live.suffix and (exporter == "builtin" or "name" in label_names(series)):
            return DefaultNaming(exporter, spelling, prefix, suffix)
    return None


class ClusterGauges:
    """One cluster's gauges under one set of names. A cluster that is scraped through two exporters has two of these."""

    def __init__(self, index: AttributeIndex, anchor: LiveAttribute, series: Sequence[Labels]) -> None:
        self.index = index
        self.anchor = anchor  # the live form of the queues' AllocatedMB
        self.series = series  # the anchor's series in this cluster
        self.naming = default_naming(anchor, QUEUE_ANCHOR, series)
        self._cluster = discovery.cluster_of(series[0])
        self._resourcemanagers = set(map(discovery.target_of, series))
        # The partitions' beans may share the anchor's name. Their series have another bean, or a partition's label.
        bean_labels = (label for label in sorted(label_names(series)) if QUEUE_BEAN in values(series, label))
        self.bean_label = next(bean_labels, "")
        partitions = partition_labels(series)
        self.queue_series = [
            labels
            for labels in series
            if labels.get(self.bean_label, QUEUE_BEAN) == QUEUE_BEAN
            and not any(label in labels for label in partitions)
        ]

    @cached_property
    def path_labels(self) -> Sequence[tuple[str, ...]]:
        return queue_path_labels(self.queue_series)

    @cached_property
    def user_labels(self) -> list[str]:
        return user_labels(self.queue_series, [label for path in self.path_labels for label in path])

    @cached_property
    def roots(self) -> list[Labels]:
        """The root queue's series, without the copies for each user. One exporter calls a queue's own user `-`."""
        top, *below = self.path_labels[0] if self.path_labels else ("",)
        totals = (queue for queue in self.queue_series if all(queue.get(user, "-") == "-" for user in self.user_labels))
        return [queue for queue in totals if queue.get(top) == "root" and not any(label in queue for label in below)]

    def is_remainder_of(self, renamed: "ClusterGauges") -> bool:
        """Whether these are only the queues that the renaming rules behind `renamed` do not match.

        Such queues fall through to the exporter's default names on the same targets. They get no target group, since
        the group of the renamed gauges reads them too, with `names.fall_through`.
        """
        on_same_targets = self._resourcemanagers <= renamed._resourcemanagers
        return bool(self.naming) and not renamed.naming and on_same_targets and not self.roots

    def on_resourcemanagers(self, metric: Metric) -> Iterator[tuple[LiveAttribute, list[Labels]]]:
        """Each live form of the metric that these ResourceManagers send, with its series from them."""
        for live in self.index.forms_of(metric.name):
            series = self.index.series(live)
            if sent := [labels for labels in series if discovery.target_of(labels) in self._resourcemanagers]:
                yield live, sent

    def closest_form(self, metric: Metric) -> LiveAttribute | None:
        """The metric's live form on these ResourceManagers. Of several, the form most like the anchor is taken."""
        return max((live for live, _ in self.on_resourcemanagers(metric)), key=self._likeness, default=None)

    def nodemanagers(self) -> tuple[LiveAttribute | None, list[Labels]]:
        """The live form of AllocatedGB by which to read the cluster's NodeManagers, and its series.

        The form that follows the same default naming as the queues is taken first. Failing that, the form that is most
        like the anchor is taken, so long as it shares the anchor's first word or is the only candidate.
        """
        candidates: dict[LiveAttribute, list[Labels]] = {}
        for live in self.index.forms_of(NODE_ANCHOR.name):
            if series := discovery.by_cluster(self.index.series(live))[self._cluster]:
                if self.naming and live.name == self.naming.name_of(NODE_ANCHOR):
                    return live, series
                # A form with a different default naming belongs with the queues that have that naming.
                if not (self.naming and default_naming(live, NODE_ANCHOR, series)):
                    candidates[live] = series
        best = max(candidates, key=self._likeness, default=None)
        return (best, candidates[best]) if best and (self._likeness(best) or len(candidates) == 1) else (None, [])

    def siblings(self, member: LiveAttribute) -> list[LiveAttribute]:
        """The live attributes with the same stem as `member`, and so of the same bean, itself included.

        If an attribute has several such forms, some may be another cluster's, so only those that arrive here are kept.
        """
        same_stem = [live for live in self.index.all if live.stem == member.stem]
        forms = Counter(live.attribute for live in same_stem)
        return [live for live in same_stem if forms[live.attribute] == 1 or self.arrives(live)]

    def arrives(self, live: LiveAttribute) -> bool:
        """Whether any target of this cluster sends the attribute in this form."""
        return self._cluster in discovery.by_cluster(self.index.series(live))

    def _likeness(self, live: LiveAttribute) -> int:
        """How many leading words the live name shares with the anchor's."""
        pairs = zip(live.name.split("_"), self.anchor.name.split("_"), strict=False)
        return len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
