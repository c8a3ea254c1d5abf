"""The settings that every pack has for each backend. Packs add their own in subclasses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from allocgauge.config.section import Section
from allocgauge.config.selector import parse_selector
from allocgauge.model.prometheus import Matcher

if TYPE_CHECKING:
    from allocgauge.config.fields import LabelName, Selector, TagFilters, TagKey


@dataclass(frozen=True, kw_only=True)
class PrometheusSettings(Section):
    enabled: bool = True
    """Generate this pack for Prometheus and Grafana."""
    selector: Selector = ""
    """Label matchers added to every query, such as `env="prod"`."""
    cluster_label: LabelName | None = None
    """The label that tells clusters apart. Set it if one Prometheus sees several."""
    replica_label: LabelName | None = None
    """The label that tells the replicas of an HA Prometheus pair apart, if queries see both."""

    @cached_property
    def matchers(self) -> tuple[Matcher, ...]:
        return parse_selector(self.selector)


@dataclass(frozen=True, kw_only=True)
class DatadogSettings(Section):
    enabled: bool = True
    """Generate this pack for Datadog."""
    selector: TagFilters = ()
    """Tags added to every query, such as `env:prod` or `"!team:lab"`."""
    cluster_label: TagKey | None = None
    """The tag that tells clusters apart within one `env`."""


@dataclass(frozen=True, kw_only=True)
class PackSettings(Section):
    enabled: bool = True
    """Generate this pack."""
    prometheus: PrometheusSettings = PrometheusSettings()
    datadog: DatadogSettings = DatadogSettings()
