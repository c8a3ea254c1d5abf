import json
import os
import subprocess
import sys

import pytest

from tests.lint.documents import PERCENT, grafana, panel, rules, write
from tests.support.packs import ONE_CLUSTER

BOARD = grafana(panel(PERCENT, title="CPU"))
ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)
LOCALS_BOMB = "x = local.a40\nlocals { a0 = 1 }\n" + "".join(
    f'locals {{ a{level + 1} = "{"." * 10_000}${{local.a{level}}}${{local.a{level}}}" }}\n' for level in range(40)
)


def paths(outcome):
    return [finding["path"] for finding in json.loads(outcome.out)["findings"]]


def test_a_finding_has_an_id_a_place_a_consequence_and_a_query_to_paste(cli, tmp_path):
    text = write(tmp_path / "board.json", BOARD).read_text()
    outcome = cli("lint", "board.json")
    line = text[: text.index("total_percent")].count("\n") + 1
    one_cluster = str({"nomad": {"prometheus": ONE_CLUSTER}})
    corrected = cli("query", "nomad.cpu.of_reservation", "--where", "job=web", config=one_cluster).out
    assert outcome.code == 1
    assert outcome.out.startswith(f'board.json:{line}: nomad-total-percent: panel "CPU"\n')
    assert "Effect:  It is a percentage of one core" in outcome.out
    assert f"Use:     {corrected}" in outcome.out
    assert outcome.out.endswith("1 finding. Checked 1 query in 1 file.\n")


@pytest.mark.parametrize("form", ["text", "github"])
def test_a_title_cannot_start_a_line_of_its_own(form, cli, tmp_path):
    write(tmp_path / "a,b.json", grafana(panel(PERCENT, title="50%\n::notice::\x1b[2J\ud800")))
    out = cli("lint", "--format", form).out
    assert "\n::notice" not in out and "\x1b" not in out
    assert form == "text" or out.startswith('::error file=a%2Cb.json,line=15,title=nomad-total-percent::panel "50%25 ')


def test_a_folder_is_searched_for_our_business_only(cli, tmp_path):
    for name in ("deep/er/board.json", ".git/board.json", "vendor/board.json", "node_modules/a/board.json"):
        write(tmp_path / name, BOARD)
    write(tmp_path / "postgres.json", grafana(panel("sum(pg_up")))
    write(tmp_path / "broken.json", "{")
    write(tmp_path / "compose.yaml", "image: nomad\n\t: [")
    (tmp_path / "picture.json").write_bytes(bytes(range(256)))
    (tmp_path / "loop").symlink_to(tmp_path)
    outcome = cli("lint", "--format", "json")
    assert (outcome.code, outcome.err, paths(outcome)) == (1, "", ["deep/er/board.json"])


def test_a_file_that_is_named_is_read_whatever_it_is_about(cli, tmp_path):
    write(tmp_path / "postgres.json", grafana(panel("sum(pg_up")))
    write(tmp_path / "README.md", "expr: not a rule")
    assert paths(cli("lint", "postgres.json", "README.md", ".", "--format", "json")) == ["postgres.json"]


def test_a_long_correction_is_printed_on_request_and_is_always_in_json(cli, tmp_path):
    write(tmp_path / "board.json", grafana(panel('queue_metrics_used_capacity{queue="root.a"}')))
    [finding] = json.loads(cli("lint", "--format", "json").out)["findings"]
    for form in ("text", "github"):
        short = cli("lint", "--format", form).out
        assert len(short) < 1000 < len(finding["corrected_query"]) and "--full" in short
        assert finding["corrected_query"] in cli("lint", "--format", form, "--full").out


def test_a_terminal_that_is_not_utf_8_gets_escapes(tmp_path):
    board = write(tmp_path / "board.json", grafana(panel(PERCENT, title="\N{FIRE}")))
    command = [sys.executable, "-m", "allocgauge", "lint", board]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, b"") and rb'panel "\U0001f525"' in done.stdout


def test_a_fault_in_a_check_loses_only_that_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("allocgauge.lint.readers.rules.prometheus_rule", lambda rule: 1 / 0)
    write(tmp_path / "a.yaml", rules(PERCENT))
    write(tmp_path / "b.json", BOARD)
    outcome = cli("lint", "--format", "json")
    assert (outcome.code, paths(outcome)) == (2, ["b.json"])
    assert outcome.err.startswith("a.yaml: a fault in allocgauge")


