"""Every PromQL expression that is emitted, run on real telemetry beside a decoy that the selector must keep out."""

import re
from functools import cache

import pytest

from allocgauge.build import build
from allocgauge.documents import Kind
from tests.support import grafana
from tests.support.packs import configured, documents, recording_rules, rules_in
from tests.support.scrapes import nomad_scrape, yarn_scrape

CASES = [("nomad", "exported_job"), ("nomad", "job"), ("yarn", "builtin"), ("yarn", "jmx"), ("yarn", "jmx-lowercase")]
NOMAD_CAPTURES = ("steady", "lab-oom-and-restarts")
YARN_CAPTURES = ("labels", "containers", "nested", "negative-idle", "phantom-pending")
# What no recording shows. The packs' own tests make these states up, and check their numbers.
NOT_IN_ANY_RECORDING = {
    "Containers that have just ended",
    "Applications pending",
    "Nodes that have vanished, or send no task metrics",
    "Nodes with a negative total",
    "Containers with a false CPU sample",
    "Config keys that the cluster contradicts",
    "Queues that GPUs or the like may lead",
    "Preempted in the last hour",
}
# The one jmx-lowercase recording of containers holds no new sample, so their means are rightly withheld.
CONTAINER_MEANS = {
    "CPU of each application, of allocation",
    "Memory of each application, of allocation",
    "Busiest containers, of their allocation",
}


def telemetry(pack, spelling, **labels):
    """One cluster for each capture."""
    if pack == "nomad":
        scrapes = [nomad_scrape(name, spelling == "job", site=name, **labels) for name in NOMAD_CAPTURES]
    else:
        recorded = [name for name in YARN_CAPTURES if (name, spelling) != ("phantom-pending", "builtin")]
        scrapes = [yarn_scrape(name, spelling, site=name, **labels) for name in recorded]
    return [series for scrape in scrapes for series in scrape]


@cache
def config_for(pack, spelling, recorded):
    prometheus = {"selector": 'env="prod"', "cluster_label": "site"}
    prometheus |= {"job_label" if pack == "nomad" else "exporter": spelling}
    other = "yarn" if pack == "nomad" else "nomad"
    packs = {pack: {"prometheus": prometheus}, other: {"enabled": False}}
    return configured(recording_rules=recorded, backends={"datadog": False}, top=100, **packs)


def expressions(config):
    """{what it is: PromQL}"""
    found = {}
    for document in build(config):
        if document.kind == Kind.GRAFANA_DASHBOARD:
            for panel, target in grafana.panel_queries(document.body):
                found[document.key, panel["type"], grafana.plain_title(panel), target["refId"]] = grafana.interpolate(
                    target["expr"]
                )
            for variable, query in grafana.variable_queries(document.body):
                found[document.key, "variable", variable["name"], ""] = grafana.interpolate(query)
        elif document.kind == Kind.PROMETHEUS_RULES:
            found |= {(document.key, "rule", index, ""): rule["expr"] for index, rule in enumerate(rules_in(document))}
        elif document.path.endswith(".promql"):
            found[document.path, "file", "", ""] = document.body
    return found


@pytest.mark.parametrize("recorded", [False, True], ids=["inline", "recorded"])
@pytest.mark.parametrize(("pack", "spelling"), CASES)
@pytest.mark.matrix_except(
    "nomad-exported_job-inline", "nomad-job-recorded", "yarn-builtin-inline", "yarn-jmx-recorded"
)
def test_every_expression_runs_and_sees_only_what_the_selector_allows(empty_prometheus, pack, spelling, recorded):
    config = config_for(pack, spelling, recorded)
    ours = telemetry(pack, spelling, env="prod")
    decoy = [(labels, value * 7 + 1) for labels, value in telemetry(pack, spelling, env="test")]
    rules = recording_rules(pack, config) if recorded else ()
    alone, with_decoy = (empty_prometheus.replay([series] * 3, 30, rules) for series in (ours, ours + decoy))

    def result(replay, expr):
        return {tuple(sorted(labels.items())): value for labels, value in replay.query(expr)}

    empty = set()
    for (_, kind, title, column), expr in expressions(config).items():
        expected = result(alone, expr)
        assert result(with_decoy, expr) == pytest.approx(expected), title
        if kind in ("table", "timeseries", "variable") and (kind != "variable" or title == "cluster"):
            assert all("site" in dict(labels) for labels in expected), f"{title} merges clusters"
        if not expected and kind not in ("rule", "file") and column in ("A", ""):
            empty.add(title)
    # The release with false demand has no /prom.
    lacking = {"jmx-lowercase": CONTAINER_MEANS, "builtin": {"Queues with false demand"}}
    assert empty <= NOT_IN_ANY_RECORDING | lacking.get(spelling, set())


