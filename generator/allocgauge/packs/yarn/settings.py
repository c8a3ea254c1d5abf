"""The config's `yarn` section."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from allocgauge.config.section import InvalidKey, Section
from allocgauge.config.sources import DatadogSettings, PackSettings, PrometheusSettings

if TYPE_CHECKING:
    from allocgauge.config.fields import Count, Name, matching


@dataclass(frozen=True, kw_only=True)
class YarnPrometheus(PrometheusSettings):
    exporter: Literal["builtin", "jmx", "jmx-lowercase"] = "builtin"
    """Hadoop's own `/prom`, or jmx_exporter without rules, with its names as they are or in lower case."""
    capacities: Literal["detect", "relative", "absolute"] = "detect"
    """How the Capacity Scheduler's queues are sized: `relative` if all by percentages or weights, `absolute` if any by
    resources. Either makes queue queries shorter and cheaper."""


@dataclass(frozen=True, kw_only=True)
class YarnDatadog(DatadogSettings):
    source: Literal["agent-check", "openmetrics"] = "agent-check"
    """Datadog's stock `yarn` check, or the generated Agent configs, which give exact figures."""


@dataclass(frozen=True, kw_only=True)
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

    def __post_init__(self) -> None:
        if self.vcores is None and self.memory_mb is None:
            raise ValueError("expected vcores, memory_mb or both")


@dataclass(frozen=True, kw_only=True)
class YarnSettings(PackSettings):
    prometheus: YarnPrometheus = YarnPrometheus()
    datadog: YarnDatadog = YarnDatadog()
    guarantees: tuple[Guarantee, ...] = ()
    """Guarantees to use in place of what the telemetry shows, for queues whose figure would be withheld."""

    def __post_init__(self) -> None:
        seen = set()
        for index, one in enumerate(self.guarantees):
            if one.cluster and not (self.prometheus.cluster_label or self.datadog.cluster_label):
                raise InvalidKey("needs a cluster_label to match it with", "guarantees", index, "cluster")
            if (key := (one.cluster, one.queue, one.partition)) in seen:
                raise InvalidKey(f"{one.queue!r} already has a guarantee there", "guarantees", index, "queue")
            seen.add(key)
