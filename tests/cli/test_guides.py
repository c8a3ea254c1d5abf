"""Follows each guide in an empty folder: saves its configs, runs its commands, and looks for the output that it shows.

In that output, `...` stands for any text. The clock is the one thing that differs: a command gets `--at`.
"""

import csv
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from allocgauge.packs.yarn.facts import Limit
from tests.support.datadog.yarn import capture, stock
from tests.support.docs import commands, examples
from tests.support.fake_datadog import FakeDatadog
from tests.support.fake_grafana import TOKEN, FakeGrafana
from tests.support.grafana import interpolate
from tests.support.history import DAY, HOUR, Node, Run, daily, into_prometheus
from tests.support.processes import FIXTURES, ROOT, tool
from tests.support.prometheus import serve
from tests.support.scrapes import nomad_scrape, scrape, yarn_scrape
from tests.support.yarn_exporter import FakeResourceManager
from tests.support.yarn_recordings import REPLIES, load
from tests.support.yarn_rest import Figure

OF_GUARANTEE = "yarn.queue.vcores.of_guarantee"
LEDGER = """job "ledger" {
  group "main" {
    task "app" {
      resources {
        cpu    = %d
        memory = %d
      }
    }
  }
}
"""


def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def save(text):
    """A block that starts with a file's name is that file. Any other adds to the config."""
    if named := re.match(r"(?:#|//) (\S+\.\w+)\n", text):
        Path(named[1]).write_text(text)
        if named[1] == "prometheus.yml":
            subprocess.run([tool("promtool"), "check", "config", named[1]], check=True)
        return
    config = Path("allocgauge.yaml")
    before = yaml.safe_load(config.read_text()) if config.exists() else {}
    config.write_text(yaml.safe_dump(merged(before, yaml.safe_load(text))))


def shows(output, line):
    pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in line.split("..."))
    return re.search(rf"^\s*{pattern}\s*$", output, re.MULTILINE)


