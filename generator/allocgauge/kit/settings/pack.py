"""The settings that every pack has. Packs add their own in subclasses."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from allocgauge.kit.settings.datadog import DatadogSettings
from allocgauge.kit.settings.fields import Names, Selector, SeriesLabel, Url
from allocgauge.kit.settings.section import InvalidKey, Section
from allocgauge.kit.settings.selector import parse_selector
from allocgauge.model.prometheus import Matcher

MAX_SOURCES = 20
BackendName = Literal["prometheus", "datadog"]

NONE = "none"  # as a label's name: there is only one cluster, or one replica
# Until the config says otherwise, series that differ in these labels are of different clusters, or replicas.
USUAL_CLUSTER_LABELS = ("cluster", "env", "environment", "region")
USUAL_REPLICA_LABELS = ("replica", "prometheus_replica")

_LabelOrNone = Annotated[SeriesLabel, AfterValidator(lambda name: NONE if name.lower() == NONE else name)]


class PrometheusSettings(Section):
    enabled: bool = True
    """Generate this pack for Prometheus and Grafana."""
    selector: Selector = ""
    """Label matchers added to every query, such as `env="prod"`."""
    cluster_label: _LabelOrNone | None = None
    """The label that tells clusters apart, or `none` for one cluster. Unset, any of `cluster`, `env`, `environment` and
    `region` does, and queries are longer."""
    replica_label: _LabelOrNone | None = None
    """The label that tells the replicas of an HA Prometheus pair apart, or `none` if queries see only one. Unset,
    either of `replica` and `prometheus_replica` does."""
    expected_clusters: Names = ()
    """Values of `cluster_label` that must always report. The alert for any other silent cluster ends after a day."""
    transient_clusters: bool = False
    """Clusters come and go by design, as on EMR or Dataproc: alert on the silence of `expected_clusters` only."""

    @model_validator(mode="after")
    def _clusters_have_a_label(self) -> Self:
        if self.expected_clusters and not self.whole.named_cluster_label:
            raise InvalidKey("needs a cluster_label to match it with", "expected_clusters")
        if not self.each_source:
            raise InvalidKey("every entry is turned off; turn the pack off instead", "sources")
        return self

    @property
    def named_cluster_label(self) -> str | None:
        return None if self.cluster_label == NONE else self.cluster_label

    @property
    def named_replica_label(self) -> str | None:
        return None if self.replica_label == NONE else self.replica_label

    @property
    def entries(self) -> tuple["PrometheusSettings", ...]:
        """The entries of `sources`. Only a pack that takes several sources has that key."""
        return getattr(self, "sources", ())

    @property
    def each_source(self) -> list[Self]:
        return [*self.sources_by_key.values()]

    @property
    def sources_by_key(self) -> dict[str, Self]:
        """The settings of each enabled source, by its place below this section, such as `.sources[1]`.

        An entry inherits the keys that it does not set; selectors add up.
        """
        enabled = ((f".sources[{index}]", entry) for index, entry in enumerate(self.entries) if entry.enabled)
        return {key: self._merged_with(entry) for key, entry in enabled} if self.entries else {"": self}

    def _merged_with(self, entry: "PrometheusSettings") -> Self:
        overrides = {key: getattr(entry, key) for key in entry.model_fields_set}
        selectors = (
            section.selector.strip().removeprefix("{").removesuffix("}").strip(" ,") for section in (self, entry)
        )
        return self.model_copy(update=overrides | {"selector": ", ".join(filter(None, selectors))})

    @property
    def whole(self) -> Self:
        """The settings for the combined results of all sources. The first source that has a cluster label gives it."""
        if not (sources := self.each_source):
            return self
        expected = (name for source in sources for name in source.expected_clusters)
        return self.model_copy(
            update={
                "cluster_label": next(filter(None, (source.named_cluster_label for source in sources)), None),
                "expected_clusters": tuple(dict.fromkeys(expected)),
                "transient_clusters": any(source.transient_clusters for source in sources),
            }
        )

    @property
    def matchers(self) -> tuple[Matcher, ...]:
        return parse_selector(self.selector)

    @property
    def declarations(self) -> dict[str, str]:
        """What the config declares under a pack's `kind` key, with each value as a config file writes it."""
        kind = self.model_dump(include={"kind"}, exclude_none=True).get("kind", {})
        return {key: str(value).lower() for key, value in kind.items()}


class PackSettings(Section):
    enabled: bool = True
    """Generate this pack."""
    ui: Url | None = None
    """The address of the scheduler's own web UI. With it, the rows of tables link there."""
    prometheus: PrometheusSettings = PrometheusSettings()
    datadog: DatadogSettings = DatadogSettings()


class Backends(Section):
    prometheus: bool = True
    """Generate Grafana dashboards, Prometheus rules and PromQL."""
    datadog: bool = True
    """Generate Datadog dashboards, monitors and queries."""


class PackConfig(Section):
    """The config, as far as one pack sees it. A pack's subclass adds its top-level keys, one with the pack's name."""

    backends: Backends = Backends()

    def uses(self, settings: PackSettings, backend: BackendName) -> bool:
        return bool(getattr(self.backends, backend) and settings.enabled and getattr(settings, backend).enabled)
