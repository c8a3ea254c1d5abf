"""The public API, as the docs show it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import allocgauge
from tests.support.docs import blocks
from tests.support.grafana import interpolate
from tests.support.scrapes import yarn_scrape


def test_the_documented_examples_run_and_their_dashboard_shows_the_right_figure(tmp_path, prometheus):
    (tmp_path / "allocgauge.yaml").write_text("yarn: {prometheus: {exporter: jmx}}")
    for page in "docs/guides/own-board.md", "docs/python.md":
        subprocess.run([sys.executable, "-c", *blocks(page, "python")], cwd=tmp_path, check=True)
    board = json.loads((tmp_path / "queues.json").read_text())
    [panel], [variable] = board["panels"], board["templating"]["list"]
    query = interpolate(panel["targets"][0]["expr"], **{variable["name"]: "root.a"})
    replay = prometheus.replay([yarn_scrape("over-guarantee", "jmx")] * 5)
    assert replay.by(query, "queue") == {"root.a": pytest.approx(100 * 11 / 5)}
    assert "NomadMemoryNearLimit" in (tmp_path / "nomad-alerts.yaml").read_text()


def test_the_documents_are_what_generate_writes(cli):
    cli("generate", "-o", "out", config="yarn: {enabled: false}")
    written = {path.relative_to("out").as_posix(): path.read_text() for path in Path("out").rglob("*.*")}
    del written[".allocgauge-manifest"]
    assert {
        document.path: document.text() for document in allocgauge.build_documents(allocgauge.load_config())
    } == written


def test_errors_raise_and_likely_mistakes_warn():
    with pytest.raises(allocgauge.AllocgaugeError, match="top: expected"):
        allocgauge.parse_config({"top": "many"})
    config = allocgauge.parse_config({"top": 5})
    with pytest.raises(allocgauge.AllocgaugeError, match=r"where\.job: expected"):
        allocgauge.query(config, "nomad.cpu.unused", where={"job": ["a", "b"]})
    with pytest.warns(UserWarning, match="matched literally"):
        allocgauge.query(config, "nomad.cpu.unused", where={"job": "web-*"})
