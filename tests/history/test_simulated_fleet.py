"""Bills, gaps and peaks on untidy history, against the truth of a simulated fleet.

ALLOCGAUGE_SEEDS picks other fleets, as in "100-149" or "3,7".
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pytest
import yaml
from pytest import approx

from allocgauge.documents import Kind
from tests.support import grafana
from tests.support.packs import configured, documents
from tests.support.prometheus import Server, serve
from tests.support.simulation import seeds
from tests.support.simulation.fleet import Fleet
from tests.support.simulation.nomad import CPU, MEMORY
from tests.support.simulation.scraping import store
from tests.support.simulation.steps import MIB
from tests.support.simulation.truth import Hours

BY = {"nomad": ("namespace", "job", "pool", "team"), "yarn": ("queue", "partition")}
ROUNDING = 0.01
SEEDS = seeds("0-2")
pytestmark = pytest.mark.matrix_except(f"seed{SEEDS[0]}*")


@dataclass
class Stored:
    fleet: Fleet
    server: Server
    origin: int
    answers: dict = field(default_factory=dict)


@pytest.fixture(scope="module", params=SEEDS, ids="seed{}".format)
def stored(request, tmp_path_factory):
    fleet = Fleet(request.param)
    with serve(tmp_path_factory.mktemp("prometheus")) as server:
        origin = server.reserve(fleet.length)
        store(server, fleet.samples, origin)
        yield Stored(fleet, server, origin)


@pytest.fixture
def fleet(stored, request):
    """A failure's report ends with the fleet's set-up."""
    request.node.add_report_section("setup", "fleet", str(stored.fleet))
    return stored.fleet


@pytest.fixture
def ask(stored, fleet, answer):
    """Runs a command over the fleet's period, once for each seed."""

    def run(command, pack, by=()):
        if (command, pack, by) not in stored.answers:
            start, end = fleet.period
            options = ["--prometheus", stored.server.url, "--at", stored.origin + end, "--since", f"{end - start}s"]
            options += ["--by", ",".join(by)] if by else []
            stored.answers[command, pack, by] = answer(command, *options, config=yaml.safe_dump(fleet.config(pack)))
        return stored.answers[command, pack, by]

    return run


def assert_billed(rows, by, truth):
    """A row that is missing counts as 0, which may be right for runs that are shorter than a scrape."""
    found = {tuple(row[name] for name in by): row for row in rows}
    assert len(found) == len(rows), "a row is listed twice"
    keys, wrong = list(next(iter(truth.values()))), []
    for subject in sorted({*found, *truth}):
        for key in keys:
            billed, hours = found.get(subject, {}).get(key) or 0, truth.get(subject, {}).get(key, Hours())
            if not abs(billed - hours.true) <= hours.tolerance + ROUNDING:
                wrong.append(f"{subject} {key}: {billed:.2f}, not {hours.true:.2f} +- {hours.tolerance:.2f}")
    assert not wrong, "\n".join(wrong)


def test_an_error_of_three_percent_would_show(fleet):
    for truth in fleet.task_hours(*BY["nomad"]), fleet.queue_hours(*BY["yarn"]):
        for key in next(iter(truth.values())):
            assert any(row[key].tolerance < 0.025 * row[key].true for row in truth.values()), key


def test_tasks_are_billed_for_what_they_reserved_and_used(fleet, ask):
    assert_billed(ask("usage", "nomad", BY["nomad"])["nomad"], BY["nomad"], fleet.task_hours(*BY["nomad"]))


def test_each_node_adds_its_capacity_once(fleet, ask):
    truth = {(): {"cpu_capacity_mhz_hours": fleet.capacity_mhz_hours()}}
    assert_billed(ask("usage", "nomad", BY["nomad"])["nomad_capacity"], (), truth)


@pytest.mark.parametrize("by", [BY["yarn"], ("user",)], ids=["queue", "user"])
def test_yarn_bills_what_was_granted(fleet, ask, by):
    assert_billed(ask("usage", "yarn", by)["yarn"], by, fleet.queue_hours(*by))


@pytest.mark.parametrize("pack", BY)
def test_coverage_is_the_time_in_which_any_target_had_data(fleet, ask, pack):
    sight, (start, end) = fleet.sights[pack, ""], fleet.period
    seen = sum(last - first for first, last in sight.stretches)
    doubt = sum(sight.doubt(at) for stretch in sight.stretches for at in stretch)
    [whole] = ask("usage", pack, BY[pack])[f"{pack}_capacity"]
    assert whole["coverage_percent"] == approx(100 * seen / (end - start), abs=100 * doubt / (end - start) + 0.05)


