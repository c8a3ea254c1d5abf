"""Where a widget's menu leads. The placeholders are from docs.datadoghq.com/dashboards/guide/context-links."""

from collections.abc import Iterator, Mapping, Sequence

from allocgauge.backends.links import runbook_url, ui_url
from allocgauge.config.model import Config
from allocgauge.documents import Json
from allocgauge.model.alerts import Alert
from allocgauge.pack import Pack


def custom_links(
    pack: Pack, config: Config, keys: Mapping[str, str], variables: Sequence[str], alerts: Sequence[Alert]
) -> Iterator[Json]:
    """`keys` has the tag of each dimension by which the widget is grouped."""
    row = {dim: f"{{{{{key}.value}}}}" for dim, key in keys.items()}
    narrowing = [dim for dim in row if dim in variables]
    # Datadog picks a dashboard's id, so only the config can know it.
    if (dashboard := pack.settings(config).datadog.dashboard_id) and set(narrowing) - {"cluster"}:
        query = "&".join(f"tpl_var_{keys[dim]}={row[dim]}" for dim in narrowing)
        times = "from_ts={{timestamp_start}}&to_ts={{timestamp_end}}"
        yield {"label": f"Every view of this {narrowing[-1]}", "link": f"/dashboard/{dashboard}?{query}&{times}"}
    for dim in row:
        if url := ui_url(pack, config, dim, row):
            yield {"label": f"This {dim} in {pack.title}", "link": url}
    if config.links.runbooks:
        yield from ({"label": f"Runbook: {alert.name}", "link": runbook_url(config, alert)} for alert in alerts)
