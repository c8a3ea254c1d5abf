"""A query is found whatever holds it, and a file that cannot be read is listed."""

import json

import pytest

from allocgauge.lint.engine import lint
from tests.lint.documents import PERCENT, grafana, jobspec, panel, rules, write
from tests.support.packs import DEFAULTS
from tests.support.processes import FIXTURES

KINDS = FIXTURES / "lint/kinds"
BOARD = json.dumps(grafana(panel(PERCENT)))
RULES = f"groups:\n  - name: mine\n    rules:\n      - alert: Busy\n        expr: {PERCENT}\n"


def found_in(path):
    report = lint([path], DEFAULTS)
    assert (report.errors, report.unchecked, report.queries) == ([], [], len(report.findings))
    return [(finding.check.id, finding.line) for finding in report.findings]


@pytest.mark.parametrize(
    ("name", "check", "line"),
    [
        ("pool-counts-ineligible.hcl", "nomad-ineligible-nodes", 6),
        ("app-counters.json", "yarn-double-counting", 17),
        ("board-in-variable.hcl", "nomad-cache-as-use", 3),
        ("other-extension", "nomad-expiring-counter", 11),
        ("other-extension/nomad.job", "nomad-expiring-counter", 11),
        ("cr-line-ends.nomad", "nomad-total-percent", 11),
    ],
)
def test_each_sample_has_its_finding(name, check, line):
    assert found_in(KINDS / name) == [(check, line)]


HOLDERS = {
    "local.tf": (f"locals {{\n  rules = <<EOT\n{RULES}EOT\n}}\n", 7),
    "object.tf": (f"locals {{\n  board = jsonencode({BOARD})\n}}\n", 2),
    "chain.tf": (f"locals {{\n  a = {json.dumps(BOARD)}\n  b = local.a\n}}\n", 2),
    "used.tf": (f'variable "a" {{\n  default = {json.dumps(BOARD)}\n}}\nresource "b" "c" {{\n  d = var.a\n}}\n', 2),
    "function.tf": (f'locals {{\n  a = {json.dumps(BOARD)}\n}}\nresource "b" "c" {{\n  d = gzip(local.a)\n}}\n', 2),
    "query.hcl": (f'variable "cpu_query" {{\n  default = {json.dumps(PERCENT)}\n}}\n', 2),
    "pack.vars": (f"rules = <<EOT\n{RULES}EOT\n", 6),
    "Jobfile": (jobspec("avg_cpu"), 8),
    "web.nomad.prod": (jobspec(PERCENT), 8),
    "alerts.conf": (RULES, 5),
    "board.dashboard": (BOARD, 1),
}


@pytest.mark.parametrize("name", HOLDERS)
@pytest.mark.matrix_except("used.tf", "chain.tf", "Jobfile")
def test_a_query_is_found_once_in_any_holder_and_with_any_line_ends(name, tmp_path):
    text, line = HOLDERS[name]
    for mark, end in (("", "\n"), ("\ufeff", "\r\n"), ("", "\r")):
        (tmp_path / name).write_text(mark + text, encoding="utf-8", newline=end)
        assert found_in(tmp_path) == found_in(tmp_path / name) == [("nomad-total-percent", line)]


OF_OTHER_TOOLS = {
    "zabbix.xml": b'<key>jmx["Hadoop:service=ResourceManager,name=QueueMetrics,q0=root",AllocatedMB]</key>',
    "detector.flow": b"detect(when(data('nomad.client.allocs.cpu.total_percent') > 80))",
    "tile.json": b'{"tiles": [{"metric": "nomad.client.allocs.memory.usage"}]}',
    "search.yaml": b"query: SELECT AllocatedVCores FROM yarn",
    "check.sh": b"curl $rm/jmx?qry=Hadoop:* | jq .beans[].AppsPending",
    "broken.yaml": b"yarn: [AllocatedMB",
    "latin-1.job": jobspec(PERCENT).replace("shop", "caf\xe9").encode("latin-1"),
}


@pytest.mark.parametrize("name", OF_OTHER_TOOLS)
def test_a_file_that_names_our_metrics_and_cannot_be_read_is_listed(name, tmp_path):
    (tmp_path / name).write_bytes(OF_OTHER_TOOLS[name])
    report = lint([tmp_path], DEFAULTS)
    assert ([omission.path.name for omission in report.unchecked], report.errors, report.findings) == ([name], [], [])


@pytest.mark.parametrize("form", ["text", "json", "github"])
def test_every_format_lists_another_tools_file(form, cli):
    outcome = cli("lint", KINDS / "other-tool", "--format", form)
    assert outcome.code == 0 and "widgets.json" in outcome.out and "AllocatedMB" in outcome.out


def test_manuals_programs_and_settings_in_a_folder_are_not_listed(tmp_path):
    write(tmp_path / "README.md", RULES)
    write(tmp_path / "page.prom", 'nomad_client_allocs_memory_rss{task="a"} 1')
    write(tmp_path / "nomad", "\0\0\0\0nomad.client.allocs.memory.rss")
    write(tmp_path / "defaults.yml", "nomad_client_enabled: true\nyarn.nodemanager.resource.memory-mb: 8192")
    assert found_in(tmp_path) == []


@pytest.mark.parametrize(
    ("form", "shown"), [("text", ": notice: "), ("json", '"notices": [\n'), ("github", "::notice ")]
)
def test_the_plain_ratio_gets_a_notice_that_does_not_fail_the_run(form, shown, cli, tmp_path):
    write(tmp_path / "rules.yaml", rules("nomad_client_allocs_cpu_total_ticks / nomad_client_allocs_cpu_allocated"))
    outcome = cli("lint", "--format", form)
    assert outcome.code == 0 and shown in outcome.out and "109.4 for 22.5" in outcome.out
    assert "109.4" not in cli("lint", "--format", form, "--waive", "nomad-stopped-tasks").out


def test_a_long_or_is_past_a_stated_limit_and_is_no_syntax_error(tmp_path):
    query = " or ".join(f'nomad_client_allocs_memory_rss{{task="{number}"}}' for number in range(1000))
    report = lint([write(tmp_path / "rules.yaml", rules(query))], DEFAULTS)
    assert (report.findings, report.errors) == ([], [])
    assert ["limit of 200 chained or nested operators" in omission.reason for omission in report.unchecked] == [True]
