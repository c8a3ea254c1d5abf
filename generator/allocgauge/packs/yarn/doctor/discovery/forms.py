"""The config under which one cluster's gauges can be read, worked out from the names that they have."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from allocgauge.expr import Metric
from allocgauge.kit import discovery
from allocgauge.kit.discovery import label_names, values
from allocgauge.model.discovery import Ambiguity, Labels, TargetGroup
from allocgauge.packs.yarn.doctor.discovery import labels
from allocgauge.packs.yarn.doctor.discovery.attributes import NODE_ANCHOR, QUEUE_ANCHOR, Attribute, Attributes
from allocgauge.packs.yarn.settings import SPELLINGS
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.names import JMX_STEPS, own_name

_QUEUES = "QueueMetrics"
_BEANS = {bean: {one.name for one in m.ALL if m.bean(one) == bean} for bean in map(m.bean, m.ALL)}


class Exporter(NamedTuple):
    """One whose own names the series have, but for what a collector has put around them."""

    name: str
    spelling: str | None
    prefix: str
    suffix: str

    def name_of(self, metric: Metric) -> str:
        return self.prefix + own_name(metric, self.name, self.spelling) + self.suffix


def _exporter(found: Attribute, metric: Metric, series: Sequence[Labels]) -> Exporter | None:
    for name, spelling in (
        ("builtin", None),
        *((one, how) for how in (None, "snake") for one in ("jmx", "jmx-lowercase")),
    ):
        prefix, own, suffix = found.name.rpartition(own_name(metric, name, spelling))
        if own and suffix == found.suffix and (name == "builtin" or "name" in label_names(series)):
            return Exporter(name, spelling, prefix, suffix)
    return None


def _shared_words(first: str, second: str) -> int:
    pairs = zip(first.split("_"), second.split("_"), strict=False)
    return len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])


class ResourceManagers:
    """Those of one cluster, as one name for their queues' AllocatedMB shows them."""

    def __init__(self, attributes: Attributes, anchor: Attribute, series: Sequence[Labels]) -> None:
        self._attributes, self._anchor, self._series = attributes, anchor, series
        self._places = set(map(discovery.target_of, series))
        self._exporter = _exporter(anchor, QUEUE_ANCHOR, series)
        self._bean_label = next((one for one in sorted(label_names(series)) if _QUEUES in values(series, one)), "")
        partitions = labels.partition_labels(series)
        self._queues = [
            one
            for one in series
            if one.get(self._bean_label, _QUEUES) == _QUEUES and not any(label in one for label in partitions)
        ]

    def takes_in(self, other: "ResourceManagers") -> bool:
        return not self._exporter and bool(other._exporter) and other._places <= self._places and not other._roots

    @cached_property
    def _steps(self) -> Sequence[tuple[str, ...]]:
        return labels.queue_steps(self._queues)

    @cached_property
    def _users(self) -> list[str]:
        return labels.user_labels(self._queues, [step for steps in self._steps for step in steps])

    @cached_property
    def _roots(self) -> list[Labels]:
        top, *below = self._steps[0] if self._steps else ("",)
        own = (one for one in self._queues if all(one.get(user, "-") == "-" for user in self._users))
        return [one for one in own if one.get(top) == "root" and not any(step in one for step in below)]

    def target_group(self) -> TargetGroup:
        node_anchor, nodes = self._nodemanagers()
        rest = None if self._exporter else self._what_falls_through()
        exporter = self._exporter or rest or Exporter("jmx-lowercase", None, "", "")
        families = dict(self._renamed_families(exporter, node_anchor))
        spelling = exporter.spelling if self._exporter and not families else _spelling(families) or exporter.spelling
        renames = {key: name for bean, found in families.items() for key, name in self._renames(bean, found, spelling)}
        own = {one.attribute for found in families.values() for one in found}
        lacking = [
            word
            for word, one in (("Reserved", m.MEMORY.default.reserved), ("NumActiveNMs", m.ACTIVE_NODES))
            if one.name not in own
        ]
        targets = self._roots or [*{discovery.target_of(one): one for one in self._series}.values()]
        found, ambiguities = self._labels(exporter, targets, nodes)
        settings = {
            "exporter": exporter.name,
            "names.prefix": exporter.prefix or None,
            "names.gauge_suffix": exporter.suffix or None,
            "names.counter_suffix": self._counter_suffix(exporter) or None,
            "names.spelling": spelling,
            "names.metrics": renames | dict(self._odd_ones(exporter)) or None,
            "names.fall_through": bool(rest) or None,
            "names.missing": None if self._exporter else lacking or None,
        }
        # Root counts most, then an exporter's own names, then nodes. Each gauge adds 1.
        merit = 1000 * bool(self._roots) + 100 * bool(self._exporter) + 10 * bool(nodes)
        merit += len(self._beside(self._anchor))
        return TargetGroup(
            settings=settings | found,
            targets=[*targets, *nodes],
            labels=self._serving(targets, nodes),
            ambiguities=ambiguities,
            is_whole=True,
            merit=merit,
        )

    def _on_these_targets(self, attribute: str) -> Iterator[tuple[Attribute, list[Labels]]]:
        for found in self._attributes.named(attribute):
            if own := [one for one in self._attributes.series(found) if discovery.target_of(one) in self._places]:
                yield found, own

    def _nearest(self, metric: Metric) -> Attribute | None:
        """Of this metric's names on these targets, the one that is most like the queues'."""
        found = (one for one, _ in self._on_these_targets(metric.name))
        return max(found, key=lambda one: _shared_words(one.name, self._anchor.name), default=None)

    def _nodemanagers(self) -> tuple[Attribute | None, list[Labels]]:
        """Those of the cluster that go through the same exporter, or else under the names that are most like it."""
        cluster, options = discovery.cluster_of(self._series[0]), []
        for found in self._attributes.named(NODE_ANCHOR.name):
            if series := discovery.by_cluster(self._attributes.series(found))[cluster]:
                if self._exporter and found.name == self._exporter.name_of(NODE_ANCHOR):
                    return found, series
                if not (self._exporter and _exporter(found, NODE_ANCHOR, series)):
                    options.append((_shared_words(found.name, self._anchor.name), found, series))
        alike, found, series = max(options, key=lambda option: option[0], default=(0, self._anchor, []))
        return (found, series) if alike or len(options) == 1 else (None, [])

    def _what_falls_through(self) -> Exporter | None:
        found = (_exporter(one, QUEUE_ANCHOR, series) for one, series in self._on_these_targets(QUEUE_ANCHOR.name))
        return next((one for one in found if one and one.name != "builtin"), None)

    def _counter_suffix(self, exporter: Exporter) -> str:
        counters = (m.HEARTBEAT_BYTES, m.REFRESHES) if exporter.name == "builtin" else ()
        found = (one for counter in counters for one, _ in self._on_these_targets(counter.name))
        return next((one.suffix for one in found if one.stem.startswith(exporter.prefix)), exporter.suffix)

    def _beside(self, anchor: Attribute) -> list[Attribute]:
        """The attributes of its bean. Of two names for one, another cluster may have the other."""
        found = [one for one in self._attributes.all if one.stem == anchor.stem]
        names = Counter(one.attribute for one in found)
        return [one for one in found if names[one.attribute] == 1 or self._arrives(one)]

    def _arrives(self, found: Attribute) -> bool:
        return discovery.cluster_of(self._series[0]) in discovery.by_cluster(self._attributes.series(found))

    def _renamed_families(self, exporter: Exporter, nodes: Attribute | None) -> Iterator[tuple[str, list[Attribute]]]:
        anchors = {m.ACTIVE_NODES: self._nearest(m.ACTIVE_NODES), NODE_ANCHOR: nodes}
        if not self._exporter:
            of_partitions = (
                one for one, _ in self._on_these_targets(QUEUE_ANCHOR.name) if "partition" in one.stem.lower()
            )
            shared = self._anchor if len(self._queues) < len(self._series) else None
            anchors |= {QUEUE_ANCHOR: self._anchor, m.MEMORY.partitioned.allocated: next(of_partitions, shared)}
        for metric, anchor in anchors.items():
            if anchor and (anchor is self._anchor or anchor.name != exporter.name_of(metric)):
                yield (
                    m.bean(metric),
                    [anchor, *(one for one in self._beside(anchor) if one.attribute in _BEANS[m.bean(metric)])],
                )

    def _renames(self, bean: str, attributes: Sequence[Attribute], spelling: str | None) -> Iterator[tuple[str, str]]:
        """One entry for all that follow the first's pattern, and one for each that does not."""
        first, fixed = attributes[0], []
        if first is self._anchor and self._bean_label:
            fixed = [f'{self._bean_label}="{bean}"']
        elif first is self._anchor and bean == _QUEUES:
            fixed = [f'{label}=""' for label in labels.partition_labels(self._series)]
        usual = {one.attribute for one in attributes if one.suffix == first.suffix}
        for one in attributes:
            if one.label:
                key = one.pattern if one.pattern.replace("*", one.value) == one.attribute else one.attribute
                name = one.name
                matchers = [f'{one.label}="{"*" if "*" in key else one.value}"', *fixed]
            elif (
                not first.label and one.name == first.stem + SPELLINGS[spelling or "same"](one.attribute) + first.suffix
            ):
                key, name, matchers = "*", f"{first.stem}*{first.suffix}", fixed
            elif one.suffix == first.suffix or one.attribute not in usual:
                key, name, matchers = one.attribute, one.name, fixed
            else:
                continue
            yield f"{bean}.{key}", name + (f"{{{','.join(matchers)}}}" if matchers else "")

    def _odd_ones(self, exporter: Exporter) -> Iterator[tuple[str, str]]:
        """Single gauges to which a collector has added a unit."""
        for metric in m.ALL if self._exporter else ():
            usual, named = exporter.name_of(metric), self._attributes.named(metric.name)
            alike = [one for one in named if one.name == usual.removesuffix(exporter.suffix) + one.suffix]
            if metric is not m.REFRESHES and any(one.name != usual for one in alike):
                match [one.name for one in alike if self._arrives(one)]:
                    case [name] if name != usual:
                        yield m.key_of(metric), name + f'{{name="{m.bean(metric)}"}}' * (exporter.name != "builtin")

    def _serving(self, managers: Sequence[Labels], nodes: Sequence[Labels]) -> dict[str, list[str]]:
        found = {"user": self._users, "rm": labels.daemon_labels(managers), "node": labels.daemon_labels(nodes)}
        if self._exporter:
            found["queue"] = [steps[0] for steps in self._steps]
        return {dim: options for dim, options in found.items() if options}

    def _labels(
        self, exporter: Exporter, managers: Sequence[Labels], nodes: Sequence[Labels]
    ) -> tuple[dict[str, object], list[Ambiguity]]:
        serving = self._serving(managers, nodes)
        # Any label that tells the daemons apart gives the same figures.
        options: dict[str, Sequence[tuple[str, ...]]] = {
            dim: [(serving[dim][0],)] for dim in ("rm", "node") if dim in serving
        }
        options |= {
            "queue": self._steps,
            "user": [(one,) for one in self._users],
            "partition": [(one,) for one in labels.partition_labels(self._series)],
        }
        usual = {
            "queue": ("queue",) if exporter.name == "builtin" else JMX_STEPS,
            "rm": ("instance",),
            "node": ("instance",),
        }
        settings = {
            f"names.labels.{dim}": _label_setting(found[0], usual.get(dim, (dim,)))
            for dim, found in options.items()
            if len(found) == 1
        }
        several = {dim: found for dim, found in options.items() if len(found) > 1}
        return settings, [
            Ambiguity(f"names.labels.{dim}", tuple(map(", ".join, found))) for dim, found in several.items()
        ]


def _label_setting(steps: tuple[str, ...], usual: tuple[str, ...]) -> object:
    if steps == usual:
        return None
    return steps[0] if len(steps) == 1 else [*steps]


def _spelling(families: dict[str, list[Attribute]]) -> str | None:
    """The one that most of the names follow."""
    in_names = [one for found in families.values() for one in found if not one.label]

    def following(spelling: str) -> int:
        return sum(one.name == one.stem + SPELLINGS[spelling](one.attribute) + one.suffix for one in in_names)

    return max(("snake", *SPELLINGS), key=following) if in_names else None
