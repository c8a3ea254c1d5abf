"""Every firing, with its labels, start and end, against Prometheus's own rule engine on the same samples.

ALLOCGAUGE_SEEDS picks other simulated fleets. promtool takes minutes over each.
"""

import json
import re
from collections import defaultdict
from datetime import datetime

import numpy as np
import pytest
import yaml

from allocgauge.backends.prometheus.replay import screening
from tests.incidents.catalogue import INCIDENTS
from tests.incidents.telemetry import PROMETHEUS, NomadLab
from tests.incidents.test_prometheus import NEAR_MISS_MINUTES
from tests.support import live_alerts
from tests.support.nomad import labelled
from tests.support.packs import configured
from tests.support.simulation import seeds, summaries
from tests.support.simulation.fleet import Fleet

OFF = {"nomad": {"enabled": False}, "yarn": {"enabled": False}, "backends": {"datadog": False}}
SICK = NomadLab("incidents")


@pytest.fixture
def compare(cli, empty_prometheus):
    """Gives the replay's JSON. `series` maps labels to points, at multiples of `grid` seconds; NaN is stale."""

    def run(keys, series, grid, length):
        config = configured(**keys)
        read = set(re.findall(r"\w+", "".join(rule["expr"] for rule in live_alerts.loaded_rules(config))))
        series = {key: points for key, points in series.items() if _may_be_read(dict(key)["__name__"], read)}
        origin = empty_prometheus.reserve(length)
        empty_prometheus.write({key: points + np.array([origin, 0]) for key, points in series.items()})
        options = "--prometheus", empty_prometheus.url, "--at", origin + length, "--since", f"{length}s"
        outcome = cli("replay", *options, "--format", "json", config=yaml.safe_dump(keys))
        assert outcome.code == 0, outcome.err
        answer = json.loads(outcome.out)

        def seconds(time):
            return datetime.fromisoformat(time).timestamp() - origin

        def exact(firings):
            kept = (firing for firing in firings if dict(firing[0])["alertname"] not in answer["inexact"])
            return sorted((sorted(labels), start, end) for labels, start, end in kept)

        ours = [(row["labels"].items(), seconds(row["start"]), seconds(row["end"])) for row in answer["firings"]]
        assert exact(ours) == exact(live_alerts.sent(config, series, grid, length))
        return answer

    return run


def _may_be_read(name, words):
    """Some exporters put a container's id in the metric's name, which a rule then matches by a pattern."""
    return name in words or "container" in name.lower()


def scraped(scrapes, interval):
    points = defaultdict(dict)
    for index, scrape in enumerate(scrapes):
        for labels, value in scrape:
            of_series = points[tuple(sorted(pair for pair in labels.items() if pair[1]))]
            of_series |= {index * interval: value, (index + 1) * interval: np.nan}
    return {key: np.array(list(of_series.items()), dtype=float) for key, of_series in points.items()}


def histories():
    """Incidents that share their telemetry are compared at once, since every rule of the pack is."""
    found = {}
    for incident in (incident for incident in INCIDENTS if PROMETHEUS in incident.happens.sources):
        pack = "nomad" if incident.alert.startswith("Nomad") else "yarn"
        near_miss_minutes = NEAR_MISS_MINUTES if pack == "nomad" else incident.minutes
        for telemetry, minutes, name, alerts in (
            (incident.happens, incident.minutes, incident.monitor, {incident.alert}),
            (incident.near_miss, near_miss_minutes, f"{incident.monitor}-near miss", set()),
        ):
            first_name, longest, others = found.get((telemetry, incident.kind, pack), (name, 0, set()))
            found[telemetry, incident.kind, pack] = first_name, max(longest, minutes), others | alerts
    return [pytest.param(*key, minutes, alerts, id=name) for key, (name, minutes, alerts) in found.items()]


@pytest.mark.parametrize("recorded", [False, True], ids=["inline", "recorded"])
@pytest.mark.parametrize(("telemetry", "kind", "pack", "minutes", "alerts"), histories())
@pytest.mark.matrix
def test_incidents_and_near_misses(compare, telemetry, kind, pack, minutes, alerts, recorded):
    source, interval = ({"exporter": telemetry.exporter}, 60) if pack == "yarn" else ({}, 15)
    source["kind"] = dict(kind)
    keys = OFF | {pack: {"prometheus": source}, "recording_rules": recorded, "scrape_interval": f"{max(30, interval)}s"}
    answer = compare(keys, scraped(telemetry.scrapes(interval, minutes), interval), interval, 60 * minutes)
    assert bool(answer["firings"]) >= bool(alerts)
    assert bool(answer["inexact"]) <= (recorded and pack == "yarn" and telemetry.exporter != "rest")


