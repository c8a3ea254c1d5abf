"""plan and push from a folder that does not have the installation's config."""

from pathlib import Path

import pytest

from allocgauge.errors import RemoteError, UsageError
from allocgauge.sync.marker import Origin
from tests.support.fake_http import Reply
from tests.sync.world import datadog_board, grafana_board, monitor

NO_CONFIG = {"origin": Origin.DEFAULTS, "protect_settings": True}
WITH_DEFAULTS = {"origin": Origin.DEFAULTS}
FROM_A_CONFIG = "The defaults would change what was pushed from a config:"
SETTINGS = """
nomad: {prometheus: {selector: 'env="prod"'}}
yarn: {enabled: false}
delivery: {grafana_folder: Capacity}
alerts:
  NomadPoolCpuFull: {thresholds: {critical: 99}}
  JobIdle: {signal: nomad.memory.of_reservation, by: [namespace, job], when: below, thresholds: {critical: 10}}
"""


def refusal(world, **options):
    """What plan and push both say, having written nothing."""
    before, said = world.snapshot(), set()
    for command in (world.plan, world.push):
        with pytest.raises(UsageError) as caught:
            command(**NO_CONFIG, **options)
        said.add(str(caught.value))
    assert (world.snapshot(), len(said)) == (before, 1)
    return said.pop()


def test_a_configs_settings_go_only_when_the_defaults_are_asked_for(cli, world):
    grafana = ("--grafana", world.grafana.url)
    Path("elsewhere.yaml").write_text(SETTINGS)
    assert cli("push", "--datadog", *grafana, "-c", "elsewhere.yaml").code == 0
    before = world.snapshot()
    for target, named in (
        (["--datadog"], ["update Datadog monitor nomadpoolcpufull ", "delete Datadog monitor jobidle "]),
        (["--datadog"], ["update Datadog dashboard nomad ", "create Datadog monitor yarnqueuestarved\n"]),
        (grafana, [f"update Grafana dashboard allocgauge-nomad-nodes  {world.grafana.url}/d/"]),
    ):
        for command in ("plan", "push"):
            code, _, err = cli(command, *target, "--prune", "--adopt")
            assert code == 2
            assert [text for text in (*named, FROM_A_CONFIG, "-c FILE", "pass --defaults") if text not in err] == []
    assert world.snapshot() == before
    assert cli("push", "--datadog", *grafana, "--prune", "--defaults").code == 0
    assert cli("plan", "--datadog", *grafana, "--prune").code == 0


def test_someone_who_never_had_a_config_needs_no_flag(cli, world):
    assert cli("push", "--datadog").code == 0
    world.live_monitor("nomadpoolcpufull")["message"] = "Edited; write to sre@example.com."
    code, out, _ = cli("push", "--datadog")
    assert (code, "0 created, 1 updated" in out) == (0, True)


def test_the_defaults_are_upgraded_and_their_drift_is_undone(world):
    world.push(**NO_CONFIG)
    world.grafana.dashboards["prod-one"]["dashboard"]["description"] = ""
    world.grafana.dashboards["prod-two"]["meta"]["folderUid"] = "theirs"
    world.live_monitor("one")["tags"].remove("allocgauge-origin:defaults")
    world.datadog_boards["one"] = datadog_board("Renamed")
    world.monitors = {"one": world.monitors["one"], "new": monitor("New")}
    world.live_monitor("two")["message"] = "Retired."
    assert world.push(**NO_CONFIG, prune=True) == "1 created, 4 updated, 1 deleted, 2 unchanged."


@pytest.mark.parametrize("action", ["update", "delete"])
def test_a_handle_that_was_added_in_the_ui_is_not_dropped_unasked(world, action):
    world.monitors["one"]["message"] = "It is high."
    world.push(**NO_CONFIG)
    world.live_monitor("one")["message"] += " @pagerduty-ops"
    if action == "delete":
        del world.monitors["one"]
    assert f"drop @pagerduty-ops, added in the UI:\n  {action} Datadog monitor one " in refusal(world, prune=True)


def test_a_config_takes_over_from_the_defaults_though_it_changes_nothing_yet(world):
    world.push(**NO_CONFIG)
    assert "origin: config" in world.plan()
    world.push()
    assert refusal(world).count("  update ") == 6


