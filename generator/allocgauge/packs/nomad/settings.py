"""The config's `nomad` and `autoscale` sections."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from allocgauge.kit.settings.advice import AdviceSettings, Percentile, Price
from allocgauge.kit.settings.datadog import DatadogSettings
from allocgauge.kit.settings.fields import Amount, Count, Name, Names, Seconds, SeriesLabel, SettingName, TagKey
from allocgauge.kit.settings.names import MetricNames
from allocgauge.kit.settings.pack import MAX_SOURCES, PackConfig, PackSettings, PrometheusSettings
from allocgauge.kit.settings.section import InvalidKey, Section
from allocgauge.packs.nomad.metrics import LABELS, METRICS


class NomadNames(MetricNames):
    keys = tuple(metric.name for metric in METRICS)
    dims = tuple(LABELS)

    spelling: Literal["same", "lower", "snake", "hadoop-snake"] | None = None
    """Has no effect, since Nomad's names are already in lower case."""


class FleetKind(Section):
    podman: bool | None = None
    """Whether any task reports its page cache as rss, as under the podman driver. `true` is safe for any fleet."""
    exec2: bool | None = None
    """Whether any task reports its cache and no rss, as under the exec2 driver. `true` is safe for any fleet."""


class NomadSource(PrometheusSettings):
    job_label: SeriesLabel = "exported_job"
    """The label that holds the Nomad job: `job` if the scrape has `honor_labels`."""
    node_label: SeriesLabel = "instance"
    """The label that tells client nodes apart, on task and node metrics alike."""
    child_jobs: Literal["folded", "apart"] = "folded"
    """`folded` counts the runs of a periodic or parameterized job under their parent. `apart` gives shorter queries,
    and makes each run a job of its own, in alerts and overrides too."""
    team_label: SeriesLabel = "team"
    """The label on task metrics that `team` matches, in an override or a team."""
    names: NomadNames = NomadNames()
    """How a collector has renamed the metrics and labels, as `init` finds it."""
    kind: FleetKind = FleetKind()
    """The task drivers in use, as `init` finds them. Each `false` makes the dashboards' queries cheaper. Alerts,
    records, advice and bills do not rely on it."""


class NomadPrometheus(NomadSource):
    sources: Annotated[tuple[NomadSource, ...], Field(max_length=MAX_SOURCES)] = ()
    """For clusters whose telemetry differs. Each entry takes the keys above, which otherwise hold for all."""


class NomadDatadog(DatadogSettings):
    team_label: TagKey = "team"
    """The tag on task metrics that `team` matches, in an override or a team."""
    short_lived: Literal["no-fill", "weighted", "bridged"] = "no-fill"
    """How tasks that come and go count in sums. `no-fill` counts each sample that they send. `weighted` leaves that to
    Datadog's `weighted()`. `bridged` keeps them for 90 s more, which a `collection_interval` of 10 to 90 s needs."""


class NomadAdvice(AdviceSettings):
    cpu_percentile: Percentile = 95
    """`advise` sizes CPU for this percentile of recent use."""
    headroom: Annotated[Amount, Field(ge=0, le=10)] = 1
    """A factor on the room that `advise` adds above use. More lowers the risk, and reserves more."""
    pinned: Names = ()
    """Jobs to leave alone: they get no advice. `*` is a wildcard."""


class PoolPrices(Section):
    cpu_ghz_hour: Price | None = None
    """What 1,000 MHz cost for an hour. With a price, `usage` adds money."""
    memory_gib_hour: Price | None = None
    """What a GiB costs for an hour."""


class NomadPrices(PoolPrices):
    pools: dict[Name, PoolPrices] = {}
    """Node pools that have prices of their own, such as one of GPU nodes. A price left out is the one above."""


class NomadSettings(PackSettings):
    memory_oversubscription: bool = True
    """Whether a task may have a `memory_max`. `false` says that every task's limit is its reservation, so that
    Datadog's monitor of that is critical, and not only a warning."""
    prometheus: NomadPrometheus = NomadPrometheus()
    datadog: NomadDatadog = NomadDatadog()
    advice: NomadAdvice = NomadAdvice()
    prices: NomadPrices = NomadPrices()


class ScalingPlugin(Section):
    name: Name
    """The Autoscaler's target plugin, such as `aws-asg`."""
    config: dict[SettingName, str] = {}
    """Its settings, such as `aws_asg_name`. `node_pool` is added."""


class AutoscaleEntry(Section):
    job: Name | None = None
    """The job to scale. Give `job` and `group`, or `pool` and `plugin`."""
    job_name: Name | None = None
    """The job's name, if it differs from its ID: metrics carry the name."""
    group: Name | None = None
    """The task group to scale."""
    namespace: Name | None = None
    """The job's namespace, if not `default`."""
    task: Name | None = None
    """Measure only this task of the group."""
    pool: Name | None = None
    """The node pool to scale."""
    plugin: ScalingPlugin | None = None
    """What adds and removes the pool's nodes."""
    cluster: Name | None = None
    """The value of the cluster label or tag. Without a cluster tag, Datadog matches it to `env`."""
    cpu: Annotated[Amount, Field(gt=0)] | None = None
    """The target in percent: of a group's reservation, or of a pool's capacity. Give `cpu`, `memory` or both."""
    memory: Annotated[Amount, Field(gt=0)] | None = None
    """The same for memory."""
    min: Count = 1
    """The lowest count. At 0 there would be no figure to scale up from."""
    max: Count
    """The highest count."""
    cooldown: Annotated[Seconds, Field(ge=1)] | None = None
    """The pause after scaling. By default 10m for a pool. For a group, 6 scrape intervals, or 4m on Datadog."""

    @model_validator(mode="after")
    def _one_thing_to_scale(self) -> Self:
        if bool(self.job) == bool(self.pool):
            raise ValueError("give either job and group, or pool and plugin")
        if not (self.group if self.job else self.plugin):
            raise InvalidKey("this key is required", "group" if self.job else "plugin")
        for key in ("plugin",) if self.job else ("group", "task", "job_name", "namespace"):
            if getattr(self, key):
                raise InvalidKey(f"it has no meaning for a {'job' if self.job else 'pool'}", key)
        if not (self.cpu or self.memory):
            raise ValueError("give a target: cpu, memory or both")
        if self.min > self.max:
            raise InvalidKey(f"min ({self.min}) is above max ({self.max})", "min")
        return self


class NomadConfig(PackConfig):
    nomad: NomadSettings = NomadSettings()
    autoscale: tuple[AutoscaleEntry, ...] = ()
    """Nomad task groups and node pools to write Autoscaler policies for."""
