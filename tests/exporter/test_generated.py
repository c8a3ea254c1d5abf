"""What `generate` writes for the exporter, run as it is written."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

from allocgauge.documents import Kind
from tests.support.datadog.pack import widgets
from tests.support.packs import configured, documents, promql
from tests.support.processes import free_port, wait_for
from tests.support.prometheus import serve
from tests.support.yarn_exporter import exporting

BOTH = "nomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}, datadog: {source: rest}}"


@pytest.mark.matrix
def test_the_unit_and_the_scrape_job_give_a_figure(cli, manager, tmp_path):
    prometheus = {"exporter": "rest", "selector": 'job="rm",env="a \\"b\\""', "cluster_label": "site"}
    yarn = {"prometheus": prometheus, "export": {"resourcemanagers": manager.url, "listen": f"127.0.0.1:{free_port()}"}}
    assert cli("generate", config=json.dumps({"nomad": {"enabled": False}, "yarn": yarn})).code == 0
    unit = Path("collectors/yarn/allocgauge-export.service").read_text()
    [command] = (shlex.split(line) for line in unit.splitlines() if line.startswith("ExecStart="))
    scraping = yaml.safe_load(Path("collectors/yarn/scrape.yaml").read_text()) | {"global": {"scrape_interval": "1s"}}
    query = promql("yarn.queue.vcores.of_guarantee", configured(yarn=yarn), ["cluster"], queue="root.a")
    with exporting(tmp_path, *command[3:]), serve(tmp_path / "prometheus", scraping) as server:
        assert wait_for("a figure", lambda: server.query(query)) == [({"site": "yarn"}, pytest.approx(220))]


@pytest.mark.parametrize("url", ["http://rm1:8088 --listen 0.0.0.0:1", "http://rm1/%h", "http://sre:s3cret@rm1"])
def test_nothing_but_a_plain_url_reaches_the_unit(cli, url):
    outcome = cli("generate", config=json.dumps({"yarn": {"export": {"resourcemanagers": [url]}}}))
    assert outcome.code == 2
    assert "yarn.export.resourcemanagers" in outcome.err and "s3cret" not in outcome.err


def test_the_output_holds_nothing_that_the_source_lacks_and_lints_clean(cli):
    assert cli("generate", config=BOTH).code == 0
    texts = "".join(path.read_text() for folder in ("dashboards", "monitors") for path in Path(folder).rglob("*.*"))
    assert not [word for word in ("vector(0) < 0", "$application", "queue_metrics_") if word in texts]
    monitors = Path("monitors").rglob("*.*")
    assert {path.stem.partition("-")[0] for path in monitors if "approximate" in path.read_text()} == {"YarnNodesLost"}
    assert cli("lint", "dashboards", "monitors", "queries").code == 0
    refused = cli("query", "yarn.container.cpu.peak")
    assert (refused.code, refused.out) == (2, "")
    assert "no readings of containers" in refused.err


def test_datadogs_figures_have_no_switches():
    [board] = documents(Kind.DATADOG_DASHBOARD, configured(**yaml.safe_load(BOTH))).values()
    # Only a filter by another series needs one, and a look back for lost nodes or preempted work.
    switched = {title for (_, _, title), widget in widgets(board.body).items() if "clamp_" in str(widget)}
    looking_back = {"Nodes lost lately", "Nodes", "Preempted in the last hour (top 20)"}
    assert switched == {"Queues with work waiting: Of guarantee", *looking_back}