TEAMS = {
    "teams": {
        "heat": {"match": {"job": ["hot", "full*"]}, "labels": {"pager": "{{ a }}"}},
        "labelled": {"match": {"team": "blue"}},
        "platform": {"match": {"pool": "default"}},
    },
    "alerts": {
        "NomadMemoryNearLimit": {
            "overrides": [
                {"job": "oversub", "task": "app", "thresholds": {"critical": 99.9, "warning": 50}, "duration": "100s"},
                {"job": "full", "severity": "warning"},
            ]
        },
        "NomadCpuOverReservation": {"overrides": [{"node": "node-a", "thresholds": {"warning": 2}, "duration": "3m"}]},
        "NomadAllocationsQueued": {"duration": "2m", "overrides": [{"team": "blue", "duration": "5m"}]},
        "NomadGroupDown": {"overrides": [{"job": "looping/periodic-1", "duration": "1m"}]},
        "Idle": {"signal": "nomad.cpu.of_reservation", "when": "below", "thresholds": {"critical": 5, "warning": 30}},
    },
}
MANY = {"teams": {f"t{number}": {"match": {"job": f"{letter}*"}} for number, letter in enumerate("abcdefghklow")}}


@pytest.mark.parametrize(
    "keys",
    [TEAMS, TEAMS | {"recording_rules": True}, MANY, {"nomad": {"prometheus": {"cluster_label": "site"}}}],
    ids=["overrides", "recorded", "many teams", "named clusters"],
)
@pytest.mark.matrix
def test_teams_overrides_and_two_clusters(compare, keys):
    def with_teams(scrape):
        blue = ("failing", "waiting")
        return [
            (got | {"team": "blue"} if "alloc_id" in got and got["exported_job"] in blue else got, value)
            for got, value in scrape
        ]

    scrapes = [with_teams(scrape) for scrape in SICK.scrapes(60, 20)]
    if "nomad" in keys:
        scrapes = [labelled(one, site="east") + labelled(one, site="west") * (n < 4) for n, one in enumerate(scrapes)]
    answer = compare(OFF | {"nomad": {}, "scrape_interval": "60s"} | keys, scraped(scrapes, 60), 60, 1200)
    assert {row["team"] for row in answer["firings"]} >= {*keys.get("teams", ())} & {*TEAMS["teams"], "t7"}
    assert len(answer["firings"]) > 5


@pytest.mark.matrix
def test_two_sources_of_one_pack(compare):
    starving = [incident for incident in INCIDENTS if incident.alert == "YarnQueueStarved" and not incident.kind]
    labs = {lab.exporter: lab for incident in starving if PROMETHEUS in (lab := incident.happens).sources}
    scrape = [series for name, lab in labs.items() for series in labelled(lab.scrape(0), site=name)]
    sources = [{"exporter": name, "selector": f'site="{name}"'} for name in labs]
    keys = OFF | {"yarn": {"prometheus": {"cluster_label": "site", "sources": sources}}, "scrape_interval": "60s"}
    answer = compare(keys, scraped([scrape] * 21, 60), 60, 1200)
    assert {row["labels"]["site"] for row in answer["firings"]} >= {"rest", "builtin"}


@pytest.mark.matrix
def test_a_node_that_changes_its_pool_has_not_vanished_with_two_sources(compare, monkeypatch):
    monkeypatch.setattr(screening, "_NAMES_IN_A_QUERY", 1)  # so that each pool is replayed in a query of its own

    def node(name, pool):
        labels = {"__name__": "nomad_client_allocations_running", "instance": name, "host": name, "node_id": name}
        return labels | {"node_pool": pool, "node_scheduling_eligibility": "eligible", "site": "east"}, 3

    before = [node("stays", "web"), node("moves", "web"), node("dies", "web")]
    after = [node("stays", "web"), node("moves", "batch")]
    sources = [{"selector": f'site="{site}"'} for site in ("east", "west")]
    keys = OFF | {"nomad": {"prometheus": {"sources": sources}}, "scrape_interval": "60s"}
    answer = compare(keys, scraped([before] * 5 + [after] * 26, 60), 60, 1800)
    vanished = [row["subject"] for row in answer["firings"] if row["alert"] == "NomadNodeVanished"]
    assert vanished == ["pool web, node dies"]


# The simulated exporter has only the queues' amounts, which no built-in alert can judge alone.
BORROWING = {"signal": "yarn.queue.memory.of_guarantee", "thresholds": {"critical": 25, "warning": 12}}


@pytest.mark.parametrize("pack", ["nomad", "yarn"])
@pytest.mark.parametrize("seed", seeds("0"))
@pytest.mark.matrix
def test_the_simulated_fleet(compare, seed, pack):
    """promtool takes only evenly spaced times, so each sample is moved to the next multiple of 5 s."""
    fleet, points = Fleet(seed), defaultdict(dict)
    for series, target, samples in [*fleet.samples, *summaries.samples(fleet)]:
        key = tuple(sorted((series.labels | target | {"__name__": series.name}).items()))
        points[key] |= {5 * np.ceil(time / 5): value for time, value in samples.tolist()}
    series = {key: np.array(sorted(of_series.items())) for key, of_series in points.items()}
    keys = (
        OFF
        | fleet.config(pack)
        | {"scrape_interval": "60s", "alerts": {"Borrowing": BORROWING} if pack == "yarn" else {}}
    )
    answer = compare(keys, series, 5, fleet.length // 60 * 60)
    assert len(answer["firings"]) > 5