def test_what_a_config_turned_off_is_not_added_beside_its_own_resources(world):
    defaults = world.grafana_boards, world.datadog_boards, world.monitors
    world.grafana_boards = {"prod-own": grafana_board("prod-own", "Own")}
    world.datadog_boards, world.monitors = {"own": datadog_board("Own")}, {}
    world.push()
    world.grafana_boards, world.datadog_boards, world.monitors = defaults
    said = refusal(world)
    assert said.startswith("The defaults would add to what was pushed from a config:\n")
    assert said.count("  create ") == 6


def test_default_monitors_do_not_start_beside_a_named_installation_unasked(world):
    world.push()
    world.grafana_boards = {"allocgauge-one": grafana_board("allocgauge-one", "One")}
    said = refusal(world, owner="allocgauge")
    assert "beside 'prod', which a config named:\n  create Datadog monitor one\n" in said
    world.push(owner="allocgauge", **WITH_DEFAULTS)
    world.monitors["new"] = monitor("New")
    assert world.push(owner="allocgauge", **NO_CONFIG).startswith("1 created, 0 updated")


def test_after_defaults_only_the_configs_leftovers_are_still_protected(world):
    world.push()
    del world.grafana_boards["prod-two"], world.datadog_boards["two"], world.monitors["two"]
    world.push(**WITH_DEFAULTS)
    world.monitors = {"one": monitor("One", limit=95), "new": monitor("New")}
    assert world.push(**NO_CONFIG) == "1 created, 1 updated, 0 deleted, 3 unchanged."
    said = refusal(world, prune=True)
    assert (said.startswith(FROM_A_CONFIG), said.count("\n  "), said.count("\n  delete ")) == (True, 3, 3)


def test_a_first_push_that_is_cut_short_is_finished_by_the_next(world):
    create = ("POST", "/api/v1/monitor")
    world.intercept(lambda request, answer: Reply(403, {}) if (request.method, request.path) == create else answer())
    with pytest.raises(RemoteError):
        world.push(**NO_CONFIG)
    world.intercept(lambda request, answer: answer())
    assert world.push(**NO_CONFIG) == "2 created, 0 updated, 0 deleted, 5 unchanged."


def test_a_dashboard_from_a_config_is_not_adopted_once_it_has_lost_its_tags(world):
    world.push(**NO_CONFIG)
    world.datadog_boards, world.monitors = {}, {}
    world.push()
    for uid in world.grafana_boards:
        world.grafana.dashboards[uid]["dashboard"]["tags"] = []
    assert refusal(world, adopt=True).startswith(f"{FROM_A_CONFIG}\n  update Grafana dashboard prod-one ")


def import_files(world, **changes):
    world.grafana.add_dashboard(world.grafana_boards["prod-one"] | {"weekStart": "monday"} | changes)
    world.datadog.add_dashboard(world.datadog_boards["one"] | changes)
    world.datadog.add_monitor(world.monitors["one"] | changes)


def test_imports_of_the_default_files_are_adopted(world):
    import_files(world)
    assert world.push(**NO_CONFIG, adopt=True) == "4 created, 3 updated, 0 deleted, 0 unchanged."


def test_imports_that_differ_from_the_default_files_are_not(world):
    world.datadog_boards["one"]["tags"] = ["team:a"]
    import_files(world, tags=["team:search"])
    said = refusal(world, adopt=True)
    assert ("has no record of its origin" in said, said.count("\n  update ")) == (True, 3)


@pytest.mark.parametrize("command", ["plan", "push"])
def test_the_config_and_the_name_are_always_given(cli, world, tmp_path, command):
    target = (command, "--grafana", world.grafana.url)
    said = f"Config: the defaults, since {tmp_path} has no allocgauge.yaml. Installation name: allocgauge.\n"
    assert cli(*target).err == said
    assert cli(*target, config="name: prod").err == f"Config: {tmp_path}/allocgauge.yaml. Installation name: prod.\n"
    assert cli(*target, "--defaults")[::2] == (
        2,
        "--defaults is for when there is no config file, and there is allocgauge.yaml\n",
    )
