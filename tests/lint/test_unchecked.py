"""Nothing is skipped in silence, and the files that people write are read."""

import json

import pytest

from allocgauge.lint.engine import lint
from tests.lint.documents import PERCENT, datadog, grafana, jobspec, panel, write
from tests.support.packs import DEFAULTS
from tests.support.processes import FIXTURES

BEYOND_LINT = {
    "board.jsonnet": ("local metric = 'nomad_client_allocs_cpu_total_percent';", "does not run .jsonnet"),
    "board.py": (f"Target(expr='{PERCENT}')", "does not run .py"),
    "variable.nomad": (jobspec("QUERY").replace('"QUERY"', "var.query"), "depends on ${var.query}"),
    "influx.nomad": (jobspec("SELECT mean(value) FROM cpu"), "not PromQL"),
    "logs.json": (grafana(panel('{job="nomad"} |= "error"')), "not PromQL"),
    "graphite.json": (grafana(panel(targets=[{"target": "nomad.client.allocs.*.cpu.total_percent"}])), "not PromQL"),
    "metricsql.json": (grafana(panel(f"{PERCENT} default 0", datasource={"type": "victoriametrics"})), "MetricsQL"),
    "clause.json": (grafana(panel(f"{PERCENT} $above"), variables=["above"]), "without the values of its variables"),
    "check.json": ({"type": "service check", "query": '"yarn.can_connect".over("*")'}, "'service check'"),
    "spans.json": (
        datadog({"definition": {"requests": [{"queries": [{"data_source": "logs", "search": "service:nomad"}]}]}}),
        "not a query of metrics",
    ),
    "chart.yaml": (f"{{{{ .a }}}} {{{{ .b }}}}\nexpr: {PERCENT}\n", "lint what it renders to"),
    "script.yaml": ({"run": f"cat >rules.yml <<EOF\ngroups:\n- expr: {PERCENT}\nEOF\n"}, "broken YAML"),
    "joined.yaml": (f"Data: !Join\n- ''\n- - 'rule: '\n  - {PERCENT}\n", "finds no query there"),
}


@pytest.mark.parametrize("name", BEYOND_LINT)
def test_what_is_beyond_lint_is_listed_with_the_reason(name, tmp_path):
    document, reason = BEYOND_LINT[name]
    write(tmp_path / name, document)
    report = lint([tmp_path], DEFAULTS)
    [notice] = report.unchecked
    assert reason in notice.reason and notice.path.name == name
    assert (report.findings, report.errors, report.queries) == ([], [], 0)


@pytest.mark.parametrize("form", ["text", "json", "github"])
def test_every_format_lists_it(form, cli, tmp_path):
    write(tmp_path / "board.py", BEYOND_LINT["board.py"][0])
    outcome = cli("lint", "--format", form)
    assert outcome.code == 0 and "board.py" in outcome.out and "does not run .py" in outcome.out


@pytest.mark.parametrize("form", ["json", "github"])
def test_a_file_in_utf_16_is_refused_by_name(form, cli, tmp_path):
    (tmp_path / "board.json").write_text(json.dumps(grafana(panel(PERCENT))), encoding="utf-16")
    outcome = cli("lint", "--format", form)
    assert outcome.code == 2 and all("board.json" in text and "as UTF-8" in text for text in outcome[1:])


def test_the_other_branch_of_a_condition_inside_a_query_is_listed(tmp_path):
    query = f"{{{{ if .on }}}}up{{{{ else }}}}{PERCENT}{{{{ end }}}}"
    report = lint([write(tmp_path / "board.json", grafana(panel(query)))], DEFAULTS)
    assert [unchecked.reason for unchecked in report.unchecked] == ['panel "Usage": what follows its `else`']


def test_a_file_that_only_names_metrics_is_not_listed(tmp_path):
    write(tmp_path / "keep.yaml", "regex: (nomad_client_uptime|nomad_client_allocs_.*)\n# sum(nomad_client_uptime)")
    write(tmp_path / "job.nomad", 'job "nomad-ui" {\n service {\n check { type = "tcp" }\n }\n}')
    report = lint([tmp_path], DEFAULTS)
    assert (report.unchecked, report.errors) == ([], [])


SAMPLES = sorted(
    path for folder in ("crash", "silent-skip", "valid-but-refused") for path in (FIXTURES / "lint" / folder).iterdir()
)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_each_sample_is_read(path):
    report = lint([path], DEFAULTS)
    expected = set() if path.name.startswith("ok-") else {"nomad-total-percent"}
    assert {finding.check.id for finding in report.findings} - {"nomad-merged-namespaces"} == expected
    assert (report.errors, report.unchecked, report.queries) == ([], [], 1)


def test_each_panel_of_the_sample_boards_has_its_finding():
    boards = [FIXTURES / "lint" / folder for folder in ("misses", "nested-queues")]
    assert [finding.check.id for finding in lint(boards, DEFAULTS).findings] == [
        *("nomad-cache-as-use", "yarn-wrong-unit", "nomad-wrong-unit", "nomad-running-total"),
        *("yarn-pending-as-capacity", "yarn-available-as-headroom", "nomad-mixed-units", "yarn-clamped-negative"),
        *["yarn-drifting-totals"] * 2,
        *["yarn-double-counting"] * 2,
    ]
