"""Where Hadoop's attributes are among the live series: in a name, or partly in a label."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from allocgauge.kit import discovery
from allocgauge.kit.discovery import squashed
from allocgauge.model.discovery import Catalogue, Labels
from allocgauge.packs.yarn.sources.gauges import metrics as m

QUEUE_ANCHOR, NODE_ANCHOR = m.MEMORY.default.allocated, m.MEMORY.node_allocated
_ATTRIBUTES = {squashed(one.name): one.name for one in (*m.ALL, m.HEARTBEAT_BYTES) if "container" not in one.dims}
OF_YARN = "(?i).*(yarn|hadoop|resource_?manager|node_?manager|queue_?metrics|cluster_?metrics|allocated_?[mg]b|rpc_).*"
_OF_OTHERS = re.compile(r"(?i)container_?resource|jvm|namenode|datanode|journal|hbase|hive")
# By how a name ends, the attributes of which a label may hold the starred part.
_IN_A_LABEL = {
    "cores?": "*VCores",
    "mb|memory": "*MB",
    "gb": "*GB",
    "containers?": "*Containers",
    "apps|applications?": "Apps*",
    "nms|nodemanagers?": "Num*NMs",
    "metrics?|queues?|manager": "*",
}


class Attribute(NamedTuple):
    attribute: str
    name: str
    stem: str  # all the attributes of its bean have names that start so
    suffix: str = ""
    label: str = ""  # holds the part of the attribute that is starred in `pattern`
    value: str = ""
    pattern: str = "*"


class Attributes:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        names = [name for name in catalogue.names(OF_YARN) if not _OF_OTHERS.search(name)]
        self.all = [
            Attribute(one.key, one.name, one.stem, one.suffix)
            for one in discovery.match_names(names, _ATTRIBUTES.values())
        ]
        known = {one.name for one in self.all}
        self.all += dict.fromkeys(found for name in names if name not in known for found in self._in_labels(name))

    def series(self, found: Attribute) -> list[Labels]:
        return [one for one in self._catalogue.series(found.name) if one.get(found.label, "") == found.value]

    def named(self, attribute: str) -> list[Attribute]:
        return [one for one in self.all if one.attribute == attribute]

    def queue_anchors(self) -> Iterator[tuple[Attribute, Sequence[Labels]]]:
        """Each name for the queues' AllocatedMB, with its series in one cluster."""
        for found in self.named(QUEUE_ANCHOR.name):
            if "partition" not in found.stem.lower():
                yield from ((found, series) for series in discovery.by_cluster(self.series(found)).values())

    def _in_labels(self, name: str) -> Iterator[Attribute]:
        if not (daemon := re.match(r"(?i)(?=.*(hadoop|yarn))(.*?(resource|node)_?manager_?|.*?yarn_)", name)):
            return
        ends = (one for words, one in _IN_A_LABEL.items() if re.search(f"(?i)({words})(_count|_total)?$", name))
        for pattern in ends:
            for label, value in sorted({pair for labels in self._catalogue.series(name) for pair in labels.items()}):
                if attribute := _ATTRIBUTES.get(squashed(pattern.replace("*", value))):
                    yield Attribute(attribute, name, daemon[0], "", label, value, pattern)
