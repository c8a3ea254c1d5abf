"""plan and push as users run them, with the real packs."""

import json
import signal
import ssl
import subprocess
from pathlib import Path

import pytest
import trustme

from tests.support.fake_datadog import API_KEY, APP_KEY
from tests.support.fake_grafana import TOKEN
from tests.support.fake_http import FakeServer, Reply
from tests.support.forms import ONE_PACK, generate, under
from tests.support.processes import ALLOCGAUGE, command_environment, free_port
from tests.sync.world import world as running_world

PAGE = b"<!DOCTYPE html><title>Sign in</title>"
FOLDERS = ("dashboards/grafana/", "dashboards/datadog/", "monitors/datadog/")


@pytest.fixture(autouse=True)
def one_pack(tmp_path):
    (tmp_path / "allocgauge.yaml").write_text(ONE_PACK)


@pytest.fixture
def both(world):
    return "--grafana", world.grafana.url, "--datadog"


def counts(files):
    return [1, *(len(under(files, folder)) for folder in FOLDERS)]


def test_plan_push_plan(cli, world, both):
    expected = counts(generate(cli, [], yarn=True))
    total = sum(expected)
    code, out, _ = cli("plan", *both)
    assert (code, out.splitlines()[-1]) == (1, f"{total} to create, 0 to update, 0 to delete, 0 unchanged.")
    assert not world.writes

    code, out, _ = cli("push", *both)
    assert code == 0
    assert world.added() == expected
    for number, line in enumerate(out.splitlines()[:total], start=1):
        assert line.startswith(f"[{number}/{total}] created ")
        assert line.split()[-1].startswith((world.grafana.url, world.datadog.url))
    assert "push does not load Prometheus rules" in out
    assert "mimirtool rules sync --namespaces=allocgauge deploy/mimir/allocgauge.yaml" in out

    assert cli("plan", *both)[:2] == (0, f"0 to create, 0 to update, 0 to delete, {total} unchanged.\n")
    assert cli("push", *both).code == 0
    assert len(world.writes) == total


def test_imported_files_are_adopted_though_the_config_has_changed_since(cli, world, both):
    files = generate(cli, [])
    adders = world.grafana.add_dashboard, world.datadog.add_dashboard, world.datadog.add_monitor
    for folder, add in zip(FOLDERS, adders, strict=True):
        for text in under(files, folder).values():
            add(json.loads(text))
    config = ONE_PACK + "alerts: {NomadCpuOverReservation: {thresholds: {critical: 250}, notify: '@me'}}"
    code, _, err = cli("push", *both, config=config)
    assert (code, err.count("pass --adopt")) == (3, sum(counts(files)) - 1)
    assert cli("push", *both, "--adopt").code == 0
    assert world.added() == counts(files)
    assert cli("plan", *both).code == 0


def test_the_patch_is_pushed_and_a_disabled_alert_is_pruned(cli, world):
    assert cli("push", "--datadog").code == 0
    Path("p.jsonnet").write_text("{ datadogDashboards+: { nomad+: { title: 'Patched' } } }")
    config = ONE_PACK + "alerts: {NomadTaskRestarting: {enabled: false}}\ndelivery: {patch: p.jsonnet}"
    assert "--prune deletes it" in cli("push", "--datadog", config=config).out
    assert world.live_datadog_board("nomad")["title"] == "Patched"
    assert cli("plan", "--datadog").code == 0
    assert cli("plan", "--datadog", "--prune").code == 1
    disabled = [id for id, live in world.datadog.monitors.items() if "key:nomadtaskrestarting" in str(live["tags"])]
    assert f"0 created, 0 updated, {len(disabled)} deleted" in cli("push", "--datadog", "--prune").out
    assert not world.datadog.monitors.keys() & disabled
    assert not world.grafana.requests


@pytest.mark.parametrize("backend", ["prometheus", "datadog"])
def test_prune_refuses_an_empty_set(cli, world, both, backend):
    code, _, err = cli("push", *both, "--prune", config=f"{ONE_PACK}backends: {{{backend}: false}}")
    assert code == 2
    assert err.startswith("--prune refused: the config generates nothing for")
    assert not world.writes


def test_a_push_killed_while_a_create_is_in_flight_is_finished_by_the_next(cli, world, both):
    def kill(request, answer):
        reply = answer()
        if len(world.datadog.monitors) == 3:
            process.kill()
        return reply

    world.datadog.intercept = kill
    environment = command_environment()
    with subprocess.Popen([*ALLOCGAUGE, "push", *both], env=environment) as process:
        assert process.wait(120) == -signal.SIGKILL
    world.intercept(lambda request, answer: answer())
    assert cli("push", *both).code == 0
    assert world.added() == counts(generate(cli, []))


def test_grafana_under_a_sub_path_with_a_private_ca(cli, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    with running_world(monkeypatch, tls=context, prefix="/tools/grafana") as world:
        url = world.grafana.url
        code, _, err = cli("push", "--grafana", url)
        assert (code, "pass --ca-file" in err) == (3, True)
        code, _, err = cli("push", "--grafana", url.removesuffix("/grafana"), "--ca-file", "ca.pem")
        assert (code, "with any sub-path" in err) == (3, True)
        code, out, _ = cli("push", "--grafana", url + "/", "--ca-file", "ca.pem")
        assert (code, f"  {url}/d/allocgauge-nomad-nodes\n" in out) == (0, True)


@pytest.mark.parametrize(
    ("reply", "grafana_says", "datadog_says"),
    [
        (Reply(401, {"message": f"{TOKEN} is wrong"}), "set GRAFANA_TOKEN", "check DD_API_KEY"),
        (Reply(403, {"errors": [API_KEY, APP_KEY]}), "the Editor role", "application key's scopes"),
        (Reply(200, PAGE), "an HTML page", "an HTML page"),
        (Reply(404, PAGE), "Grafana's home page", "check DD_SITE"),
        (Reply(200, {"status": "ok"}), "does not answer as Grafana's API", "does not answer as Datadog's API"),
        (Reply(200, [1]), "does not answer as Grafana's API", "does not answer as Datadog's API"),
    ],
)
def test_a_remote_failure_is_exit_3_and_one_line_with_no_secret(cli, world, reply, grafana_says, datadog_says):
    world.intercept(lambda request, answer: reply)
    for target, says, secrets in (
        (["--grafana", world.grafana.url], grafana_says, [TOKEN]),
        (["--datadog"], datadog_says, [API_KEY, APP_KEY]),
    ):
        code, out, err = cli("push", *target)
        assert (code, out, err.count("\n")) == (3, "", 1)
        assert says in err
        assert not [secret for secret in secrets if secret in err]


def test_no_credential_follows_a_redirect(cli, world):
    with FakeServer() as elsewhere:
        world.intercept(lambda request, answer: Reply(307, b"", {"Location": elsewhere.url + request.path}))
        assert cli("push", "--grafana", world.grafana.url).code == cli("push", "--datadog").code == 3
        assert not elsewhere.requests


def test_a_closed_port_for_one_server_leaves_the_other_unwritten(cli, world, both, monkeypatch):
    monkeypatch.setenv("DD_HOST", f"http://127.0.0.1:{free_port()}")
    code, _, err = cli("push", *both)
    assert (code, "cannot connect" in err) == (3, True)
    assert not world.writes


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "name a server"),
        (["--grafana", "http://127.0.0.1:1"], "GRAFANA_TOKEN is not set"),
        (["--datadog"], "DD_API_KEY is not set"),
    ],
)
def test_usage_errors(cli, arguments, says):
    code, _, err = cli("plan", *arguments)
    assert (code, says in err) == (2, True)
