"""Advice, written into job files. tests/lab/nomad/test_job_files.py gives the same samples to a real Nomad."""

import os
import re
import subprocess
import sys

import pytest

from allocgauge.cli import main
from allocgauge.history import files as reading
from allocgauge.packs.nomad.history.jobspecs.table import files_table
from allocgauge.tables.formats import beside_diff
from allocgauge.tables.table import Column, Result, ResultTable, Row
from tests.support.history import DAY, Run, into_prometheus
from tests.support.job_files import BIG, DEFAULT, SAMPLES, SMALL, apply, change, job, run_tool, write

WITH_MAX = BIG | {"memory_max": 9000}
DYNAMIC_SIDECAR = 'service {\nconnect {\nsidecar_service {}\ndynamic "sidecar_task" {}\n}\n}\n'
NO_SERVER = "--prometheus", "http://127.0.0.1:1"


def edited(files, *changes):
    """The sizes that the diff writes, by path, and the reasons of the table's rows."""
    table = files_table({"web.nomad": files} if isinstance(files, str) else files, changes)
    sizes = {
        part.split("\n")[0]: {key: int(size) for key, size in re.findall(r"(?m)^\+ +(\w+) += (\d+)", part)}
        for part in table.diff.split("+++ b/")[1:]
    }
    return sizes.get("web.nomad", {}) if isinstance(files, str) else sizes, " ".join(
        row.record["reason"] or "" for row in table.rows
    )


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()],
    ids=["plain", "BOM, CRLF and no last newline"],
)
def test_the_diff_gives_the_expected_file(tmp_path, name, saved):
    sample = SAMPLES[name]
    write(tmp_path, files := {"web.nomad": saved(sample.before)})
    apply(tmp_path, files_table(files, sample.changes).diff)
    assert (tmp_path / "web.nomad").read_bytes().decode() == saved(sample.after)


@pytest.mark.parametrize("command", [("git", "apply"), ("patch", "-p1")], ids=" ".join)
def test_any_path_is_taken(tmp_path, command):
    paths = ["my jobs/a b.nomad", "служба.nomad", 'a"b\\c\td\n.nomad', "latin-\udce9.nomad"]
    files = {path: job(name=f"job{number}") + "# caf\udce9" for number, path in enumerate(paths)}
    write(tmp_path, files)
    apply(tmp_path, files_table(files, [change(job=f"job{number}") for number in range(4)]).diff, command)
    assert all(b"cpu = 500" in (tmp_path / path).read_bytes() for path in paths)


