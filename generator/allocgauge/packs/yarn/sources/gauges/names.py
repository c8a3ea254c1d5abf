"""How each exporter spells YARN's metrics: Hadoop's own /prom, and jmx_exporter without rules."""

import re

from allocgauge.expr import Metric
from allocgauge.model.prometheus import Dotted, Extracted, Label, Matcher, Series, Spelling
from allocgauge.packs.yarn.sources.gauges import metrics as m

# jmx_exporter gives each step of a queue's path a label. Queues deeper than this are left out, not merged.
JMX_LEVELS = 7

_WORD_BOUNDARY = re.compile(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Every change is repeated in a bean for the user, and in a partition's total, which has no queue.
_NO_USER = Matcher("user", "=", "")
_ANY_USER = Matcher("user", "!=", "")
_BUILTIN_MATCHERS = {
    "UserQueueMetrics": (_ANY_USER,),
    "UserPartitionQueueMetrics": (_ANY_USER, Matcher("queue", "!=", "")),
    "QueueMetrics": (_NO_USER,),
    "TopLevelQueueMetrics": (_NO_USER, Matcher("queue", "=~", "root[.][^.]+")),
    "BelowRootQueueMetrics": (_NO_USER, Matcher("queue", "!=", "root")),
    "PartitionQueueMetrics": (_NO_USER, Matcher("queue", "!=", "")),
}
_NOT_TOO_DEEP = Matcher(f"q{JMX_LEVELS}", "=", "")
_JMX_QUEUE = (_NO_USER, _NOT_TOO_DEEP)
_JMX_MATCHERS = {
    "UserQueueMetrics": (Matcher("name", "=", "QueueMetrics"), _ANY_USER, _NOT_TOO_DEEP),
    "UserPartitionQueueMetrics": (Matcher("name", "=", "PartitionQueueMetrics"), _ANY_USER, _NOT_TOO_DEEP),
    "QueueMetrics": (Matcher("name", "=", "QueueMetrics"), *_JMX_QUEUE),
    "TopLevelQueueMetrics": (_NO_USER, Matcher("q1", "!=", ""), Matcher("q2", "=", "")),
    "BelowRootQueueMetrics": (*_JMX_QUEUE, Matcher("q1", "!=", "")),
    "PartitionQueueMetrics": (Matcher("name", "=", "PartitionQueueMetrics"), Matcher("q0", "=", "root"), *_JMX_QUEUE),
}


def bean(metric: Metric) -> str:
    return re.sub("^(TopLevel|BelowRoot|User)", "", metric.family)


def daemon(metric: Metric) -> str:
    return "NodeManager" if "node" in metric.dims else "ResourceManager"


def builtin_name(metric: Metric) -> str:
    """Each container makes metric names of its own, so for those this is a regular expression."""
    names = bean(metric).replace("DetailedActivity", "detailed"), metric.name
    record, attribute = (_WORD_BOUNDARY.sub("_", name).lower() for name in names)
    return f"{record}_.+_{attribute}" if "container" in metric.dims else f"{record}_{attribute}"


def _series(metric: Metric, exporter: str) -> Series:
    if exporter == "builtin":
        return Series(builtin_name(metric), _BUILTIN_MATCHERS.get(metric.family, ()), "container" in metric.dims)
    name = f"Hadoop_{daemon(metric)}_{metric.name}"
    return Series(name.lower() if exporter == "jmx-lowercase" else name, _JMX_MATCHERS.get(metric.family, ()))


def labels(exporter: str) -> dict[str, Spelling]:
    builtin = exporter == "builtin"
    label, prefix = ("containerresource", "") if builtin else ("name", "ContainerResource_")
    return {
        "rm": Label("instance"),
        "node": Label("instance"),
        "queue": Label("queue") if builtin else Dotted("queue", tuple(f"q{level}" for level in range(JMX_LEVELS))),
        "container": Extracted("container", label, f"{prefix}(.+)"),
        # After a ResourceManager's restart, ids also hold its epoch.
        "application": Extracted(
            "application", label, f"{prefix}container_(e[0-9]+_)?([0-9]+_[0-9]+)_.+", "application_$2"
        ),
    }


def names(exporter: str) -> dict[Metric, Series | None]:
    heartbeats = Series(builtin_name(m.HEARTBEAT_BYTES), (Matcher("servername", "=", "ResourceTrackerService"),))
    found: dict[Metric, Series | None] = {metric: _series(metric, exporter) for metric in m.ALL}
    return found | {m.HEARTBEAT_BYTES: heartbeats if exporter == "builtin" else None}