@pytest.fixture
def follow(cli, monkeypatch):
    """Gives what each command printed. `instead` is a text of the guide, and what stands for it in this run."""

    def run(command, at):
        program, *arguments = shlex.split(os.path.expandvars(command), comments=True)
        if program == "promtool":
            return subprocess.check_output(command.replace(program, tool(program)), shell=True, text=True)
        if program in ("cat", "cp", "git"):
            return subprocess.check_output([program, *arguments], text=True)
        assert program == "allocgauge"
        if ">" in arguments:
            Path(arguments[-1]).write_text(run(command.partition(">")[0], at))
            return ""
        reads_telemetry = {"--prometheus", "--datadog"} & set(arguments) and arguments[0] not in ("plan", "push")
        outcome = cli(*arguments, *(["--at", at] if reads_telemetry else []))
        assert outcome.code == 0, f"{command}\n{outcome.out}{outcome.err}"
        return outcome.out

    def steps(guide, section=None, at=None, instead=("", ""), **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        printed = []
        for language, block in examples(f"docs/guides/{guide}.md", section):
            if language in ("yaml", "jsonnet"):
                save(block)
            # tests/lab/tools has Alertmanager, and runs the guide's amtool.
            elif language in ("sh", "console") and not block.startswith("$ amtool"):
                for command, shown in commands(block.replace(*instead)):
                    printed.append(run(command, at))
                    assert [line for line in shown if not shows(printed[-1], line)] == [], printed[-1]
        assert printed
        return printed

    return steps


@pytest.fixture
def replayed(prometheus):
    return lambda series: {"at": prometheus.replay([series] * 5).end, "PROMETHEUS_URL": prometheus.url}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Two weeks of September 2020, in a server of their own, since the commands look back for weeks."""
    runs = [
        Run("nightly", cpu=daily(50, 900, 0, 2 * HOUR), memory=daily(100, 950, 0, HOUR), every=300),
        Run("ledger", cpu=400, memory=512, reserves=(1000, 8192), every=300),
        Node("node-a", reserves=(2000, 9192), every=300, tags={"node_pool": "default"}),
        Node("node-b", reserves=(0, 0), every=300, tags={"node_pool": "default"}),
    ]
    with serve(tmp_path_factory.mktemp("history")) as server:
        _, url, _, end, *_ = into_prometheus(server, runs, 14 * DAY)
        yield {"at": end, "PROMETHEUS_URL": url}


def with_task_labels(series, **labels):
    return [(got | labels if "alloc_id" in got else got, value) for got, value in series]


def test_every_guide_is_followed_here():
    followed = set(re.findall(r'follow\(\s*"([\w-]+)"', Path(__file__).read_text()))
    assert followed == {guide.stem for guide in (ROOT / "docs/guides").iterdir()}


def test_nomad(follow, replayed):
    follow("nomad", **replayed(with_task_labels(nomad_scrape("burner"), team="payments")))


def test_plain_hadoop(follow, replayed):
    follow("yarn", "Plain Hadoop", **replayed(yarn_scrape("over-guarantee", cluster="east")))


@pytest.mark.matrix
def test_jmx_exporter_takes_the_same_commands(follow, replayed):
    series = yarn_scrape("over-guarantee", "jmx", cluster="east")
    follow("yarn", "Plain Hadoop", instead=("exporter builtin", "exporter jmx"), **replayed(series))
    assert Path("collectors/yarn/jmx_exporter.yaml").exists()


@pytest.mark.matrix
def test_a_deleted_dataproc_cluster_pages_no_one(follow, replayed):
    alerts = Path("monitors/prometheus/yarn-alerts.yaml")
    follow("yarn", "Plain Hadoop", **replayed(yarn_scrape("over-guarantee", cluster="east")))
    assert "alert: YarnTelemetryMissing" in alerts.read_text(encoding="utf-8")
    follow("yarn", "Dataproc")
    assert "alert: YarnTelemetryMissing" not in alerts.read_text(encoding="utf-8")


def test_emrs_rules_on_plain_hadoop(follow, replayed):
    [moment] = load("yarn", FIXTURES / "collectors")
    _, table = follow("yarn", "EMR", **replayed(moment.scrape("emr")))
    figure = re.search(r"^root\.a +gpu +([\d.]+)%", table, re.MULTILINE)[1]
    assert moment.truth[Figure(OF_GUARANTEE, "root.a", "gpu")].admits(float(figure))


def test_the_release_that_cloudera_builds_on(follow):
    with FakeResourceManager(load("3.1.1-dominant")[-1].files) as manager:
        follow("yarn", "Cloudera", RESOURCEMANAGER_URL=manager.url)


def test_the_exporter(follow, replayed):
    moment = capture("over-guarantee")
    with FakeResourceManager(moment.files) as manager:
        page = scrape(moment.exported, job="yarn-rest", instance="exporter")
        page += scrape(moment.pages("builtin")["nm1"], job="yarn-nodemanagers", instance="localhost:8042")
        follow("yarn-exporter", RESOURCEMANAGER_URL=manager.url, **replayed(page))
    assert_named_files_exist("yarn-exporter", "collectors/")


def test_why(follow):
    with FakeResourceManager(load("mixed-causes", REPLIES)[0].files) as manager:
        _, printed = follow("why", RESOURCEMANAGER_URL=manager.url)
    answer, guide = json.loads(printed), (ROOT / "docs/guides/why.md").read_text(encoding="utf-8")
    names = {*answer, *answer["applications"][0], *answer["queues"][0], *Limit}
    assert [name for name in names if f"`{name}`" not in guide] == []


def test_datadog(follow):
    account = stock("over-guarantee", env="prod")
    for at in range(account.end - 30, account.end + 1, 10):
        account.dogstatsd((FIXTURES / "nomad/burner/dogstatsd.txt").read_text(), at=at, env="prod")

    with FakeDatadog() as datadog:
        datadog.serve_metrics(account)
        *_, report, exact = follow("datadog", at=account.end, **datadog.environment)
    assert "11 of 5 vcores = 220%" in report
    assert account.value(exact.strip()) == pytest.approx(100 * 11 / 5)
    assert any("@slack-platform" in monitor["message"] for monitor in datadog.monitors.values())


def test_deploy(follow):
    with FakeGrafana() as grafana:
        follow("deploy", GRAFANA_URL=grafana.url, GRAFANA_TOKEN=TOKEN)
        assert grafana.writes
    assert_named_files_exist("deploy", "monitors/", "deploy/")


def test_teams(follow, replayed):
    follow("teams", **replayed(with_task_labels(nomad_scrape("burner"), namespace="pay", exported_job="ledgers")))
    assert "search-pager" in Path("monitors/alertmanager/routes.yaml").read_text()


def test_right_size(follow, history):
    Path("jobs").mkdir()
    (job := Path("jobs/ledger.nomad.hcl")).write_text(LEDGER % (1000, 8192))
    *_, cautious = follow("right-size", **history)
    assert job.read_text() == LEDGER % (450, 2176)
    [nightly] = (row for row in csv.DictReader(cautious.splitlines()) if row["job"] == "nightly")
    assert (nightly["memory_mib"], nightly["memory_max_mib"]) == ("112", "1472")  # 950 + 15 √950 is 1,412
    assert "<svg" in Path("advice.html").read_text(encoding="utf-8")


@pytest.mark.matrix
def test_showback(follow, history):
    _, own, rows = follow("showback", **history | {"at": "2020-10-02"})
    assert "share of idle" in own and "nightly" not in Path("payments.html").read_text(encoding="utf-8")
    assert f"ledger,{1000.0 * 14 * 24},{400.0 * 14 * 24}," in rows


@pytest.mark.matrix
def test_replay(follow, history):
    follow("replay", **history)
    assert Path("replay.html").read_text(encoding="utf-8").count('<rect class="warning"') == 2 * 7


def test_own_board(follow, prometheus):
    replay = prometheus.replay([nomad_scrape("burner")])
    _, _, templated, *_ = follow("own-board", at=replay.end, PROMETHEUS_URL=prometheus.url)
    assert replay.value(interpolate(templated, job="burner-exec")) == pytest.approx(299.1, abs=0.05)
    assert "Unused memory" in Path("dashboards/grafana/nomad-job.json").read_text()


def test_autoscale(follow, monkeypatch):
    follow("autoscale")
    monkeypatch.chdir("queries/autoscaler/prometheus")
    assert_named_files_exist("autoscale", "apm", "blocks/group", "policies/")


def assert_named_files_exist(guide, *prefixes):
    named = re.findall(r"`([\w./-]+)`", (ROOT / f"docs/guides/{guide}.md").read_text(encoding="utf-8"))
    files = [name for name in named if name.startswith(prefixes)]
    assert files
    assert [name for name in files if not Path(name).exists()] == []
