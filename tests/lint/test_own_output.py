"""What `generate` writes is clean, and a patch that spoils it is caught."""

import json
from typing import get_args

import pytest

from allocgauge.config.delivery import Form

CONFIGS = {
    "every form": f"delivery: {{forms: {list(get_args(Form))}}}",
    "jmx, honor_labels": """
name: prod
nomad: {prometheus: {job_label: job, cluster_label: dc, replica_label: replica, selector: 'env="prod"'}}
yarn: {prometheus: {exporter: jmx, cluster_label: dc, replica_label: replica}, datadog: {source: openmetrics}}
autoscale:
  - {job: "web ${x}", group: front, cluster: a, cpu: 80, memory: 70, max: 4}
  - {pool: batch, cluster: a, plugin: {name: aws-asg}, cpu: 70, max: 9}
""",
    "jmx-lowercase, recorded": "recording_rules: true\nyarn: {prometheus: {exporter: jmx-lowercase}}",
}


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.matrix_except("jmx-lowercase, recorded")
def test_generated_files_are_clean(name, cli, tmp_path):
    assert cli("generate", config=CONFIGS[name]).code == 0
    outcome = cli("lint", "--format", "json")
    report = json.loads(outcome.out)
    assert [
        (finding["path"], finding["place"], finding["id"], finding["detail"]) for finding in report["findings"]
    ] == []
    assert (outcome.code, outcome.err, report["waived"], report["unchecked"], report["notices"]) == (0, "", 0, [], [])
    readable = [path for path in tmp_path.glob("*/*/*") if path.suffix in (".json", ".promql", ".hcl", ".txt")]
    assert report["files"] >= len(readable) > 20


def test_a_careless_patch_is_caught(cli, tmp_path):
    cli("generate", config="{name: prod, yarn: {enabled: false}}")
    path = tmp_path / "dashboards/grafana/nomad-job.json"
    board = json.loads(path.read_text())
    mine = {"id": board["panels"][0]["id"], "title": "Mine", "targets": [{"expr": "up"}], "datasource": {"uid": "abc"}}
    path.write_text(json.dumps(board | {"panels": [*board["panels"], mine]}))
    found = {finding["id"] for finding in json.loads(cli("lint", path, "--format", "json").out)["findings"]}
    assert found == {"duplicate-id", "fixed-datasource", "unfiltered-panel", "missing-unit", "missing-description"}
