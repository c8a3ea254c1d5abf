"""The config's `yarn` section."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from allocgauge.model.settings.fields import Count, Name, matching
from allocgauge.model.settings.pack import DatadogSettings, PackConfig, PackSettings, PrometheusSettings
from allocgauge.model.settings.section import InvalidKey, Section


class YarnPrometheus(PrometheusSettings):
    exporter: Literal["builtin", "jmx", "jmx-lowercase"] = "builtin"
    """Hadoop's own `/prom`, or jmx_exporter without rules, with its names as they are or in lower case."""
    capacities: Literal["detect", "relative", "absolute"] = "detect"
    """How the Capacity Scheduler's queues are sized: `relative` if all by percentages or weights, `absolute` if any by
    resources. Either makes queue queries shorter and cheaper."""


class YarnDatadog(DatadogSettings):
    source: Literal["agent-check", "openmetrics"] = "agent-check"
    """Datadog's stock `yarn` check, or the generated Agent configs, which give exact figures."""


class Guarantee(Section):
    queue: Annotated[Name, matching(r"root(\.[^.]+)*", "a queue's full path, such as root.etl")]
    """The queue's full path."""
    partition: str = ""
    """The node label. Without it, the default partition."""
    cluster: Name | None = None
    """A value of `cluster_label`. Without it, every cluster."""
    vcores: Count | None = None
    """Guaranteed vcores."""
    memory_mb: Count | None = None
    """Guaranteed memory, in YARN's MB."""

    @model_validator(mode="after")
    def _some_amount(self) -> Self:
        if self.vcores is None and self.memory_mb is None:
            raise ValueError("expected vcores, memory_mb or both")
        return self


class YarnSettings(PackSettings):
    prometheus: YarnPrometheus = YarnPrometheus()
    datadog: YarnDatadog = YarnDatadog()
    guarantees: tuple[Guarantee, ...] = ()
    """Guarantees to use in place of what the telemetry shows, for queues whose figure would be withheld."""

    @model_validator(mode="after")
    def _distinct_guarantees(self) -> Self:
        seen = set()
        for index, one in enumerate(self.guarantees):
            if one.cluster and not (self.prometheus.cluster_label or self.datadog.cluster_label):
                raise InvalidKey("needs a cluster_label to match it with", "guarantees", index, "cluster")
            if (key := (one.cluster, one.queue, one.partition)) in seen:
                raise InvalidKey(f"{one.queue!r} already has a guarantee there", "guarantees", index, "queue")
            seen.add(key)
        return self


class YarnConfig(PackConfig):
    yarn: YarnSettings = YarnSettings()
