"""The config's `yarn` section."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from allocgauge.errors import nearest
from allocgauge.kit.settings.advice import AdviceSettings, Percentile, Price
from allocgauge.kit.settings.datadog import DatadogSettings
from allocgauge.kit.settings.fields import (
    Amount,
    Count,
    Name,
    Selector,
    SeriesLabel,
    matching,
    one_or_more,
    with_valid_port,
)
from allocgauge.kit.settings.names import MetricNames
from allocgauge.kit.settings.pack import MAX_SOURCES, PackConfig, PackSettings, PrometheusSettings
from allocgauge.kit.settings.section import InvalidKey, Section
from allocgauge.model.exporter import DEFAULT_ADDRESS
from allocgauge.packs.yarn.sources.gauges.metrics import ALL, key_of

# By the value of `names.spelling`: how an exporter writes a name that Hadoop has in CamelCase.
SPELLINGS: Mapping[str, Callable[[str], str]] = {
    "same": lambda name: name,
    "lower": str.lower,
    "snake": lambda name: re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower(),
    "hadoop-snake": lambda name: re.sub(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower(),
}


class ClusterKind(Section):
    scheduler: Literal["capacity", "fair"] | None = None
    """The Capacity Scheduler or the Fair Scheduler."""
    calculator: Literal["dominant", "default"] | None = None
    """The Capacity Scheduler's `DominantResourceCalculator`, or its `DefaultResourceCalculator`."""
    capacities: Literal["relative", "absolute"] | None = None
    """`relative` if all its queues are sized by percentages or weights, `absolute` if any is sized by resources.
    `absolute` is safe for any cluster."""
    node_labels: bool | None = None
    """Whether any node has a label. `true` is safe for any cluster under the Capacity Scheduler."""
    release: Literal["current", "old"] | None = None
    """`current` from Hadoop 3.3.1 on, `old` for one without the `Guaranteed` gauges. Leave it out for those between."""

    @model_validator(mode="after")
    def _fits_the_scheduler(self) -> Self:
        for key in ("calculator", "capacities", "node_labels"):
            if self.scheduler == "fair" and getattr(self, key):
                raise InvalidKey("only the Capacity Scheduler has this; remove it, or change the scheduler", key)
        return self


class YarnNames(MetricNames):
    keys = tuple(dict.fromkeys(key_of(metric) for metric in ALL if "container" not in metric.dims))
    dims = ("queue", "partition", "user", "node", "rm")
    paths = ("queue",)

    spelling: Literal["same", "lower", "snake", "hadoop-snake"] | None = None
    """How a name spells `AllocatedVCores`: as it is, `allocatedvcores`, `allocated_vcores` or `allocated_v_cores`."""
    fall_through: bool = False
    """Queues that the renaming rules miss keep jmx_exporter's default names, as on EMR. Read both, which makes inline
    queries about four times as long."""
    missing: tuple[Literal["Reserved", "NumActiveNMs"], ...] = ()
    """Gauges that the exporter leaves out. Without `Reserved`, a queue's use leaves out reservations. Without
    `NumActiveNMs`, the root queue shows which ResourceManager is active. `doctor` still reports a fault."""

    def in_exporters_case(self, part: str) -> str:
        return SPELLINGS[self.spelling or "same"](part)


# Earlier releases had the key `capacities` beside `kind`, with these values.
_OLD_CAPACITIES = ("detect", "relative", "absolute")


def _migrate_capacities(source: dict[str, Any], shared: dict[str, Any], *location: str | int) -> dict[str, Any]:
    """A source's keys, with the old key `capacities` moved to `kind.capacities`. `detect` means unset.

    For an entry of `sources`, `shared` has the keys beside that list. The entry inherits `capacities` and `kind`
    separately, so its new `kind` must hold what it inherits of either.
    """
    migrated = {key: value for key, value in source.items() if key != "capacities"}
    written = {key: value for key, value in source.items() if value is not None}
    capacities = written.get("capacities", shared.get("capacities"))
    kind = written.get("kind", shared.get("kind") or {})
    if capacities is None or not isinstance(kind, dict):
        return migrated
    if capacities not in _OLD_CAPACITIES:
        cause = f"unknown value {capacities!r}; {nearest(str(capacities), _OLD_CAPACITIES)}"
        raise InvalidKey(cause, *location, "capacities")
    stated = written.get("kind", {}).get("capacities")
    if stated and "capacities" in written and capacities not in ("detect", stated):
        raise InvalidKey(f"kind.capacities says {stated}; remove this key", *location, "capacities")
    # The old key was allowed beside the Fair Scheduler, which has no capacities.
    if stated is None and capacities != "detect" and kind.get("scheduler") != "fair":
        kind = kind | {"capacities": capacities}
    return migrated | {"kind": kind}


