"""Installations that release 0.1.0 pushed: their configs, generated paths, and monitors with their marker."""

import json
import lzma
from pathlib import Path

import pytest

from tests.support.processes import FIXTURES

RELEASED = json.loads(lzma.decompress((FIXTURES / "released/0.1.0-installations.json.xz").read_bytes()))


def installed(world, name):
    """Its monitors' ids. The defaults were pushed with no config file."""
    if config := RELEASED[name]["config"]:
        Path("allocgauge.yaml").write_text(json.dumps(config))
    return {world.datadog.add_monitor(monitor)["id"] for monitor in RELEASED[name]["monitors"]}


@pytest.mark.parametrize("name", RELEASED)
def test_every_path_is_still_generated_and_every_monitor_is_updated_in_place(cli, world, name):
    ids = installed(world, name)
    assert cli("generate").code == 0
    assert [path for path in RELEASED[name]["paths"] if not Path(path).is_file()] == []

    code, out, _ = cli("push", "--datadog", "--prune")
    assert (code, f"{len(ids)} updated, 0 deleted" in out) == (0, True)
    assert ids <= world.datadog.monitors.keys()
    assert cli("plan", "--datadog", "--prune").code == 0


def test_plan_and_push_warn_before_monitors_stop_grouping_by_env(cli, world):
    ids = installed(world, "defaults")
    warning = f"Warning: {len(ids)} of the live Datadog monitors would no longer group by env"
    planned = cli("plan", "--datadog").out
    assert warning in planned
    assert "nomad.datadog.group_by_env: true and yarn.datadog.group_by_env: true" in planned
    assert cli("push", "--datadog").out.startswith(warning)
    assert "Warning" not in cli("plan", "--datadog").out


def test_the_upgrade_step_keeps_them_apart(cli, world):
    installed(world, "defaults")
    config = "nomad: {datadog: {group_by_env: true}}\nyarn: {datadog: {group_by_env: true}}"
    code, out, _ = cli("push", "--datadog", config=config)
    assert (code, "Warning" in out) == (0, False)


def test_monitors_that_were_imported_can_still_be_adopted(cli, world):
    for monitor in RELEASED["defaults"]["monitors"]:
        world.datadog.add_monitor(monitor | {"tags": monitor["tags"][:-2]})
    assert f"{len(RELEASED['defaults']['monitors'])} updated" in cli("push", "--datadog", "--adopt").out
