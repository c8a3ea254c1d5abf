"""Installations that earlier releases made: their configs, generated trees, and pushed resources with their marker.

Each sample is what the release sent to the stand-ins, from `generate` and `push --datadog --grafana URL`.
0.1.0 is commit 9e95694, and 0.2.0 is commit 2614bbe. The installation "defaults" had no config file.
"""

import json
import lzma
import re
from pathlib import Path

import pytest

from tests.support.fake_http import Reply
from tests.support.processes import FIXTURES

RELEASES = ("0.1.0", "0.2.0")
SAMPLES = {
    f"{release}-{name}": sample
    for release in RELEASES
    for name, sample in json.loads(
        lzma.decompress((FIXTURES / f"released/{release}-installations.json.xz").read_bytes())
    ).items()
}
# How both releases read a dashboard's marker.
RELEASED_LINE = re.compile(r"Managed by allocgauge as ([^\s/]+)/(\S+) \([0-9a-f]{8}\)")


def install(world, name):
    sample = SAMPLES[name]
    for folder in sample["grafana_folders"]:
        world.grafana.add_folder(**folder)
    for saved in sample["grafana_dashboards"]:
        world.grafana.add_dashboard(saved["dashboard"], saved["folderUid"])
    for board in sample["datadog_dashboards"]:
        world.datadog.add_dashboard(board)
    for monitor in sample["monitors"]:
        world.datadog.add_monitor(monitor)


def markers(world):
    """By the resource's id, as the earlier releases read them."""
    boards = {uid: saved["dashboard"] for uid, saved in world.grafana.dashboards.items()} | world.datadog.dashboards
    found = {id: RELEASED_LINE.findall(board["description"] or "") for id, board in boards.items()}
    for id, monitor in world.datadog.monitors.items():
        found[id] = [tag for tag in monitor["tags"] if tag.startswith(("allocgauge-owner:", "allocgauge-key:"))]
    return found


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith(("turned-off", "folder"))])
@pytest.mark.matrix_except("0.1.0-defaults", "0.2.0-teams")
def test_every_path_is_still_generated_and_every_resource_is_updated_in_place(cli, world, name):
    sample, both = SAMPLES[name], ("--datadog", "--grafana", world.grafana.url, "--prune")
    install(world, name)
    before = markers(world)
    if sample["config"]:
        Path("allocgauge.yaml").write_text(json.dumps(sample["config"]))
    Path(".allocgauge-manifest").write_text(sample["manifest"])
    for path in map(Path, sample["paths"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
    assert cli("generate").code == 0
    assert [path for path in sample["paths"] if not Path(path).is_file() or Path(path).read_text() == "old"] == []

    code, out, err = cli("push", *both)
    pushed = sum(len(sample[kind]) for kind in ("grafana_dashboards", "datadog_dashboards", "monitors"))
    assert (code, f" {pushed} updated, 0 deleted" in out) == (0, True), err
    assert {id: marker for id, marker in markers(world).items() if id in before} == before
    assert cli("plan", *both).code == 0


@pytest.mark.parametrize(
    ("name", "server", "says"),
    [
        ("0.1.0-stock", "Datadog", r"no record of its origin.*:\n(  .*\n)*  update Datadog monitor nomadpoolcpufull "),
        ("0.1.0-openmetrics", "Grafana", r"add to an earlier .*:\n  create Grafana dashboard allocgauge-nomad"),
        ("0.2.0-teams", "Datadog", r"no record of its origin.*:\n(  .*\n)*  delete Datadog monitor jobcpuhigh "),
        ("0.2.0-turned-off", "Datadog", r"add to an earlier .*:\n(  .*\n)*  create \w+ monitor nomadtaskrestarting\n"),
        ("0.2.0-folder", "Grafana", r"no record of its origin.*:\n  update Grafana dashboard "),
    ],
)
def test_what_an_earlier_release_pushed_from_a_config_is_protected(cli, world, name, server, says):
    install(world, name)
    target = ["--datadog"] if server == "Datadog" else ["--grafana", world.grafana.url]
    code, _, err = cli("push", *target, "--prune")
    assert (code, world.writes) == (2, [])
    assert re.search(says, err), err


def test_a_monitor_that_is_as_the_defaults_made_it_is_protected_with_the_rest(cli, world):
    install(world, "0.2.0-turned-off")
    assert "  update Datadog monitor nomadpoolcpufull " in cli("push", "--datadog").err


def test_an_edited_monitor_of_an_earlier_release_needs_the_flag_once(cli, world):
    install(world, "0.2.0-defaults")
    world.live_monitor("nomadpoolcpufull")["options"]["renotify_interval"] = 60
    code, _, err = cli("push", "--datadog")
    assert (code, "If you never had one, or want the defaults in its place, pass --defaults" in err) == (2, True)
    assert cli("push", "--datadog", "--defaults").code == 0
    world.live_monitor("nomadpoolcpufull")["options"]["renotify_interval"] = 60
    assert "1 updated" in cli("push", "--datadog").out


def test_an_edited_dashboard_a_clone_or_an_option_that_datadog_added_needs_none(cli, world):
    install(world, "0.2.0-defaults")
    world.grafana.dashboards["allocgauge-nomad-nodes"]["dashboard"]["panels"].pop()
    world.live_datadog_board("nomad")["title"] = "Edited"
    world.live_monitor("nomadpoolcpufull")["options"]["avalanche_window"] = 20  # as in a recorded reply
    world.datadog.add_monitor(world.live_monitor("nomadpoolcpufull") | {"name": "Mine"})
    assert cli("plan", "--datadog", "--grafana", world.grafana.url).code == 1


def test_an_upgrade_that_is_cut_short_is_finished_by_the_next(cli, world):
    install(world, "0.1.0-defaults")
    last = f"/api/v1/monitor/{max(world.datadog.monitors)}"
    world.intercept(lambda request, answer: Reply(403, {}) if request.path == last else answer())
    assert cli("push", "--datadog").code == 3
    world.intercept(lambda request, answer: answer())
    assert cli("push", "--datadog").code == 0


@pytest.mark.parametrize("release", RELEASES)
def test_monitors_that_were_imported_can_still_be_adopted(cli, world, release):
    monitors = SAMPLES[f"{release}-defaults"]["monitors"]
    ids = [world.datadog.add_monitor(monitor | {"tags": monitor["tags"][:-2]})["id"] for monitor in monitors]
    assert f" {len(monitors)} updated" in cli("push", "--datadog", "--adopt").out
    assert all(markers(world)[id] for id in ids)