def _allow_old_capacities(schema: dict[str, Any]) -> None:
    """An editor must not refuse a config that loads."""
    about = "The old place of `kind.capacities`."
    schema["properties"]["capacities"] = {"enum": list(_OLD_CAPACITIES), "deprecated": True, "description": about}


_OtherResource = Annotated[
    Name,
    matching(
        r"(?!(vcores|memory|memory-mb)$)[a-zA-Z0-9][a-zA-Z0-9_./-]*",
        "a resource besides vcores and memory, such as yarn.io/gpu",
    ),
]


class NodeManagers(Section):
    exporter: Literal["builtin", "jmx", "jmx-lowercase"] = "builtin"
    """Hadoop's own `/prom`; or jmx_exporter without rules, as it is or in lower case."""
    selector: Selector | None = None
    """Label matchers for their series, in place of the `selector` of `allocgauge export`."""
    cluster_label: SeriesLabel | None = None
    """The label that names their cluster, if it is not the same label as on `allocgauge export`."""
    names: YarnNames = YarnNames()
    """How their metrics and labels have been renamed, as `init` finds it."""


class YarnSource(PrometheusSettings):
    model_config = ConfigDict(json_schema_extra=_allow_old_capacities)

    exporter: Literal["builtin", "jmx", "jmx-lowercase", "rest"] = "builtin"
    """Hadoop's own `/prom`; jmx_exporter without rules, as it is or in lower case; or `allocgauge export`."""
    kind: ClusterKind = ClusterKind()
    """The kind of cluster, as `init` finds it. Each key makes the queries shorter, and must hold for every cluster that
    the selector picks."""
    names: YarnNames = YarnNames()
    """How the exporter's rules or a collector have renamed the metrics and labels, as `init` finds it."""
    nodemanagers: NodeManagers | None = None
    """With `exporter: rest`, read containers from the NodeManagers' gauges. A node is then named by its host alone."""
    resources: Annotated[tuple[_OtherResource, ...], one_or_more(_OtherResource)] = ()
    """The resources besides vcores and memory to read from the gauges, such as `yarn.io/gpu`, as `init` finds them."""


class YarnPrometheus(YarnSource):
    sources: Annotated[tuple[YarnSource, ...], Field(max_length=MAX_SOURCES)] = ()
    """For clusters whose telemetry differs. Each entry takes the keys above, which otherwise hold for all."""

    @property
    def sources_by_key(self) -> dict[str, Self]:
        """The key `nodemanagers` of an exporter's source becomes a further source, which reads only NodeManagers."""
        sources = {}
        for key, source in super().sources_by_key.items():
            sources[key] = source if source.exporter == "rest" else source.model_copy(update={"nodemanagers": None})
            if nodemanagers := sources[key].nodemanagers:
                own = {name: value for name, value in nodemanagers if value is not None}
                sources[f"{key}.nodemanagers"] = source.model_copy(update=own)
        return sources

    @property
    def reads_only_nodemanagers(self) -> bool:
        """A config cannot have `nodemanagers` beside an exporter of gauges, so only `sources_by_key` makes that."""
        return bool(self.nodemanagers) and self.exporter != "rest"

    @model_validator(mode="after")
    def _nodemanagers_go_with_rest(self) -> Self:
        for index, entry in enumerate(self.sources or (YarnSource(),)):
            if (source := self._merged_with(entry)).nodemanagers and source.exporter != "rest":
                place = ("sources", index) if entry.nodemanagers else ()
                cause = "needs exporter: rest in each source that has it; any other reads the NodeManagers already"
                raise InvalidKey(cause, *place, "nodemanagers")
        return self

    @property
    def names_nodes_by_host(self) -> bool:
        """The REST API and a scrape give a node different ports, so only its host is the same on both sides."""
        return any(source.nodemanagers for source in (self, *self.sources))

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        migrated = _migrate_capacities(data, shared={})
        if isinstance(entries := data.get("sources"), list | tuple):
            migrated["sources"] = [
                _migrate_capacities(entry, data, "sources", index) if isinstance(entry, dict) else entry
                for index, entry in enumerate(entries)
            ]
        return migrated


