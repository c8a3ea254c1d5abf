"""`init` declares the drivers that a fleet lacks. That shortens the boards' queries, and changes no figure."""

import re

import pytest

from allocgauge.api import load_config
from allocgauge.build import build
from allocgauge.documents import Kind
from tests.support.boards import Opened
from tests.support.nomad import labelled, task_under
from tests.support.packs import configured, documents, rules_in
from tests.support.scrapes import nomad_scrape

NEITHER = {"podman": False, "exec2": False}


def fleet(*drivers):
    """A real agent's page, with a task of each driver in place of its own."""
    agent = [one for one in nomad_scrape("burner") if "_allocs_" not in one[0]["__name__"]]
    tasks = [series for driver in drivers for series in task_under(driver)]
    return agent + labelled(tasks, instance=agent[0][0]["instance"])


def config_of(**settings):
    return configured(nomad={"prometheus": settings}, yarn={"enabled": False}, backends={"datadog": False})


@pytest.mark.parametrize(
    ("drivers", "kind", "unread"),
    [
        (("docker", "raw_exec"), NEITHER, "memory_usage"),
        (("docker", "exec2"), {"podman": False, "exec2": True}, "== nomad_client_allocs_memory_rss"),
        (("raw_exec", "podman"), {"podman": True, "exec2": False}, "memory_usage{} - "),
    ],
    ids=["neither", "exec2", "podman"],
)
@pytest.mark.matrix_except("exec2")
def test_init_finds_the_drivers_and_the_board_still_reads_right(cli, on, prometheus, drivers, kind, unread):
    options = on(fleet(*drivers))
    assert cli("init", *options).code == 0
    config = load_config()
    assert config.nomad.prometheus.kind.model_dump() == kind
    board = Opened(documents(Kind.GRAFANA_DASHBOARD, config)["allocgauge-nomad-fleet"].body, prometheus, options[3])
    measured = dict.fromkeys(set(drivers) - {"podman"}, 10)
    assert board.column("Most memory, of reservation", 0, "exported_job") == measured
    assert board.column("Most memory wasted", 2, "exported_job") == measured
    query = board.panel("Memory, of reserved", "stat")["targets"][0]["expr"]
    assert unread not in query.replace('namespace=~"$namespace", team=~"$team"', "")


@pytest.mark.matrix
def test_with_no_task_nothing_is_declared(cli, on):
    assert cli("init", *on(fleet())).code == 0
    assert not load_config().nomad.prometheus.declarations


@pytest.mark.parametrize("driver", ["podman", "exec2"])
@pytest.mark.matrix_except("podman")
def test_doctor_names_the_key_that_a_new_driver_contradicts(on, found, driver):
    findings = found("nomad", on(fleet("docker", driver)), {"kind": NEITHER})
    assert list(findings) == [driver]
    assert findings[driver].fix == f"Set nomad.prometheus.kind.{driver}: true, and generate again."


def test_nothing_but_the_boards_and_one_alert_relies_on_the_declaration():
    plain, declared = ({one.path: one for one in build(config_of(kind=kind))} for kind in ({}, NEITHER))
    changed = {path for path in plain if plain[path].text() != declared[path].text()}
    [alerts] = (path for path in changed if plain[path].kind == Kind.PROMETHEUS_RULES)
    others = {path for path in changed if plain[path].kind != Kind.GRAFANA_DASHBOARD} - {alerts}
    assert all("contradicting_kind" in path for path in others)
    rules = zip(rules_in(plain[alerts]), rules_in(declared[alerts]), strict=True)
    assert {rule["alert"] for rule, other in rules if rule != other} == {"NomadKindContradicted"}


@pytest.mark.matrix
def test_each_source_has_a_kind_of_its_own():
    sources = [{"selector": 'site="docker"', "kind": NEITHER}, {"selector": 'site="mixed"'}]
    board = documents(Kind.GRAFANA_DASHBOARD, config_of(sources=sources))["allocgauge-nomad-fleet"].text()
    assert set(re.findall(r'memory_usage\{site=\\"(\w+)', board)) == {"mixed"}