@pytest.mark.parametrize(
    ("resources", "running", "advised", "written", "words"),
    [
        ("cpu = var.cpu; memory = 8192", BIG, SMALL, {"memory": 640}, "expression: var.cpu. Advised: cpu = 500."),
        ("cores = 2; memory = 8192", BIG, SMALL, {"memory": 640}, "It sets cores"),
        ("cpu = 3000; memory = 8192", BIG, SMALL, {}, "has cpu = 3000, but 4000 runs"),
        ("cpu = 4000", BIG, SMALL, {}, "leaves memory at 300, but 8192 runs"),
        ("cpu = 4000; memory = 8192", WITH_MAX, SMALL, {}, "leaves memory_max at none, but 9000 runs"),
        ("cpu = 4000; memory = 8192", {"memory": 8192}, SMALL, {"memory": 640}, "cpu that runs is not reported"),
        ("cpu = 4000; memory = 8187; secrets = 5", BIG, SMALL, SMALL, ""),
        ("cpu = 4000; memory = 8192; memory_max = 8995; secrets = 5", WITH_MAX, SMALL, SMALL, ""),
        ("cpu = 3995; memory = 8192; secrets = 5", BIG, SMALL, {}, "has cpu = 3995"),
        ("cpu = 4000; memory = 8192; secrets = 700", BIG, SMALL, {"cpu": 500}, "below secrets"),
        ("cpu = 4000; memory = 8187; secrets = var.size", BIG, SMALL, {"cpu": 500}, "secrets is an expression"),
        ("cpu = 4000; memory = 8192; memory_max = 9000", BIG, SMALL, SMALL, ""),
        ("cpu = 4000; memory = 8192; memory_max = 9000", BIG, SMALL | {"memory_max": 900}, {"cpu": 500}, "in force"),
        ("cpu = 4000; memory = 8192; memory_max = 9000", BIG, {"memory": 9500}, {}, "above memory_max"),
        ("cpu = 4000; memory = 8192; memory_max = -1", BIG, SMALL | {"memory_max": 900}, {"cpu": 500}, "-1 is kept"),
        ("cpu = 4000; memory = 8192; memory_max = -1", BIG, {"memory": 9500, "memory_max": 9900}, {"memory": 9500}, ""),
        ("cpu = 4000; memory = 8192; memory_max = var.m", WITH_MAX, {"memory": 640, "memory_max": 9900}, {}, "lowered"),
        ("cpu = 4000; memory = 8192; memory_max = var.m", WITH_MAX, {"memory": 8800}, {"memory": 8800}, ""),
        ("cpu = 4000; memory = 8192; memory_max = var.m", WITH_MAX, {"memory": 9500}, {}, "above memory_max"),
        ("cpu = 4000; memory = 8192; memory_max = var.m", BIG, {"memory": 8800}, {}, "above memory_max"),
        ("cpu = 4000; memory = 8192; memory_max = var.m", BIG, SMALL, SMALL, ""),
        ("cpu = 4000; memory = var.m; memory_max = 9000", WITH_MAX, {"memory": 640, "memory_max": 900}, {}, "above"),
        ("cpu = 4000; memory = var.m; memory_max = 9000", WITH_MAX, {"memory_max": 9900}, {"memory_max": 9900}, ""),
    ],
)
def test_only_what_is_safe_is_written(resources, running, advised, written, words):
    sizes, reasons = edited(job(resources), change(advised, running))
    assert sizes == written
    assert words in reasons


@pytest.mark.parametrize(
    ("text", "names", "words"),
    [
        (job(head='namespace = "shop"'), {"namespace": "shop"}, None),
        (job(head='namespace = "shop"'), {}, "another namespace"),
        (job(head="namespace = var.namespace"), {"namespace": "shop"}, None),
        (job(head='name = "Shop"'), {"job": "Shop"}, None),
        (job(head='name = "Shop"'), {}, "No file that was read has this job"),
        (job(head='name = "Shop"\n  periodic {}'), {}, None),
        (job(head='id = "shop"\n  parameterized {}'), {"job": "shop"}, None),
        (job(head='name = "Pretty: Name, v2"'), {"job": "pretty_name"}, None),
        (job(name="WEB"), {"job": "Web"}, "No file"),
        (job(name="caf\\u00e9"), {"job": "café"}, None),
        (job(head='name = "web-${var.stage}"'), {}, "name is not a plain string"),
        (job(name="[[ .name ]]"), {}, "name is not a plain string"),
        (job(), {"task": "other"}, "in web.nomad, but without this task"),
        (job().replace('"app"', '"{{ task }}"'), {}, "a template or an expression"),
        (job(head='dynamic "group" {}'), {"group": "made"}, "a dynamic block makes it"),
        (job(head='dynamic "group" {}'), {}, None),
        (job().replace("resources {", 'dynamic "resources" {'), {}, "come from a dynamic block"),
        (job().replace("resources {", "resources = {"), {}, "not one block"),
        (job("cpu = 4000; memory = 8192; }; resources {"), {}, "not one block"),
        (job().replace("  task", DYNAMIC_SIDECAR + "task"), {"task": "connect-proxy-web-main"}, "a dynamic block"),
        (job("cpu = 4000; cpu = 4000"), {}, "Line 8: broken HCL: cpu is set twice"),
        (job("cpu = 4000 memory = 8192"), {}, "Line 7: broken HCL: memory needs a line of its own"),
        ('{"Job": {"ID": "web"}}', {}, "It is JSON"),
        ("a {\n" * 2000 + "}\n" * 2000, {}, "nested too deeply"),
        ("datacenter = 1", {}, "It holds no job"),
        ("# allocgauge: ignore\n" + job(), {}, "marked `allocgauge: ignore`"),
        (job("cpu = 4000 // Allocgauge:ignore, it is tuned; memory = 8192"), {}, "marked"),
    ],
    ids=lambda value: "" if isinstance(value, str) and "\n" in value else None,
)
def test_a_task_is_found_or_the_reason_is_given(text, names, words):
    sizes, reasons = edited(text, change(**names))
    assert sizes == ({} if words else SMALL)
    assert words in reasons if words else not reasons