class YarnDatadog(DatadogSettings):
    source: Literal["agent-check", "openmetrics", "rest"] = "agent-check"
    """Datadog's stock `yarn` check; the generated Agent configs for Hadoop's gauges; or `allocgauge export`."""


# The values of `export` go into a systemd unit, so they may hold no character that has a meaning there.
_HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])"
_Url = Annotated[
    str,
    matching(rf"https?://{_HOST}(:\d+)?(/[\w./~-]*)?", "a URL such as http://rm1:8088", may_be_secret=True),
    AfterValidator(with_valid_port),
]
_Address = Annotated[str, matching(rf"{_HOST}:\d{{1,5}}", "HOST:PORT"), AfterValidator(with_valid_port)]


class Export(Section):
    resourcemanagers: Annotated[tuple[_Url, ...], one_or_more(str), Field(min_length=1)] = ("http://localhost:8088",)
    """The web address of each ResourceManager of the cluster."""
    listen: _Address = DEFAULT_ADDRESS
    """Where the exporter serves its page."""
    ca_file: Annotated[str, matching(r"/[\w./-]+", "an absolute path, with no spaces")] | None = None
    """A private CA's certificate, on the exporter's host."""
    kerberos: bool = False
    """Log in with SPNEGO, using the keytab `/etc/allocgauge/export.keytab`."""


class QueueEntry(Section):
    queue: Annotated[Name, matching(r"root(\.[^.]+)*", "a queue's full path, such as root.etl")]
    """The queue's full path."""
    partition: str = ""
    """The node label. Without it, the default partition."""
    cluster: Name | None = None
    """A value of `cluster_label`. Without it, every cluster."""


class Guarantee(QueueEntry):
    vcores: Count | None = None
    """Guaranteed vcores."""
    memory_mb: Count | None = None
    """Guaranteed memory, in YARN's MB."""

    @model_validator(mode="after")
    def _some_amount(self) -> Self:
        if self.vcores is None and self.memory_mb is None:
            raise ValueError("expected vcores, memory_mb or both")
        return self


class QueueFloor(QueueEntry):
    percent: Annotated[Amount, Field(gt=0, le=100)]
    """The least guarantee, in percent of the whole partition, not of the queue's parent."""


class YarnAdvice(AdviceSettings):
    percentile: Percentile = 95
    """A queue needs this percentile of its demand, over the time in which it asks for anything."""
    floors: tuple[QueueFloor, ...] = ()
    """Guarantees that `advise` never goes below, such as that of a queue which runs once a quarter."""


class PartitionPrices(Section):
    vcore_hour: Price | None = None
    """What a vcore costs for an hour. With a price, `usage` adds money."""
    memory_gib_hour: Price | None = None
    """What a GiB costs for an hour."""
    resource_hour: dict[_OtherResource, Price] = {}
    """What one of each other resource costs for an hour, by YARN's name for it, such as `yarn.io/gpu`."""


class YarnPrices(PartitionPrices):
    partitions: dict[Name, PartitionPrices] = {}
    """Node labels that have prices of their own, such as that of GPU nodes. A price left out is the one above."""


class YarnSettings(PackSettings):
    prometheus: YarnPrometheus = YarnPrometheus()
    datadog: YarnDatadog = YarnDatadog()
    export: Export = Export()
    """How the generated files run `allocgauge export`. They are written if a backend's source is `rest`."""
    guarantees: tuple[Guarantee, ...] = ()
    """Guarantees to use in place of what the telemetry shows, for queues whose figure would be withheld."""
    advice: YarnAdvice = YarnAdvice()
    prices: YarnPrices = YarnPrices()

    @model_validator(mode="after")
    def _distinct_guarantees(self) -> Self:
        seen = set()
        for index, guarantee in enumerate(self.guarantees):
            if guarantee.cluster and not (self.prometheus.whole.named_cluster_label or self.datadog.cluster_label):
                raise InvalidKey("needs a cluster_label to match it with", "guarantees", index, "cluster")
            if (key := (guarantee.cluster, guarantee.queue, guarantee.partition)) in seen:
                raise InvalidKey(f"{guarantee.queue!r} already has a guarantee there", "guarantees", index, "queue")
            seen.add(key)
        return self


class YarnConfig(PackConfig):
    yarn: YarnSettings = YarnSettings()
