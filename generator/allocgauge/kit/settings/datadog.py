"""The settings that every pack has for Datadog."""

from typing import Annotated

from allocgauge.kit.settings.fields import Names, TagFilters, TagKey, matching
from allocgauge.kit.settings.section import Section
from allocgauge.model.datadog import BY_ENV, Subset, Tag

_DashboardId = Annotated[str, matching(r"[a-z0-9]+(-[a-z0-9]+)+", "a dashboard's id, such as abc-def-ghi")]


class DatadogSettings(Section):
    enabled: bool = True
    """Generate this pack for Datadog."""
    selector: TagFilters = ()
    """Tags added to every query, such as `env:prod` or `"!team:lab"`."""
    cluster_label: TagKey | None = None
    """The tag that tells clusters apart within one `env`. Monitors do not see series that lack it."""
    group_by_env: bool | None = None
    """Whether every series has an `env` tag. Unset, each monitor is a pair: one groups by `env`, and its twin watches
    the series without that tag. `true` leaves only the first, and so does a `selector` that picks an `env`. `false`
    leaves one monitor, which adds up all environments."""
    expected_clusters: Names = ()
    """Values of the cluster tag, or else of `env`, that must always report. Each gets a monitor for its silence."""
    transient_clusters: bool = False
    """Clusters come and go by design, as on EMR or Dataproc: alert on the silence of `expected_clusters` only."""
    dashboard_id: _DashboardId | None = None
    """The id in the address that Datadog gave this pack's dashboard. With it, a row can narrow the dashboard."""

    @property
    def monitors_by_env(self) -> bool | None:
        """Whether every series has an `env` tag, or None if that is not known. A selector on `env` implies it."""
        if self.cluster_label == "env" or any(tag.startswith("env:") for tag in self.selector):
            return True
        return self.group_by_env

    @property
    def has_one_env(self) -> bool:
        return self.monitors_by_env is False or any(tag.startswith("env:") and "*" not in tag for tag in self.selector)


def cluster_tag(settings: DatadogSettings, usual_key: str = "") -> Tag:
    """The tags that identify a cluster, and the subsets of series that each get a monitor.

    A dashboard always groups by `env`, and lists series without it as N/A. A monitor that groups by `env` misses those
    series, so unless the config says whether they exist, they get a monitor of their own.
    """
    key = settings.cluster_label or usual_key or "env"
    with_env = tuple(dict.fromkeys(("env", key)))
    monitored = {
        True: (Subset(with_env),),
        False: (Subset(with_env[1:]),),
        None: (Subset(with_env[1:], selector=("!env:*",)), Subset(with_env, BY_ENV, ("env:*",))),
    }
    return Tag(with_env, lambda value: {key: value}, monitored[settings.monitors_by_env])
