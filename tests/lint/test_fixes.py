"""Corrected queries keep the user's spelling, grouping and filters, and give the right number on real telemetry."""

import pytest

from tests.lint.documents import datadog, grafana, jobspec, monitor, panel, widget
from tests.support.packs import ONE_CLUSTER, configured
from tests.support.scrapes import nomad_scrape, yarn_scrape


@pytest.fixture
def corrected(findings):
    def correct(query, **more):
        return findings(grafana(panel(query, **more), variables=["v"]))[0].fix.query

    return correct


@pytest.mark.parametrize("label", ["exported_job", "job"])
def test_nomad_in_the_job_label_found(label, corrected, prometheus):
    replay = prometheus.replay([nomad_scrape("burner", honor_labels=label == "job", env="prod")])
    wrong = f'avg by (env, task) (nomad_client_allocs_cpu_total_percent{{{label}="burner-exec", env=~"pro.*"}})'
    assert replay.value(wrong) == pytest.approx(99.9, abs=0.1)
    assert replay.by(corrected(wrong), "env") == {"prod": pytest.approx(299.1, abs=0.1)}


def test_a_fraction_is_not_multiplied_by_100_and_divided_again(corrected, findings, prometheus):
    replay = prometheus.replay([nomad_scrape("burner")])
    job = '{exported_job="burner-exec"}'
    query = corrected(f"sum(nomad_client_allocs_cpu_total_percent{job}) / 100", unit="percentunit")
    assert "100" not in query
    assert replay.value(query) == pytest.approx(2243.1 / 750, abs=0.001)
    usage, reserved = (f"sum:nomad.client.allocs.memory.{name}{{job:web}}" for name in ("usage", "allocated"))
    on_datadog = findings(monitor(f"{usage} / {reserved}", "> 0.9"))
    assert "memory.rss" in on_datadog[0].fix.query and "100" not in on_datadog[0].fix.query


def test_an_amount_stays_an_amount_when_namespaces_are_parted(corrected, prometheus):
    replay = prometheus.replay([nomad_scrape("steady")])
    wrong = 'sum by (exported_job) (nomad_client_allocs_cpu_allocated{exported_job="web"})'
    parted = replay.by(corrected(wrong), "namespace")
    assert set(parted) == {"default", "team-b"} and sum(parted.values()) == replay.value(wrong)


@pytest.mark.parametrize(
    ("exporter", "wrong"),
    [
        ("builtin", 'queue_metrics_used_capacity{queue="root.a"}'),
        ("builtin", 'queue_metrics_used_capacity{queue=~"$v"}'),
        ("jmx", 'Hadoop_ResourceManager_UsedCapacity{name="QueueMetrics", q0="root", q1="a", job="yarn"}'),
        ("jmx-lowercase", 'max by (q1) (hadoop_resourcemanager_usedcapacity{q1=~"a|c"})'),
    ],
)
def test_yarn_in_the_exporter_found(exporter, wrong, corrected, prometheus):
    replay = prometheus.replay([yarn_scrape("over-guarantee", exporter)] * 8)
    assert replay.value(wrong.replace("$v", "root.a")) == pytest.approx(2.063, abs=0.001)
    for title, right in (("Vcores", 2.2), ("Memory", 0.281)):
        assert replay.value(corrected(wrong, title=title).replace("$v", "root.a")) == pytest.approx(right, abs=0.001)


def test_dashboard_variables_stay_variables(corrected):
    query = corrected('avg(nomad_client_allocs_cpu_total_percent{exported_job=~"${v:regex}", dc="$v"})')
    assert 'nomad_client_allocs_cpu_allocated{exported_job=~"${v:regex}",dc="$v"}' in query


@pytest.mark.parametrize("label", ["exported_job", "job"])
def test_a_policy_is_corrected_for_its_own_group(label, findings, cli):
    settings = {"nomad": {"prometheus": {"job_label": label, **ONE_CLUSTER}}}
    (finding,) = findings(jobspec("avg_cpu"), "web.nomad", configured(**settings))
    where = ["--where", "job=web", "--where", "group=front", "--where", "namespace=shop"]
    assert f"{finding.fix.query}\n" == cli("query", "nomad.cpu.of_reservation", *where, config=str(settings)).out


def test_datadog_is_corrected_in_datadog(findings, ids):
    wrong = "avg:nomad.client.allocs.cpu.total_percent{$env,task:app} by {task_group}"
    (finding,) = findings(datadog(widget("query1", wrong), variables=["env"]))
    assert "sum:nomad.client.allocs.cpu.allocated{$env,task:app} by {task_group}" in finding.fix.query
    assert ids(monitor(finding.fix.query)) == []


def test_a_monitor_keeps_its_window_and_its_threshold(findings):
    (finding,) = findings(
        monitor("sum:nomad.client.allocs.memory.rss{a:b AND NOT c:d} by {job}.rollup(max)", "<= -1.5")
    )
    assert finding.fix.query == (
        "avg(last_5m):sum:nomad.client.allocs.memory.rss{a:b AND NOT c:d} by {namespace,job}.rollup(max) <= -1.5"
    )


@pytest.mark.parametrize(
    "query",
    [
        "sum by (exported_job) (max_over_time((RSS{a=~`\\d`, \"k8s.ns\"='$v'})[$__range:$v] offset $v)) > bool $v",
        "sum by (exported_job) (RSS @ $v)",
        "topk($v, $v by (exported_job) (RSS @ end() offset -1h)) / 1024",
        'sum by (exported_job) (RSS{a="{{ env "A" }}"}) * on (exported_job) group_left (b) (c - 1) ^ 2',
    ],
)
def test_an_edit_keeps_the_rest_as_it_was_written(query, corrected):
    query = query.replace("RSS", "nomad_client_allocs_memory_rss")
    expected = query.replace("(exported_job)", "(namespace, exported_job)")
    assert corrected(query) == expected


def test_a_query_that_parses_only_in_part_gets_no_correction(findings):
    found = findings(monitor("avg:nomad.client.allocs.cpu.total_percent{*}", "> [80"))
    assert {finding.check.id: finding.fix.query for finding in found} == {"query-syntax": "", "nomad-total-percent": ""}


def test_a_waived_mistake_is_not_mended(findings):
    config = configured(lint={"waive": ["nomad-merged-namespaces"]})
    wrong = "sum by (exported_job) (rate(nomad_client_allocs_cpu_total_ticks[5m]))"
    (finding,) = findings(grafana(panel(wrong)), "board.json", config)
    assert finding.fix.query == "sum by (exported_job) (nomad_client_allocs_cpu_total_ticks)"


def test_the_stock_checks_correction_says_that_it_is_approximate(findings):
    (finding,) = findings(monitor("max:yarn.queue.used_capacity{*} by {queue_name}", name="Queue vcores"))
    assert "yarn.queue.resources_used.vcores" in finding.fix.query
    assert any(note.startswith("Approximate: ") for note in finding.fix.notes)


@pytest.mark.parametrize("interval", ["15s", "1m", "2m"])
def test_events_are_counted_over_the_querys_own_window_at_any_scrape_interval(interval, findings):
    wrong = grafana(panel("sum(increase(nomad_client_allocs_oom_killed[10m]))"))
    [finding] = findings(wrong, config=configured(scrape_interval=interval))
    assert "[10m:30s]" in finding.fix.query