@pytest.mark.parametrize(
    ("other", "written"),
    [
        (change({"cpu": 900, "memory": 64}, cluster="b"), {"cpu": 900, "memory": 640}),
        (change({}, namespace="b"), {}),
        (change({"cpu": 5000}, cluster="b"), {"cpu": 5000}),
        (change({}, {"cpu": 700, "memory": 9000}, cluster="b"), {"cpu": 700}),
        (change({}, {"cpu": 50, "memory": 64, "memory_max": 2000}, cluster="b"), {"cpu": 500, "memory": 2000}),
        (change(SMALL, {"cpu": 700, "memory": 900}, cluster="b", is_asked_about=False), {"cpu": 700, "memory": 900}),
        (change(cluster="b", is_asked_about=False), {}),
    ],
)
def test_a_file_that_serves_two_tasks_suits_both(other, written):
    sizes, reasons = edited(job(), change(cluster="a"), other)
    assert sizes == written
    assert "also serve" in reasons


def test_of_two_files_only_the_one_that_surely_runs_is_edited():
    assert edited({"a.hcl": job(), "b.hcl": job("cpu = 50")}, change()) == ({"a.hcl": SMALL}, "")
    shop = job(head='namespace = "shop"')
    assert edited({"a.hcl": job(), "b.hcl": shop}, change(namespace="shop"))[0] == {"b.hcl": SMALL}
    for rival in job(), job(head='namespace = "default"'), job("cpu = var.a; memory = var.b"), job() + "}":
        sizes, reasons = edited({"a.hcl": job(), "b.hcl": rival}, change())
        assert not sizes
        assert "defined 2 times" in reasons


def test_the_table_says_what_the_diff_does():
    files = {"web.hcl": job(), "api.hcl": job("cpu = 100", name="api"), "broken.nomad": "job {{"}
    files |= {"acl.hcl": 'capabilities = ["read-job"]', "broken-acl.hcl": 'capabilities = ["read-job"'}
    changes = [
        change(allocations=3),
        change({"memory": 400, "memory_max": 800}, DEFAULT, job="api"),
        change(job="gone"),
        change({}, job="right-sized"),
        change(job="theirs", is_asked_about=False),
    ]
    table = files_table(files, changes)
    assert "frees 10,500 MHz and 22,656 MiB, and adds 0 MHz and 100 MiB. Files changed: 2." in table.lead[0]
    assert "0 not edited, 0 partly edited, 2 edited, and 2 with no file" in table.lead[0]
    assert len(files_table(files, changes[:1]).lead) == 1
    assert "shutdown_delay" in files_table({"a": SAMPLES["proxies"].before}, SAMPLES["proxies"].changes).lead[1]
    assert "diff is empty" in files_table(files, [change(cluster="a"), change({}, cluster="b")]).lead[0]
    assert [(row.record["job"], row.record["file"], row.record["outcome"]) for row in table.rows] == [
        (None, "broken.nomad", "unusable"),
        ("api", "api.hcl", "edited"),
        ("web", "web.hcl", "edited"),
        ("gone", None, "no file"),
        ("right-sized", None, "no file"),
    ]


def test_beside_the_diff_are_the_leads_and_the_tasks_that_are_left():
    sizes = ResultTable(
        columns=[Column("sizes")], rows=[Row(cells=[["4000"]])], lead=["Raise headroom."], notes=["How."]
    )
    files = files_table({"web.nomad": job()}, [change(), change(job="gone")])
    text = beside_diff(Result(tables=[sizes, files]))
    assert [words for words in ("Raise headroom.", "gone/main", "web/main", "4000", "How.") if words in text] == [
        "Raise headroom.",
        "gone/main",
    ]


