"""A real Nomad parses and stores each edited job file, and finds that only the advised sizes have changed."""

import json
import subprocess

import pytest

from allocgauge.packs.nomad.history.jobspecs.table import files_table
from tests.lab.nomad.agent import agent, binary
from tests.support.job_files import SAMPLES, apply, write

FIELDS = {"cpu_mhz": "CPU", "memory_mib": "MemoryMB", "memory_max_mib": "MemoryMaxMB"}


@pytest.fixture(scope="module")
def nomad(tmp_path_factory):
    with agent(tmp_path_factory.mktemp("lab") / "agent") as started:
        started.set_eligible(False)
        yield started


def command(nomad, *arguments):
    environment = {"NOMAD_ADDR": nomad.url, "CHECKPOINT_DISABLE": "1"}
    return subprocess.run([binary(), *arguments], env=environment, capture_output=True, text=True)


def parsed_and_stored(nomad, path):
    """The job as the command line parses it, and its groups as the server stores them, with their proxies' tasks."""
    parsed = json.loads(command(nomad, "job", "run", "-output", path).stdout)["Job"]
    nomad.post("jobs", {"Job": parsed})
    return parsed, nomad.get("job/web")["TaskGroups"]


def without(value, *keys):
    if isinstance(value, dict):
        return {key: without(inner, *keys) for key, inner in value.items() if key not in keys}
    return [without(inner, *keys) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_sizes_change(nomad, tmp_path, name):
    sample, path = SAMPLES[name], tmp_path / "web.nomad"
    write(tmp_path, files := {path.name: sample.before})
    was_formatted = command(nomad, "fmt", "-check", path).returncode == 0
    assert was_formatted == (name != "a style of its own")
    parsed_before, before = parsed_and_stored(nomad, path)
    table = files_table(files, sample.changes)
    apply(tmp_path, table.diff)
    parsed_after, after = parsed_and_stored(nomad, path)

    tasks = {(group["Name"], task["Name"]): task["Resources"] for group in before for task in group["Tasks"]}
    for change in sample.changes:
        resources = tasks[change.task.group, change.task.task]
        assert resources["MemoryMB"] == change.running["memory"]
        assert resources["Cores"] or resources["CPU"] == change.running["cpu"]
    assert [row.record["outcome"].endswith("edited") for row in table.rows] == [True] * len(sample.changes)
    for record in (row.record for row in table.rows):
        tasks[record["group"], record["task"]].update({FIELDS[key]: record[key] for key in FIELDS if record[key]})
    # What a `sidecar_task` block does is in the stored task of its proxy.
    assert without(after, "SidecarTask") == without(before, "SidecarTask")
    assert without(parsed_after, "Resources", "SidecarTask") == without(parsed_before, "Resources", "SidecarTask")
    assert not was_formatted or command(nomad, "fmt", "-check", path).returncode == 0