def test_a_broken_document_does_not_hide_the_next_in_its_file(cli, tmp_path):
    write(tmp_path / "map.yaml", {"data": {"a.json": '{"panels": [', "b.json": json.dumps(BOARD)}})
    outcome = cli("lint", "--format", "json")
    assert (outcome.code, paths(outcome)) == (2, ["map.yaml"])


@pytest.mark.parametrize(
    ("arguments", "config", "left"),
    [
        (["--waive", "nomad-total-percent"], "", []),
        (["--waive", "nomad-mixed-units"], "", ["new/a.json", "old/a.json"]),
        (["--waive", "nomad-total-percent:./old/"], "", ["new/a.json"]),
        ([], "lint: {waive: nomad-total-percent}", []),
        ([], "lint:\n  waive:\n  - nomad-total-percent:old/*.json", ["new/a.json"]),
        (["--exclude", "new"], "", ["old/a.json"]),
        ([], "lint: {exclude: ['*.json']}", []),
    ],
)
def test_waivers_and_exclusions(arguments, config, left, cli, tmp_path):
    for folder in ("new", "old"):
        write(tmp_path / folder / "a.json", BOARD)
    outcome = cli("lint", *arguments, "--format", "json", config=config)
    assert (paths(outcome), outcome.code) == (left, 1 if left else 0)


def test_a_misspelt_waiver_is_refused(cli):
    by_flag = cli("lint", "--waive", "nomad-total-precent")
    in_config = cli("lint", config="lint:\n  waive:\n  - missing-unit\n  - nomad-total-precent")
    assert by_flag.code == in_config.code == 2
    assert "did you mean 'nomad-total-percent'?" in by_flag.err
    assert in_config.err.startswith("allocgauge.yaml:4: lint.waive[1]: ")


BAD_FILES = {
    "cut.json": (lambda: '{\n"panels": [\n', "cut.json:3: broken JSON"),
    "empty.json": (lambda: "", "empty.json:1: broken JSON"),
    "tab.yaml": (lambda: "groups:\n\t- a", "tab.yaml:2: broken YAML"),
    "open.nomad": (lambda: 'job "a" {\n group = = 1', "open.nomad:2: broken HCL"),
    "inner.yaml": (lambda: 'data:\n  a.json: |\n    {"panels": [\n    oops]}', "inner.yaml:4: broken JSON"),
    "huge.json": (lambda: " " * 50_000_000, "huge.json: larger than the limit of 5 MB"),
    "deep.json": (lambda: "[" * 200_000, "deep.json: nested too deeply"),
    "deep.yaml": (lambda: "[" * 200 + "]" * 200, "deep.yaml:1: nested deeper than the limit"),
    "deep.hcl": (lambda: f"a = {'[' * 2000}{']' * 2000}", "deep.hcl: nested too deeply"),
    "bomb.tf": (lambda: LOCALS_BOMB, "bomb.tf:1: more than the limit of"),
    "bomb.yaml": (lambda: ALIAS_BOMB, "with aliases expanded"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_an_unreadable_file_is_named_and_the_rest_are_checked(name, cli, tmp_path):
    content, message = BAD_FILES[name]
    outcome = cli("lint", write(tmp_path / name, content()).name, write(tmp_path / "board.json", BOARD))
    assert outcome.code == 2
    assert message in outcome.err and outcome.err.count("\n") == 1
    assert outcome.out.endswith("1 finding. Checked 1 query in 1 file. 1 file could not be read.\n")


def test_a_missing_path_is_an_error(cli):
    assert cli("lint", "absent") == (2, "", "absent: no such file or folder\n")


@pytest.mark.parametrize("query", ["(" * 50_000 + "up" + ")" * 50_000, "up+" * 300 + "up", "-" * 1900 + "up"], ids=len)
def test_a_query_too_deep_to_check_is_listed(query, cli, tmp_path):
    outcome = cli("lint", write(tmp_path / "rules.yaml", rules(query)))
    assert outcome.code == 0 and "past lint's limit of 200" in outcome.out