def test_the_selector_and_cluster_tag_reach_every_datadog_query():
    settings = {"datadog": {"selector": "tier:gold", "cluster_label": "site"}}
    config = configured(nomad=settings, yarn=settings, backends={"prometheus": False})
    texts = {document.path: document.text() for document in build(config) if "datadog/" in document.path}
    scopes = [
        scope for text in texts.values() for scope in re.findall(r"\b(?:sum|max|min|avg|count):[\w.]+\{(.*?)\}", text)
    ]
    assert len(scopes) > 100
    assert all("tier:gold" in scope for scope in scopes)
    assert all("site" in monitor.body["query"] for monitor in documents(Kind.DATADOG_MONITOR, config).values())


@pytest.fixture(scope="module")
def boards():
    return {key: document.body for key, document in documents(Kind.GRAFANA_DASHBOARD, configured(top=3)).items()}


def test_variables_offer_parent_jobs_and_choosing_one_narrows_the_board(prometheus, boards):
    replay = prometheus.replay([nomad_scrape("steady")] * 3)
    board = boards["allocgauge-nomad-job"]
    job, query = next(pair for pair in grafana.variable_queries(board) if pair[0]["name"] == "job")
    assert grafana.options(replay, job, query, namespace="team-b") == ["web"]
    offered = grafana.options(replay, job, query)
    assert [name for name in offered if "cron" in name or "," in name] == ["Pretty Name, v2", "cron"]

    tasks = next(target["expr"] for panel, target in grafana.panel_queries(board) if panel["type"] == "table")
    assert replay.by(grafana.interpolate(tasks, job="cron"), "exported_job") == {
        "cron": pytest.approx(107.75, abs=0.01)
    }


@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
def test_variables_offer_whole_queue_paths(prometheus, exporter):
    config = configured(yarn={"prometheus": {"exporter": exporter}})
    [(queue, query)] = grafana.variable_queries(documents(Kind.GRAFANA_DASHBOARD, config)["allocgauge-yarn-queue"].body)
    offered = grafana.options(prometheus.replay([yarn_scrape("nested", exporter)]), queue, query)
    assert [name for name in offered if name == "root" or name.endswith("etl")] == [
        "root",
        "root.eng.etl",
        "root.sci.etl",
    ]


def test_top_n_bounds_a_chart_over_its_whole_range(prometheus, boards):
    def fleet(hot):
        return [
            ({"__name__": f"nomad_client_allocs_cpu_{name}", "exported_job": f"j{n}", "alloc_id": str(n)}, value)
            for n in range(10)
            for name, value in (("total_ticks", 100 + n if n == hot else 1), ("allocated", 100))
        ]

    replay = prometheus.replay([fleet(hot) for hot in range(10)], 30)
    chart = next(
        t
        for panel, t in grafana.panel_queries(boards["allocgauge-nomad-fleet"])
        if panel["title"] == "CPU used, of reservation (top 3)"
    )
    lines = prometheus.query_range(grafana.interpolate(chart["expr"]), replay.start, replay.end, 30)
    assert {labels["exported_job"]: len(points) for labels, points in lines} == {"j7": 10, "j8": 10, "j9": 10}


def test_links_lead_to_boards_and_variables_that_exist(boards):
    links = [
        (board, link["url"])
        for board in boards.values()
        for panel in grafana.panels(board)
        for override in panel["fieldConfig"].get("overrides", [])
        for setting in override["properties"]
        if setting["id"] == "links"
        for link in setting["value"]
    ]
    assert links
    for board, url in links:
        target = boards[re.match(r"/d/([\w-]+)\?", url)[1]]
        here, there = ({variable["name"] for variable in side["templating"]["list"]} for side in (board, target))
        from_row, kept = set(re.findall(r"var-(\w+)=", url)), set(re.findall(r"\{(\w+):queryparam", url))
        assert from_row
        assert here & there <= from_row | kept <= there
        assert "${__url_time_range}" in url
