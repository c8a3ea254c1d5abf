"""Advice on histories that mislead, against what each task goes on to need. ALLOCGAUGE_SEEDS picks other ones."""

import json
import subprocess
import sys

import pytest

from tests.support.prometheus import serve
from tests.support.simulation import seeds
from tests.support.simulation.harmful_tasks import LENGTH, HarmfulTasks
from tests.support.simulation.scraping import store

pytestmark = pytest.mark.matrix


@pytest.fixture(scope="module", params=seeds("0"), ids="seed{}".format)
def fleet(request):
    return HarmfulTasks(request.param)


@pytest.fixture(scope="module")
def found(fleet, tmp_path_factory):
    """What `advise` says with no config."""
    with serve(folder := tmp_path_factory.mktemp("prometheus")) as server:
        store(server, fleet.samples, origin := server.reserve(LENGTH))
        command = "advise", "--prometheus", server.url, "--at", str(origin + LENGTH), "--format", "json"
        return json.loads(subprocess.check_output([sys.executable, "-m", "allocgauge", *command], cwd=folder))


@pytest.fixture
def rows(found):
    return {row["job"]: row for row in found["nomad"]}


def test_no_task_is_cut_below_what_it_will_need_and_none_is_raised(fleet, rows):
    after = {job: row["memory_mib"] or fleet.limits[job] for job, row in rows.items()}
    assert {job for job, needed in fleet.needs.items() if after[job] < needed} == set()
    assert {job for job, limit in fleet.limits.items() if after[job] > limit} == set()
    lowered = {job for job, limit in fleet.limits.items() if after[job] < limit}
    assert lowered == {"oversized", "growing", "monthly", "absurd"}


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ("growing", "It grows by"),
        ("leak", "looks like a leak"),
        ("hidden-leak", "looks like a leak"),
        ("database", "7,600 MiB of page cache"),
        ("monthly", "Before that it peaked at 5,3"),
        ("less-absurd", "far past its limit"),
        ("unmeasured", "0 MHz and 0 bytes"),
        ("podman", "only with page cache counted in"),
        ("filling", "would fill any limit"),
        ("fixed", "lowered from 4,096 MiB, its memory peaked at 440 MiB, 43% of its limit"),
        ("gone", "gone: it last ran 10 days"),
    ],
)
def test_each_is_told_why_and_a_plain_task_is_not(rows, job, words):
    assert words in rows[job]["reason"]
    assert words not in rows["oversized"]["reason"]


def test_the_growth_is_measured(fleet, rows):
    """The day's peak is a tenth above the level that grows."""
    stated = float(rows["growing"]["reason"].split("It grows by ")[1].split()[0])
    assert stated == pytest.approx(1.1 * fleet.growth, rel=0.03)


def test_only_the_leak_that_is_killed_is_at_risk(rows):
    assert {job for job, row in rows.items() if row["at_risk"]} == {"leak"}


def test_what_is_gone_or_unmeasured_is_no_saving(rows, found):
    assert {job for job, row in rows.items() if row["cpu_mhz"] is None} == {"gone", "unmeasured"}
    # Each of the others goes from 1,000 MHz to 250.
    assert f"It frees {750 * (len(rows) - 2):,} MHz" in " ".join(found["notes"])


def test_the_back_test_counts_the_kills(found):
    """The leak is killed under either size. A false reading can be over too."""
    today, advised = found["nomad_backtest"]
    assert 1 <= today["tasks_over_memory"] == advised["tasks_over_memory"] <= 2
    assert advised["tasks_newly_over_memory"] == 0