@pytest.mark.parametrize("pack", BY)
def test_each_long_outage_is_named_and_nothing_else_is(stored, fleet, ask, pack):
    def seconds(spans):
        inside = np.zeros(fleet.length + 600, dtype=bool)
        for start, end in spans:
            inside[max(0, round(start)) : round(end)] = True
        return inside

    def outages(sight, scrapes):
        """They are wider by that many scrapes at each end. The slowest scraper sets the ends of a cluster's gap."""
        margin = scrapes * max(fleet.habits.intervals)
        return [(start - margin, end + margin) for start, end in sight.gaps]

    named = defaultdict(list)
    for gap in ask("usage", pack, BY[pack]).get("gaps", []):
        start, end = (datetime.fromisoformat(gap[edge]).timestamp() - stored.origin for edge in ("start", "end"))
        assert (gap["pack"], gap["seconds"]) == (pack, approx(end - start, abs=2))
        named[gap["subject"]].append((start, end))
    sights = {subject: sight for (own, subject), sight in fleet.sights.items() if own == pack}
    for subject, sight in sights.items():
        unnamed = seconds(outages(sight, -2)) & ~seconds([*named.get("", []), *named.get(subject, [])])
        assert not unnamed.any(), f"{subject or 'the cluster'} has the gaps {sight.gaps}, but found {dict(named)}"
    for subject, spans in named.items():
        # A job can have a gap where one of its nodes has, and a queue where the cluster has.
        nodes = {fleet.sight_of(task.node) for task in fleet.cluster.tasks if task.job == subject}
        real = [span for sight in nodes or [sights.get(subject, sights[""])] for span in outages(sight, 2)]
        assert not (seconds(spans) & ~seconds(real)).any(), f"{subject or 'the cluster'} has no such gaps: {spans}"


def wrong_peaks(found, allowed, keys):
    return {key: (found.get(key), allowed.get(key)) for key in keys if found.get(key) not in allowed.get(key, {None})}


@pytest.mark.parametrize(("key", "metric"), [("cpu_peak_mhz", CPU), ("memory_peak_mib", MEMORY)], ids=["cpu", "memory"])
def test_a_tasks_peak_is_its_highest_sample(fleet, ask, key, metric):
    rows, (allowed, _) = ask("advise", "nomad")["nomad"], fleet.task_peaks(metric)
    found = {(row["job"], row["task"]): row[key] for row in rows}
    assert len(found) == len(rows), "a task is listed twice"
    assert not wrong_peaks(found, allowed, {*found, *allowed})


def test_a_queues_peak_is_its_highest_scraped_demand(fleet, ask):
    rows = {(row["queue"], row["partition"]): row for row in ask("advise", "yarn")["yarn"]}
    assert ("root.prod.etl", "") in rows
    found = {key: (row["vcores_demand_peak"], row["memory_demand_peak_mib"]) for key, row in rows.items()}
    assert found == {key: (fleet.demand_peak(*key, "vcores"), 1024 * fleet.demand_peak(*key, "memory")) for key in rows}


@pytest.mark.parametrize(
    ("resource", "letter", "metric", "unit"),
    [("CPU", "C", CPU, 1), ("Memory", "D", MEMORY, MIB)],
    ids=["cpu", "memory"],
)
def test_the_job_boards_peak_is_the_highest_sample(stored, fleet, resource, letter, metric, unit):
    start, end = fleet.period
    config = fleet.config("nomad")
    if fleet.habits.gained_label == "env":  # to a board, a target that gains `env` has moved to another cluster
        config["nomad"]["prometheus"]["cluster_label"] = "none"
    board = documents(Kind.GRAFANA_DASHBOARD, configured(**config))["allocgauge-nomad-job"]
    [query] = (
        target["expr"].replace("$__range", f"{end - start}s").replace("$__interval", "60s")
        for panel, target in grafana.panel_queries(board.body)
        if (grafana.plain_title(panel), target["refId"]) == (f"{resource} of each task, and of one allocation", letter)
    )
    rows = stored.server.query(grafana.interpolate(query), stored.origin + end)
    found = {(labels["exported_job"], labels["task"]): value / unit for labels, value in rows}
    allowed, infinite = fleet.task_peaks(metric)
    assert len(found) == len(rows), "a task is listed twice"
    # A board shows an infinite sample as the peak.
    assert not wrong_peaks(found, allowed, fleet.live_tasks() - infinite)
