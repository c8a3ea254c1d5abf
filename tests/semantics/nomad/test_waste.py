"""The boards' waste and peaks, through deployments and over long time ranges."""

import lzma
from collections import defaultdict

import numpy as np
import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from pytest import approx

from allocgauge.documents import Kind
from tests.support import grafana
from tests.support.history import DAY, HOUR, MINUTE, Run, daily, into_prometheus
from tests.support.nomad import task, without_yarn
from tests.support.nomad_api import MIB
from tests.support.packs import configured, documents, recording_rules
from tests.support.processes import FIXTURES

BOARDS = {
    recorded: documents(Kind.GRAFANA_DASHBOARD, without_yarn(configured(recording_rules=recorded)))
    for recorded in (False, True)
}


def column(prometheus, at, seconds, title, letter="A", board="fleet", recorded=False):
    """{job: value}, with the step that Grafana takes for this range."""
    queries = grafana.panel_queries(BOARDS[recorded][f"allocgauge-nomad-{board}"].body)
    [query] = (
        target["expr"] for panel, target in queries if (grafana.plain_title(panel), target["refId"]) == (title, letter)
    )
    query = query.replace("$__range", f"{seconds}s").replace("$__interval", f"{max(30, seconds // 1440)}s")
    return {labels.get("exported_job"): value for labels, value in prometheus.query(grafana.interpolate(query), at)}


@pytest.mark.parametrize("seconds", [300, 3600])
def test_a_real_rolling_update_changes_nothing(prometheus, seconds):
    dump = lzma.decompress((FIXTURES / "nomad-timelines/rolling-update.om.xz").read_bytes()).decode()
    samples = [sample for family in text_string_to_metric_families(dump) for sample in family.samples]
    first, last = (float(pick(sample.timestamp for sample in samples)) for pick in (min, max))
    shift, series = prometheus.reserve(HOUR) - first, defaultdict(list)
    for name, labels, value, at, *_ in samples:
        series[tuple(sorted((labels | {"__name__": name}).items()))].append((float(at) + shift, value))
    prometheus.write(series)
    # The job reserves 1,152 MiB, and never uses over 107.
    assert column(prometheus, last + shift, seconds, "Most memory wasted") == {"api": approx(1046 * MIB, abs=2 * MIB)}
    assert column(prometheus, last + shift, seconds, "Memory unused at each task's peak")[None] == approx(
        1046 * MIB, abs=2 * MIB
    )


def test_a_week_misses_no_nightly_peak(prometheus):
    nightly = daily(400, 3900, at=2 * HOUR + MINUTE, lasting=3 * MINUTE)
    without_rss = {"memory.rss": None, "memory.cache": 100}
    last_minute = {"memory.usage": lambda times: np.where(times == 7 * DAY + 2 * MINUTE, 4000, 500)}
    runs = [
        Run("rss", cpu=nightly, memory=nightly, reserves=(4096, 4096)),
        Run("exec2", reserves=(100, 4096), more=without_rss | {"memory.usage": lambda times: nightly(times) + 100}),
        Run("just-now", reserves=(100, 4096), more=without_rss | last_minute),
        Run("podman", reserves=(100, 4096), more={"memory.usage": 100}),
    ]
    at = into_prometheus(prometheus, runs, 7 * DAY + 2 * MINUTE)[3]
    known = ("rss", "exec2", "just-now")
    assert column(prometheus, at, 7 * DAY, "Most memory wasted") == dict.fromkeys(known, 196 * MIB)
    assert column(prometheus, at, 7 * DAY, "Most CPU wasted") == {"rss": 196}
    peaks = column(prometheus, at, 7 * DAY, "Memory of each task, and of one allocation", "D", "job")
    assert peaks == dict.fromkeys(known, 3900 * MIB)


@pytest.mark.parametrize("recorded", [False, True])
def test_each_live_allocation_counts_against_its_tasks_peak_in_any_allocation(prometheus, recorded):
    def run(number, used):
        return task(f"report/periodic-{number}", f"r{number}", used=used, labels={"parent_id": "report"})

    before = task(alloc="old", used=300) + run(1, 450)
    after = task(alloc="a") + task(alloc="b", used=50) + task(alloc="a", name="proxy", used=900) + run(2, 10)
    replay = prometheus.replay([before] * 2 + [after] * 3, 30, recording_rules("nomad") if recorded else ())
    unused, peak_use = (
        column(prometheus, replay.end, 600, "Most CPU wasted", letter, recorded=recorded) for letter in "AC"
    )
    assert unused == {"web": 2 * (500 - 300), "report": 500 - 450}
    assert peak_use == approx({"web": 100 * (2 * 300 + 900) / 1500, "report": 90})
