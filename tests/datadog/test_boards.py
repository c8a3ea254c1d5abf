"""What Datadog's dashboards say, and what the model of Datadog shows on them."""

import json

import pytest

from tests.support.datadog import keyed
from tests.support.datadog.pack import dashboard, shown, widgets
from tests.support.datadog.yarn import OPENMETRICS, openmetrics
from tests.support.history import DAY, HOUR, Run, daily, into_datadog
from tests.support.packs import DEFAULTS, configured

REST = configured(yarn={"datadog": {"source": "rest"}})
SOURCES = {
    "nomad": ("nomad", DEFAULTS),
    "stock": ("yarn", DEFAULTS),
    "openmetrics": ("yarn", OPENMETRICS),
    "rest": ("yarn", REST),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_group_says_approximate_once_and_only_if_a_figure_is(source):
    for group in (placed["definition"] for placed in dashboard(*SOURCES[source])["widgets"]):
        heading, *others = (placed["definition"] for placed in group["widgets"])
        can_be_off = any("can be off" in widget.get("description", "") for widget in others)
        assert heading["content"].count("approximate") == can_be_off, group["title"]
        assert not [widget["title"] for widget in others if "approximate" in widget.get("title", "")]
        assert any("requests" in widget for widget in others), group["title"]


@pytest.mark.parametrize("source", ["stock", "rest"])
def test_no_title_promises_containers_that_the_source_lacks(source):
    titles = [
        f"{group}: {title}" for group, _, title in widgets(dashboard(*SOURCES[source])) if group.startswith("Nodes")
    ]
    assert titles
    assert not [title for title in titles if "container" in title.lower()]


def test_a_fault_table_lists_only_the_faulty():
    board, table = dashboard("yarn", OPENMETRICS), ("Trust", "query_table", "Queues with a negative total")
    assert shown(openmetrics("nested"), board, table) == {"Totals": []}
    assert {value for _, value in shown(openmetrics("negative-idle"), board, table)["Totals"]} == {1}


def test_waste_goes_by_the_peak():
    account = into_datadog(
        [Run("nightly", cpu=daily(100, 950, at=600, lasting=600), every=10), Run("idle", every=10)], HOUR
    )
    table = shown(account, dashboard("nomad"), ("Fleet", "query_table", "Most CPU wasted (top 20)"))
    assert keyed(table["Unused"], "job") == {"nightly": 50, "idle": 900}
    assert keyed(table["Peak use"], "job") == {"nightly": 95, "idle": 10}


def test_waste_outlasts_a_rolling_update_and_sees_a_short_peak_in_a_week():
    """Two allocations of 1,000 MHz are replaced by two others, which start before the old ones end."""
    update = DAY - 1800
    old = [
        Run("api", tags={"alloc_id": f"old{n}"}, cpu=daily(100, 700, 600, 180 * n), end=update + 60, every=60)
        for n in (0, 1)
    ]
    new = [Run("api", tags={"alloc_id": f"new{n}"}, start=update, every=60) for n in (0, 1)]
    for length in (DAY - 60, DAY + 2 * HOUR):
        table = shown(
            into_datadog([*old, *new, Run("other")], length),
            dashboard("nomad"),
            ("Fleet", "query_table", "Most CPU wasted (top 20)"),
            seconds=7 * DAY,
        )
        assert keyed(table["Unused"], "job")["api"] == pytest.approx(2 * (1000 - 700), rel=0.02)
        assert keyed(table["Peak use"], "job")["api"] == 70


def test_a_row_links_to_its_other_views_to_nomad_and_to_the_runbook():
    nomad = {"ui": "https://nomad.example", "datadog": {"dashboard_id": "abc-def-ghi"}}
    board = dashboard("nomad", configured(nomad=nomad, links={"runbooks": "https://git.example/runbooks"}))
    links = widgets(board)["Fleet", "query_table", "Jobs in trouble: OOM kills"]["custom_links"]
    assert [link["link"] for link in links] == [
        "/dashboard/abc-def-ghi?tpl_var_env={{env.value}}&tpl_var_namespace={{namespace.value}}"
        "&tpl_var_job={{job.value}}&from_ts={{timestamp_start}}&to_ts={{timestamp_end}}",
        "https://nomad.example/ui/jobs/{{job.value}}@{{namespace.value}}",
        "https://git.example/runbooks/NomadTaskOomKilled.md",
    ]
    assert {"env", "namespace", "job"} <= {variable["name"] for variable in board["template_variables"]}
    assert "custom_links" not in json.dumps(dashboard("nomad"))
