"""Packs from outside the package, found through their entry point by the real command."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
import yaml

from allocgauge.plugins import GROUP
from tests.support.datadog.yarn import capture
from tests.support.processes import ROOT
from tests.support.scrapes import scrape
from tests.support.yarn_exporter import FakeResourceManager

EXAMPLE = ROOT / "examples/slurm"
ENTRY_POINTS = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"][GROUP]
ALONE = "nomad: {enabled: false}\nyarn: {enabled: false}\n"
# Made up, in the exporter's format. Half of gpu is drained, and the rest of it is full.
PAGE = """\
slurm_partition_cpus_total{partition="gpu"} 64
slurm_partition_cpus_other{partition="gpu"} 32
slurm_partition_cpus_allocated{partition="gpu"} 32
slurm_partition_cpus_total{partition="batch"} 200
slurm_partition_cpus_allocated{partition="batch"} 50
slurm_partition_cpus_total{partition="debug"} 8
"""
RIGHT = {"gpu": 100, "batch": 25, "debug": 0}
NAIVE = "100 * slurm_partition_cpus_allocated / slurm_partition_cpus_total"
# The example, after its author has called partitions queues, as YARN does, and has added an exporter.
RIVAL = (
    (EXAMPLE / "allocgauge_slurm.py").read_text().replace("partition", "queue")
    + """
from dataclasses import replace
from prometheus_client.core import GaugeMetricFamily
from allocgauge.model.exporter import PackExporter, Scraped

def scrape(endpoints, deadline):
    return Scraped([GaugeMetricFamily("slurm_controllers", "How many were named.", len(endpoints))])

SLURM = replace(SLURM, exporter=PackExporter(server="Slurmrestd", about="Slurm's REST API.", load=lambda: scrape))
CLASHING = replace(SLURM, exporter=replace(SLURM.exporter, server="ResourceManager"))
"""
)


@pytest.fixture
def run(tmp_path):
    """Runs a command where these entry points are registered, as pip would register them."""

    def command(*arguments, config="", entry_points=ENTRY_POINTS):
        record = tmp_path / "site/example-1.0.dist-info"
        record.mkdir(parents=True, exist_ok=True)
        (record / "METADATA").write_text("Name: example\nVersion: 1.0\n")
        lines = [f"[{GROUP}]", *(f"{name} = {value}" for name, value in entry_points.items())]
        (record / "entry_points.txt").write_text("\n".join(lines))
        (record.parent / "rival.py").write_text(RIVAL)
        (tmp_path / "allocgauge.yaml").write_text(config)
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, (record.parent, EXAMPLE, ROOT / "generator")))
        }
        line = [sys.executable, "-m", "allocgauge", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return command


@pytest.fixture
def replay(prometheus):
    return prometheus.replay([scrape(PAGE, job="slurm", instance="head")] * 3)


def by_partition(replay, query):
    return {labels["partition"]: value for labels, value in replay.query(query)}


def test_generate_gives_it_boards_alerts_and_teams_beside_the_other_packs(run, replay, tmp_path):
    done = run("generate", config="teams:\n  research: {match: {partition: gpu}}\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "monitors/prometheus/nomad-alerts.yaml").exists()

    [board] = (json.loads(path.read_text()) for path in tmp_path.glob("dashboards/*/slurm-*.json"))
    [chart] = (panel for panel in board["panels"] if panel["title"] == "Over time (top 20)")
    assert "slurm_partition_cpus_other" in chart["targets"][0]["expr"]

    [group] = yaml.safe_load((tmp_path / "monitors/prometheus/slurm-alerts.yaml").read_text())["groups"]
    firing = {rule["labels"].get("team"): by_partition(replay, rule["expr"]) for rule in group["rules"]}
    assert firing == {None: {}, "research": {"gpu": 100}}


def test_lint_finds_its_mistake_and_corrects_it(run, replay, tmp_path):
    rules = {"groups": [{"name": "hpc", "rules": [{"alert": "Full", "expr": NAIVE}]}]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    done = run("lint", "rules.yaml", "--format", "json")
    [finding] = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["id"]) == (1, "slurm-counts-drained-nodes")
    assert by_partition(replay, finding["corrected_query"]) == RIGHT
    assert by_partition(replay, NAIVE) == {"gpu": 50, "batch": 25}


@pytest.mark.matrix
def test_doctor_says_whether_its_telemetry_is_whole(run, prometheus, replay):
    healthy = run("doctor", "--prometheus", prometheus.url, "--at", replay.end, config=ALONE)
    assert healthy.returncode == 0, healthy.stdout + healthy.stderr
    assert "Slurm" in healthy.stdout

    lacking = prometheus.replay([scrape(PAGE.replace("_total", "_all"), job="slurm", instance="head")] * 3)
    broken = run("doctor", "--prometheus", prometheus.url, "--at", lacking.end, config=ALONE)
    assert broken.returncode == 1
    assert "Run prometheus-slurm-exporter" in broken.stdout


@pytest.mark.matrix
def test_init_and_report_find_it(run, prometheus, replay, tmp_path):
    at = ("--prometheus", prometheus.url, "--at", replay.end)
    assert run("init", *at, "-c", "found.yaml").returncode == 0
    found = yaml.safe_load((tmp_path / "found.yaml").read_text())
    assert (found["nomad"], found.get("slurm", {}).get("enabled", True)) == ({"enabled": False}, True)
    [gpu] = (line for line in run("report", *at, "-c", "found.yaml").stdout.splitlines() if "gpu" in line)
    assert gpu.endswith("32 of 32 = 100%; of all CPUs, it is 50%")


def teams_of(rule_file):
    [group] = yaml.safe_load(rule_file.read_text())["groups"]
    return {rule["labels"].get("team") for rule in group["rules"] if "alert" in rule} - {None}


def test_a_team_that_owns_a_yarn_queue_does_not_get_another_packs_queue(run, tmp_path):
    config = """
