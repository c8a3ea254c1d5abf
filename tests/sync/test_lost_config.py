"""plan and push from a folder that does not have the installation's config."""

from pathlib import Path

import pytest

HANDLES = "alerts: {NomadPoolCpuFull: {notify: ['@pagerduty-ops', '@sre@example.com']}}"
OVERRIDE = "alerts: {NomadPoolCpuFull: {overrides: [{pool: gpu, duration: 1h}]}}"
TURNED_OFF = "alerts: {NomadPoolCpuFull: {overrides: [{pool: gpu, enabled: false}]}}"
OWNED = ["allocgauge-owner:allocgauge", "allocgauge-key:retired"]


def pushed_with(cli, world, config):
    Path("elsewhere.yaml").write_text(config)
    assert cli("push", "--datadog", "-c", "elsewhere.yaml").code == 0
    return world.snapshot()


@pytest.mark.parametrize(
    ("config", "dropped"),
    [
        (HANDLES, "nomadpoolcpufull: to update it would drop @pagerduty-ops, @sre@example.com\n"),
        (OVERRIDE, "nomadpoolcpufull-pool-gpu: to delete it would drop an override\n"),
        (TURNED_OFF, "nomadpoolcpufull: to update it would drop the override for node_pool:gpu\n"),
    ],
)
def test_handles_and_overrides_go_only_when_the_defaults_are_asked_for(cli, world, config, dropped):
    before = pushed_with(cli, world, config)
    for command in ("plan", "push"):
        code, _, err = cli(command, "--datadog", "--grafana", world.grafana.url, "--prune")
        assert (code, dropped in err, "pass --defaults" in err) == (2, True, True), err
    assert world.snapshot() == before
    assert cli("push", "--datadog", "--prune", "--defaults").code == 0
    assert cli("plan", "--datadog", "--prune").code == 0


def test_someone_who_never_had_a_config_pushes_as_before(cli, world):
    assert cli("push", "--datadog").code == 0
    world.live_monitor("nomadpoolcpufull")["message"] = "Edited; write to sre@example.com."
    world.datadog.add_monitor(world.monitors["one"] | {"message": "Retired.", "tags": OWNED})
    code, out, _ = cli("push", "--datadog", "--prune")
    assert (code, "0 created, 1 updated, 1 deleted" in out) == (0, True)


def test_a_config_may_drop_what_it_likes(cli, world):
    pushed_with(cli, world, HANDLES)
    assert cli("push", "--datadog", config="").code == 0
    assert "@" not in world.live_monitor("nomadpoolcpufull")["message"]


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
