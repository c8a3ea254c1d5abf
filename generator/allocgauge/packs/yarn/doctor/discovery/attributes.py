"""The first step of YARN's survey: which live names stand for which of Hadoop's JMX attributes.

An attribute is usually in the metric's name: AllocatedVCores is in `queue_metrics_allocated_v_cores`. Some exporters'
rules move a part of it into a label, as in `yarn_queue_vcores{type="allocated"}`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from allocgauge.kit import discovery
from allocgauge.kit.discovery import normalised
from allocgauge.model.discovery import Catalogue, Labels
from allocgauge.packs.yarn.sources.gauges import metrics as m

# The anchors are the gauges by which ResourceManagers and NodeManagers are found. Other names are compared with theirs.
QUEUE_ANCHOR, NODE_ANCHOR = m.MEMORY.default.allocated, m.MEMORY.node_allocated
MAY_BE_YARNS = (
    "(?i).*(yarn|hadoop|resource_?manager|node_?manager|queue_?metrics|cluster_?metrics|allocated_?[mg]b|rpc_).*"
)
_IGNORED_NAMES = re.compile(r"(?i)container_?resource|jvm|namenode|datanode|journal|hbase|hive")
_OF_A_RESOURCE = re.compile(r"(?i)(.*?)allocated_?resource_(\w+)")
_ATTRIBUTES = {
    normalised(metric.name): metric.name for metric in (*m.ALL, m.HEARTBEAT_BYTES) if "container" not in metric.dims
}
# By how a metric's name ends, the attributes that it may carry. A label then holds the part that `*` stands for.
_PATTERNS_BY_ENDING = {
    "cores?": "*VCores",
    "mb|memory": "*MB",
    "gb": "*GB",
    "containers?": "*Containers",
    "apps|applications?": "Apps*",
    "nms|nodemanagers?": "Num*NMs",
    "metrics?|queues?|manager": "*",
}


class LiveAttribute(NamedTuple):
    """One way in which an attribute arrives."""

    attribute: str  # as Hadoop calls it, such as AllocatedVCores
    name: str  # the live metric's
    stem: str  # the start of `name`, which all the attributes of its bean share
    suffix: str = ""  # what a collector has put at the end of `name`
    # If a part of the attribute is in a label: that label, its value, and the attribute with `*` for that part.
    label: str = ""
    value: str = ""
    pattern: str = "*"


class AttributeIndex:
    """The live forms of every attribute that the pack reads, other than containers', in all clusters."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        names = [name for name in catalogue.names(MAY_BE_YARNS) if not _IGNORED_NAMES.search(name)]
        self.all = [
            LiveAttribute(match.key, match.name, match.stem, match.suffix)
            for match in discovery.match_names(names, _ATTRIBUTES.values())
        ]
        self._of_resources = [*filter(None, map(_OF_A_RESOURCE.fullmatch, names))]
        matched = {live.name for live in self.all}
        self.all += dict.fromkeys(live for name in names if name not in matched for live in self._in_labels(name))

    def series(self, live: LiveAttribute) -> list[Labels]:
        return [labels for labels in self._catalogue.series(live.name) if labels.get(live.label, "") == live.value]

    def forms_of(self, attribute: str) -> list[LiveAttribute]:
        return [live for live in self.all if live.attribute == attribute]

    def resources_beside(self, anchor: LiveAttribute) -> Iterator[tuple[str, Sequence[Labels]]]:
        """Each resource besides vcores and memory that the anchor's bean has a gauge of, with that gauge's series.

        A metric's name keeps no punctuation, so only the prefix of YARN's own resources can be put back.
        """
        for match in self._of_resources:
            if match[1] == anchor.stem and match[2].endswith(anchor.suffix):
                name = match[2].removesuffix(anchor.suffix)
                yield re.sub("^yarn_io_", "yarn.io/", name), self._catalogue.series(match[0])

    def queue_anchors(self) -> Iterator[tuple[LiveAttribute, Sequence[Labels]]]:
        """Each live form of the queues' AllocatedMB, once for each cluster that sends it, with its series there."""
        for anchor in self.forms_of(QUEUE_ANCHOR.name):
            if "partition" not in anchor.stem.lower():
                yield from ((anchor, series) for series in discovery.by_cluster(self.series(anchor)).values())

    def _in_labels(self, name: str) -> Iterator[LiveAttribute]:
        """The attributes that the metric carries partly in a label. Every value of every label is tried."""
        if not (stem := re.match(r"(?i)(?=.*(hadoop|yarn))(.*?(resource|node)_?manager_?|.*?yarn_)", name)):
            return
        for ending, pattern in _PATTERNS_BY_ENDING.items():
            if not re.search(f"(?i)({ending})(_count|_total)?$", name):
                continue
            for label, value in sorted({pair for labels in self._catalogue.series(name) for pair in labels.items()}):
                if attribute := _ATTRIBUTES.get(normalised(pattern.replace("*", value))):
                    yield LiveAttribute(attribute, name, stem[0], "", label, value, pattern)