backends: {datadog: false}
nomad: {enabled: false}
yarn: {prometheus: {exporter: rest}}
teams: {data: {match: {queue: root.etl}}, research: {match: {slurm_queue: gpu}}}
"""
    done = run("generate", config=config, entry_points={"slurm": "rival:SLURM"})
    assert (done.returncode, done.stderr) == (0, "")
    assert teams_of(tmp_path / "monitors/prometheus/yarn-alerts.yaml") == {"data"}
    assert teams_of(tmp_path / "monitors/prometheus/slurm-alerts.yaml") == {"research"}


def test_doctor_does_not_look_for_its_teams_partitions_in_yarn(run, prometheus):
    replay = prometheus.replay([scrape(PAGE, job="slurm", instance="head")] * 3)
    config = "nomad: {enabled: false}\nteams: {research: {match: {partition: gpu}}}"
    done = run("doctor", "--prometheus", prometheus.url, "--at", replay.end, config=config)
    assert "1 of 1 match live series" in done.stdout
    assert "matches no series" not in done.stdout


@pytest.mark.matrix
def test_each_packs_exporter_has_an_option_of_its_own(run):
    def export(*options):
        return run("export", "--once", *options, entry_points={"slurm": "rival:SLURM"})

    with FakeResourceManager(capture("over-guarantee").files) as manager:
        of_yarn, of_slurm = export("--resourcemanager", manager.url), export("--slurmrestd", manager.url)
        of_both = export("--resourcemanager", manager.url, "--slurmrestd", manager.url)
    assert "yarn_exporter_up 1.0" in of_yarn.stdout and "slurm" not in of_yarn.stdout
    assert "slurm_controllers 1.0" in of_slurm.stdout and "yarn" not in of_slurm.stdout
    assert (of_both.returncode, of_both.stdout) == (2, "")
    assert "--slurmrestd URL or --resourcemanager URL" in of_both.stderr


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("no_such_module:PACK", "the pack no_such_module:PACK cannot be loaded: ModuleNotFoundError"),
        ("allocgauge_slurm:BOARD", "is no Pack"),
        ("allocgauge.packs.nomad.pack:NOMAD", "which is taken"),
        ("rival:CLASHING", "exporter for 'resourcemanager', which is taken"),
    ],
)
@pytest.mark.matrix_except("no_such_module*")
def test_a_broken_pack_is_named(run, value, words):
    done = run("generate", entry_points={"broken": value})
    assert done.returncode == 2
    assert words in done.stderr
    assert "Traceback" not in done.stderr
