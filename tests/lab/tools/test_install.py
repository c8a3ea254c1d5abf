"""Installs allocgauge as a stranger would, and runs the README's commands outside the checkout."""

import os
import re
import shlex
import subprocess
import sys
import time

import pytest

from scripts.demo import recorded_scrape
from tests.support.datadog.yarn import capture
from tests.support.fake_datadog import FakeDatadog
from tests.support.fake_grafana import TOKEN, FakeGrafana
from tests.support.processes import ROOT
from tests.support.prometheus import serve
from tests.support.yarn_exporter import FakeResourceManager

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
README = [line.partition("#")[0].strip() for block in BLOCKS for line in block.splitlines()]
ALSO = [
    "allocgauge --help",
    "allocgauge --version",
    'allocgauge report --prometheus "$PROMETHEUS_URL" --html report.html',
    'allocgauge doctor --prometheus "$PROMETHEUS_URL"',
    'allocgauge advise --prometheus "$PROMETHEUS_URL" --since 1h --html advice.html',
    'allocgauge usage --prometheus "$PROMETHEUS_URL" --since 1h',
    'allocgauge export --resourcemanager "$RESOURCEMANAGER_URL" --once',
    "allocgauge generate && sed -i 's/{datadog: false}/{datadog: true}/' allocgauge.yaml",
    'allocgauge push --grafana "$GRAFANA_URL" --datadog',
    'allocgauge plan --grafana "$GRAFANA_URL" --datadog',
    "allocgauge signals",
    "allocgauge query nomad.cpu.of_reservation --by namespace,job",
    "allocgauge generate -o monitoring && allocgauge lint monitoring",
    "allocgauge generate -o forms -c " + shlex.quote(str(ROOT / ".ci/every-form.yaml")),
]


def run(command, folder, environment=None):
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def test_the_readme_has_no_command_that_ci_leaves_out():
    ci = (ROOT / ".ci/run").read_text().splitlines()
    assert [line for line in README if not line.startswith("allocgauge ") and line not in ci] == ["pip install ."]


@pytest.mark.parametrize(
    "install",
    [
        "pip install .",
        "pip wheel --no-deps --wheel-dir ../wheel . && pip install ../wheel/allocgauge-*.whl",
        'pip install "git+file://$PWD"',
    ],
    ids=["folder", "wheel", "git URL"],
)
def test_every_command_works_from_a_clean_install(tmp_path, install):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = f"{tmp_path}/venv/bin:{environment['PATH']}"
    run(f"{install} && rm -rf ../clone", tmp_path / "clone", environment)

    work = tmp_path / "work"
    work.mkdir()
    with (
        serve(tmp_path / "prometheus") as prometheus,
        FakeGrafana() as grafana,
        FakeDatadog() as datadog,
        FakeResourceManager(capture("over-guarantee").files) as manager,
    ):
        prometheus.replay([recorded_scrape()] * 5, end=int(time.time()))
        environment |= datadog.environment | {"RESOURCEMANAGER_URL": manager.url}
        environment |= {"PROMETHEUS_URL": prometheus.url, "GRAFANA_URL": grafana.url, "GRAFANA_TOKEN": TOKEN}
        printed = {line: run(line, work, environment) for line in [*README, *ALSO] if line.startswith("allocgauge ")}
        assert grafana.writes
        assert datadog.writes

    assert "299.1" in printed['allocgauge report --prometheus "$PROMETHEUS_URL"']
    assert "<svg" in (work / "report.html").read_text(encoding="utf-8")
    completing = {"_ALLOCGAUGE_COMPLETE": "complete_bash", "COMP_WORDS": "allocgauge gen", "COMP_CWORD": "1"}
    assert run("allocgauge", work, environment | completing).split() == ["generate"]


def test_the_example_pack_installs_and_uninstalls(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    run("venv/bin/pip install ./clone ./clone/examples/slurm && rm -rf clone", tmp_path)
    alerts = tmp_path / "out/monitors/prometheus/slurm-alerts.yaml"
    run("venv/bin/allocgauge generate -o out && venv/bin/allocgauge lint out/monitors", tmp_path)
    assert "SlurmPartitionFull" in alerts.read_text()
    run("venv/bin/pip uninstall --yes allocgauge-slurm && venv/bin/allocgauge generate -o out", tmp_path)
    assert not alerts.exists()
