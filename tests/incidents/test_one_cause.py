"""YARN's alerts on waiting work, together and after inhibition: one cause sends one notification."""

import json

import pytest

from allocgauge.packs.yarn.pack import YARN
from allocgauge.render.runbooks import runbook
from tests.incidents.telemetry import REST, STOCK_CHECK, StockCheck, YarnLab
from tests.incidents.yarn import ETL, FULL_ROOT, waits
from tests.support.datadog import START, Account
from tests.support.datadog.pack import firing, monitors
from tests.support.datadog.yarn import exported_to_datadog
from tests.support.packs import configured
from tests.support.scrapes import scrape
from tests.support.yarn_recordings import REPLIES, WAITING, load

STARVED, STUCK = "YarnQueueStarved", "YarnApplicationsWaiting"
# A real cluster, half idle. In root.adhoc a running application meets a user limit.
MIXED = load("mixed-causes", REPLIES)[0].exported
# One application in root.big cannot start, since other queues hold part of the only node.
CROWDED = load("3.4.2-capacity", WAITING)[0].exported


@pytest.fixture
def pages(cli, prometheus):
    def by_queue(series, exporter, config=""):
        history = prometheus.replay([series] * 36, 60)
        options = "--prometheus", prometheus.url, "--at", history.end, "--since", "35m", "--format", "json"
        config += f"\nnomad: {{enabled: false}}\nscrape_interval: 1m\nyarn: {{prometheus: {{exporter: {exporter}}}}}"
        alerts = (word for name in (STARVED, STUCK, "YarnQueueAtMaximum") for word in ("--alert", name))
        sent = {}
        for found in json.loads(cli("replay", *options, *alerts, config=config).out)["firings"]:
            if found["page"]:
                labels = found["labels"]
                page = found["alert"], found["severity"], labels.get("limit"), found["team"]
                sent.setdefault((labels["queue"], labels.get("partition", "")), []).append(tuple(filter(None, page)))
        return sent

    return by_queue


def test_a_queues_own_limit_gives_one_warning(pages):
    sent = pages(scrape(MIXED, instance="exporter"), "rest")
    assert sent["root.ops", "(default)"] == [(STUCK, "warning", "application_count")]
    assert sent["root.users.bob", "(default)"] == [(STUCK, "warning", "user_limit")]
    assert sent["root.adhoc", "(default)"] == [(STARVED, "warning")]
    assert sent["root.ml", "ssd"] == [(STUCK, "warning", "no_nodes")]
    assert sent["root.ml", "gpu"] == [(STUCK, "warning", "too_large")]
    assert sent["root.hive.batch", "(default)"] == [(STUCK, "warning", "locality")]


@pytest.mark.parametrize("exporter", ["rest", "jmx"])
@pytest.mark.matrix_except("rest")
def test_a_lack_of_room_pages_once_and_a_maximum_warns_once(pages, exporter):
    sent = pages(load("3.4.2-capacity", WAITING)[0].scrape(exporter), exporter)
    by_queue = {queue: own for (queue, _), own in sent.items()}
    assert by_queue["root.big"] == [(STARVED, "critical")]
    assert by_queue["root.masters"] == [(STUCK, "warning", "am_share")]
    assert by_queue["root.team.capped"] == [(STUCK, "warning", "maximum_capacity")]


@pytest.mark.parametrize(
    ("name", "severity"),
    [
        ("larger-than-a-node", "warning"),
        ("larger-than-the-partition", "warning"),
        ("user-limit", "warning"),
        ("starved", "critical"),
    ],
)
@pytest.mark.matrix
def test_from_the_gauges_a_running_application_pages_only_for_room(pages, name, severity):
    assert [*pages(YarnLab(f"capacity/{name}").scrape(0), "builtin").values()] == [[(STARVED, severity)]]


@pytest.mark.matrix
def test_it_is_not_critical_if_the_queue_itself_holds_all_that_is_allocated(pages):
    alone = [
        (labels, 0 if labels["__name__"] == "yarn_partition_allocated_resources" else value)
        for labels, value in scrape(CROWDED, instance="exporter")
    ]
    assert pages(alone, "rest")["root.big", "(default)"] == [(STUCK, "warning", "partition_full")]


@pytest.mark.matrix
def test_teams_and_overrides_that_name_no_partition_cover_them_all(pages):
    config = f"""
teams: {{ml: {{match: {{queue: root.ml}}}}}}
alerts: {{{STUCK}: {{overrides: [{{limit: too_large, severity: critical}}, {{queue: root.ops, enabled: false}}]}}}}"""
    sent = pages(scrape(MIXED, instance="exporter"), "rest", config)
    assert sent["root.ml", "gpu"] == [(STUCK, "critical", "too_large", "ml")]
    assert [page[-1] for page in sent["root.ml", "ssd"]] == ["ml"]
    assert ("root.ops", "(default)") not in sent


def on_datadog(account, monitor, source=REST, **tuning):
    config = configured(yarn={"datadog": {"source": source, "group_by_env": False}}, alerts={STARVED: tuning})
    keys = ("queue", "partition") if source == REST else ("sub_queue_name",)
    return firing(account, monitors("yarn", config)[monitor], *keys, at=START + 17 * 60)


def test_datadog_is_critical_only_for_a_lack_of_room():
    account = exported_to_datadog(MIXED, seconds=17 * 60)
    starved, held_back, stuck = (on_datadog(account, name) for name in (STARVED, f"{STARVED}-held-back", STUCK))
    assert starved == {}
    assert ("root.adhoc", "_default") in held_back
    assert {("root.ops", "_default"), ("root.users.bob", "_default"), ("root.ml", "ssd")} <= stuck.keys()
    assert held_back.keys().isdisjoint(stuck)
    held_back = monitors("yarn", configured(yarn={"datadog": {"source": REST}}))[f"{STARVED}-held-back"]
    assert "severity:warning" in held_back["tags"]


@pytest.mark.parametrize(
    ("thresholds", "state"),
    [({"warning": "off"}, None), ({"critical": 10.5, "warning": 11}, "Warn"), ({"critical": 5, "warning": 9}, None)],
)
@pytest.mark.matrix_except("*1-Warn")
def test_the_stock_check_keeps_to_the_configs_thresholds(thresholds, state):
    for root, expected in (({}, state), (FULL_ROOT, "Alert" if thresholds.get("critical", 50) > 10 else None)):
        account = StockCheck("nested", made_up=waits(ETL, used_capacity=10) | root).send(Account(), 17)
        assert on_datadog(account, f"{STARVED}-sub-queues", STOCK_CHECK, thresholds=thresholds).get("etl") == expected


@pytest.mark.parametrize(
    ("yarn", "options"),
    [
        ({}, "URL"),
        ({"ui": "https://rm:8090"}, "https://rm:8090"),
        ({"export": {"resourcemanagers": ["http://a", "http://b"]}}, "http://a --resourcemanager http://b"),
        ({"ui": "https://rm:8090", "prometheus": {"cluster_label": "site"}}, "URL"),
        ({"export": {"kerberos": True}}, "URL --kerberos"),
        ({"ui": "https://rm/a;b"}, "URL"),
    ],
)
def test_the_first_step_asks_the_configs_resourcemanagers_why(yarn, options):
    config = configured(yarn=yarn)
    [alert] = (alert for alert in YARN.alerts if alert.name == STUCK)
    page = runbook(YARN, config, alert, {"Prometheus": ["prometheus"]}).text()
    assert f"\n1. Run `allocgauge why --resourcemanager {options} 'QUEUE'`." in page