@pytest.fixture(scope="module")
def history(prometheus):
    runs = [Run(name, cpu=400, memory=400, reserves=(4000, 8192), every=300) for name in ("web", "lost-1", "lost-2")]
    return into_prometheus(prometheus, runs, 8 * DAY)


def test_the_command_prints_only_the_diff(cli, answer, history, tmp_path, monkeypatch):
    run_tool(tmp_path, ("git", "init"))
    folder = tmp_path / "below the top"
    write(folder, {"jobs/é/web.nomad.hcl": job(), "jobs/.old/web.nomad": job(), "jobs/web.txt": job()})
    write(folder, {"allocgauge.yaml": "{top: 1, yarn: {enabled: false}}"})
    monkeypatch.chdir(folder)
    (folder / "link").symlink_to("jobs")
    (folder / "jobs/away.nomad").symlink_to(__file__)
    options = "advise", *history, "--files", "link", "--files", folder / "jobs/é/web.nomad.hcl"
    outcome = cli(*options, "--format", "diff")
    assert outcome.code == 0
    assert outcome.out.startswith("--- a/jobs/é/web.nomad.hcl\n")
    assert re.findall(r"(lost-\d).*no file", outcome.err) == ["lost-1", "lost-2"]
    assert "away.nomad is not read: it is outside the working folder" in outcome.err
    assert "@@" not in outcome.err
    found = answer(*options)
    [advice], [row] = ([row for row in found[key] if row["job"] == "web"] for key in ("nomad", "nomad_files"))
    assert (row["outcome"], row["cpu_mhz"]) == ("edited", advice["cpu_mhz"])
    apply(folder, outcome.out)
    expected = job(f"cpu = {advice['cpu_mhz']}; memory = {advice['memory_mib']}")
    assert (folder / "jobs/é/web.nomad.hcl").read_text() == expected != job()
    again = cli("advise", *history, "--files", "link/é", "--format", "diff")
    assert (again.code, again.out) == (0, "")
    assert re.search("jobs/é/web.nomad.hcl .* but 4000 runs", again.err)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["advise", "--format", "diff"], "--format diff needs --files"),
        (["usage", "--format", "diff"], "'diff' is not one of"),
        (["advise", "--files", "nowhere"], "nowhere: no such file or folder"),
        (["advise", "--files", ".."], "outside the working folder"),
        (["advise", "--files", "empty"], "no file that can be read ends in .nomad or .hcl"),
        (["advise", "--files", "large.nomad"], "large.nomad: it is larger than the limit of 1 MB"),
        (["advise", "--files", "pipe"], "pipe: it is not a regular file"),
        (["advise", "--files", "many"], "more than the limit of 1 MB in all"),
        (["advise", "--files", "many/a.hcl", "--config", "off.yaml"], "turns off every pack that can edit files"),
    ],
)
def test_bad_options_are_refused_before_any_history_is_read(cli, tmp_path, monkeypatch, arguments, words):
    monkeypatch.setattr(reading, "MOST_MB_IN_ALL", 1)
    large = {"large.nomad": " " * 1_000_001, "many/a.hcl": " " * 600_000, "many/b.hcl": " " * 600_000}
    write(tmp_path, large | {"empty/notes.txt": "", "off.yaml": "nomad: {enabled: false}"})
    os.mkfifo(tmp_path / "pipe")
    outcome = cli(*arguments, *NO_SERVER)
    assert (outcome.code, outcome.out) == (2, "")
    assert words in outcome.err


def test_the_diff_has_the_bytes_of_the_file(history, tmp_path, monkeypatch, capsysbinary):
    write(tmp_path, {"web.nomad": job("cpu = 4000 # caf\udce9; memory = 8192").replace("\n", "\r\n")})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("allocgauge.packs.yarn.history.HISTORIAN", None)  # a diff has no use for the queues' history
    with pytest.raises(SystemExit):
        main(["advise", *map(str, history), "--files", ".", "--format", "diff"])
    assert b"-        cpu = 4000 # caf\xe9\r\n" in capsysbinary.readouterr().out


def test_advice_without_files_loads_no_parser():
    code = "import sys, allocgauge.history.files, allocgauge.packs.nomad.history; sys.exit('hcl2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
