"""The names and labels of YARN's gauges in Prometheus: from Hadoop's /prom, jmx_exporter, or the config's `names`."""

from dataclasses import dataclass, replace
from functools import cached_property

from allocgauge.expr import Metric
from allocgauge.model.prometheus import Dotted, Extracted, Label, Matcher, Series, Spelling
from allocgauge.packs.yarn.settings import SPELLINGS, YarnNames
from allocgauge.packs.yarn.sources.gauges import metrics as m

# jmx_exporter gives each step of a queue's path a label. Queues deeper than this are left out, not merged.
JMX_STEPS = tuple(f"q{level}" for level in range(7))
_TOO_DEEP = f"q{len(JMX_STEPS)}"
_QUEUE_BEANS = ("QueueMetrics", "PartitionQueueMetrics")


def daemon(metric: Metric) -> str:
    return "NodeManager" if "node" in metric.dims else "ResourceManager"


def own_name(metric: Metric, exporter: str, spelling: str | None = None) -> str:
    """The name that the exporter gives the metric, before any renaming.

    On /prom a container's id is part of its metrics' names, so the result for them is a regular expression.
    """
    if exporter == "builtin":
        words = m.bean(metric).replace("DetailedActivity", "detailed"), metric.name
        record, attribute = (SPELLINGS["hadoop-snake"](word).replace("__", "_") for word in words)
        return f"{record}_.+_{attribute}" if "container" in metric.dims else f"{record}_{attribute}"
    name = f"Hadoop_{daemon(metric)}_{SPELLINGS[spelling or 'same'](metric.name)}"
    return name.lower() if exporter == "jmx-lowercase" else name


def _queue_matchers(family: str, steps: tuple[str, ...]) -> tuple[Matcher, ...]:
    """Matchers for the queues that a family covers. `steps` are the labels that hold a queue's path.

    PartitionQueueMetrics also has a total for each partition, which names no queue and must be left out.
    """
    first, *below = steps
    if family == "TopLevelQueueMetrics":
        if not below:
            return (Matcher(first, "=~", "root[.][^.]+"),)
        return Matcher(below[0], "!=", ""), *(Matcher(step, "=", "") for step in below[1:2])
    if family == "BelowRootQueueMetrics":
        matchers = [Matcher(below[0], "!=", "") if below else Matcher(first, "!=", "root")]
    else:
        matchers = [Matcher(first, "=", "root") if below else Matcher(first, "!=", "")] * ("Partition" in family)
    return *matchers, *[Matcher(_TOO_DEEP, "=", "")] * (steps == JMX_STEPS)


@dataclass(frozen=True)
class Naming:
    """The series of each metric and the labels of each dimension, for one exporter and the config's `names`."""

    exporter: str
    names: YarnNames
    resources: tuple[str, ...] = ()

    @property
    def metrics(self) -> dict[Metric, Series | None]:
        series = {metric: self._series(metric) for metric in m.with_resources(self.resources)}
        any_resource = self.names.around(own_name(m.ANY_RESOURCE, self.exporter, self.names.spelling))
        series[m.ANY_RESOURCE] = Series(any_resource, pattern=True)
        # Only /prom freezes after a failover.
        name = self.names.around(own_name(m.HEARTBEAT_BYTES, "builtin"), is_counter=True)
        heartbeats = Series(name, (Matcher("servername", "=", "ResourceTrackerService"),))
        return {**series, m.HEARTBEAT_BYTES: heartbeats if self.exporter == "builtin" else None}

    @property
    def labels(self) -> dict[str, Spelling]:
        label, prefix = ("containerresource", "") if self.exporter == "builtin" else ("name", "ContainerResource_")
        steps = JMX_STEPS if self._is_relabelled else self._steps
        return {
            **{dim: Label(self.names.label(dim, "instance")) for dim in ("rm", "node")},
            **{dim: Label(self.names.label(dim, dim)) for dim in ("partition", "user")},
            "queue": Dotted("queue", steps) if len(steps) > 1 else Label(steps[0]),
            "container": Extracted("container", label, f"{prefix}(.+)"),
            # After a ResourceManager's restart, ids also hold its epoch.
            "application": Extracted(
                "application", label, f"{prefix}container_(e[0-9]+_)?([0-9]+_[0-9]+)_.+", "application_$2"
            ),
        }

    @cached_property
    def _steps(self) -> tuple[str, ...]:
        return self.names.labels.get("queue") or (("queue",) if self.exporter == "builtin" else JMX_STEPS)

    @cached_property
    def _is_relabelled(self) -> bool:
        """Whether queries copy the steps of a queue's path to jmx_exporter's labels (q0, q1...).

        Renamed series then match the series that the renaming rules miss, and `queue` is free to hold the whole path.
        """
        return len(self._steps) > 1 and self._steps != JMX_STEPS and (self.names.fall_through or "queue" in self._steps)

    def _series(self, metric: Metric) -> Series:
        is_counter, is_of_queues = metric in m.COUNTERS, m.bean(metric) in _QUEUE_BEANS
        name = self.names.around(own_name(metric, self.exporter, self.names.spelling), is_counter)
        original = Series(name, pattern=self.exporter == "builtin" and "container" in metric.dims)
        renamed = None if "container" in metric.dims else self.names.renamed(m.key_of(metric))
        if self.names.fall_through:
            original = replace(original, name=self.names.around(own_name(metric, self.exporter), is_counter))
        if not is_of_queues:
            return renamed or original
        if self.exporter != "builtin" and metric.family in (*_QUEUE_BEANS, *(f"User{bean}" for bean in _QUEUE_BEANS)):
            original = replace(original, matchers=(Matcher("name", "=", m.bean(metric)),))
        original = self._of_queues(original, metric, JMX_STEPS if self.names.fall_through else self._steps)
        if not renamed:
            return original
        renamed = self._of_queues(renamed, metric, self._steps, no_user="-?")
        return replace(renamed, besides=original) if self.names.fall_through else renamed

    def _of_queues(self, series: Series, metric: Metric, steps: tuple[str, ...], no_user: str = "") -> Series:
        """Narrows the series to the family's queues, and to either the users' beans or the queues' own.

        Hadoop repeats every change in a bean for the user. `no_user` is a pattern for the user label of a queue's own
        bean, which one exporter sets to `-`.
        """
        equal, unequal = ("=~", "!~") if no_user else ("=", "!=")
        user = Matcher(self.names.label("user", "user"), unequal if "user" in metric.dims else equal, no_user)
        series = replace(series, matchers=(*series.matchers, user, *_queue_matchers(metric.family, steps)))
        return replace(series, steps=steps) if self._is_relabelled and steps != JMX_STEPS else series
