import pytest

from allocgauge.errors import RemoteError
from allocgauge.sync.marker import Origin
from tests.sync.world import grafana_board, monitor


def test_the_markers_stored_form(world):
    """Users' accounts hold these. A release that writes others must still read them."""
    world.push()
    board = world.grafana.dashboards["prod-one"]["dashboard"]
    assert board["tags"] == ["demo", "allocgauge-owner:prod", "allocgauge-origin:config"]
    assert board["description"] == "About it.\n\nManaged by allocgauge as prod/prod-one (473d8e39), origin: config"
    line = "Managed by allocgauge as prod/one (9d34bfef), origin: config"
    assert world.live_datadog_board("one")["description"] == f"About it.\n\n{line}"
    tags = ["team:b", "team:a", "allocgauge-owner:prod", "allocgauge-origin:config", "allocgauge-key:one"]
    assert world.live_monitor("one")["tags"] == tags

    world.push(origin=Origin.DEFAULTS)
    assert "allocgauge-origin:defaults" in world.live_monitor("one")["tags"]
    assert world.live_datadog_board("one")["description"].endswith("(9d34bfef), origin: defaults")


def test_what_is_no_longer_generated_goes_only_with_prune(world):
    world.push()
    del world.grafana_boards["prod-two"], world.datadog_boards["two"], world.monitors["two"]
    run = world.run()
    assert not run.changes
    assert sum("is no longer generated; --prune deletes it" in note for note in run.notes) == 3
    assert '- Datadog monitor "Two"' in world.plan(prune=True)
    assert world.push(prune=True) == "0 created, 0 updated, 3 deleted, 4 unchanged."
    assert world.added() == [1, 1, 1, 1]


def test_two_installations_share_an_account(world):
    world.push()
    before = world.snapshot()
    world.grafana_boards = {"prod-2-one": grafana_board("prod-2-one", "One")}
    assert world.push(owner="prod-2", prune=True, adopt=True) == "5 created, 0 updated, 0 deleted, 1 unchanged."
    world.grafana_boards, world.datadog_boards, world.monitors = {}, {}, {}
    world.push(owner="prod-2", prune=True)
    assert world.snapshot() == before


def test_another_installations_uid_is_not_taken_even_with_adopt(world):
    world.push()
    with pytest.raises(RemoteError, match="belongs to the installation 'prod'; set another `name`"):
        world.push(owner="other", adopt=True)
    assert len(world.writes) == 7


def test_imports_stop_a_push_until_they_are_adopted(world):
    world.grafana.add_dashboard(world.grafana_boards["prod-one"])
    board = world.datadog.add_dashboard(world.datadog_boards["one"])
    older = world.datadog.add_monitor(monitor("One", limit=70))
    with pytest.raises(RemoteError) as caught:
        world.push()
    assert str(caught.value).count("pass --adopt to take it over") == 3
    assert not world.writes
    assert world.push(adopt=True) == "4 created, 3 updated, 0 deleted, 0 unchanged."
    assert (world.live_datadog_board("one")["id"], world.live_monitor("one")["id"]) == (board["id"], older["id"])
    assert not world.run().changes
    assert world.added() == [1, 2, 2, 2]


@pytest.fixture
def clones(world):
    world.push()
    original = world.grafana.dashboards["prod-one"]["dashboard"]
    world.grafana.add_dashboard(original | {"uid": "prod-one-copy", "title": "Mine"})
    return (
        world.grafana.dashboards["prod-one-copy"],
        world.datadog.add_dashboard(world.live_datadog_board("one") | {"title": "Mine"}),
        world.datadog.add_monitor(world.live_monitor("one") | {"name": "Mine"}),
    )


def test_a_clone_that_carries_our_marker_is_left_alone(world, clones):
    world.grafana_boards["prod-one"]["title"] = world.datadog_boards["one"]["title"] = "New"
    world.monitors["one"]["name"] = "New"
    assert sum("is a copy, and is left alone" in note for note in world.run().notes) == 2
    assert world.push(prune=True) == "0 created, 3 updated, 0 deleted, 4 unchanged."
    for clone, table in zip(clones, world.tables[1:], strict=True):
        assert clone in table.values()


def test_an_original_is_not_pruned_while_its_clone_would_inherit_the_marker(world, clones):
    del world.grafana_boards["prod-one"], world.monitors["one"]
    with pytest.raises(RemoteError, match="remove the copy's marker"):
        world.push(prune=True)
    clones[2]["tags"] = []
    assert world.push(prune=True) == "0 created, 0 updated, 2 deleted, 5 unchanged."
    assert world.added() == [1, 2, 3, 2]


def test_a_provisioned_dashboard_stops_the_push_before_any_write(world):
    world.grafana.add_dashboard(world.grafana_boards["prod-two"], provisioned=True)
    with pytest.raises(RemoteError, match=r"prod-two: .* is provisioned.*update its source"):
        world.push(adopt=True)
    assert not world.writes


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(("provisioned", "says"), [(False, "run plan, then push again"), (True, "update the source")])
def test_a_save_made_since_the_plan_is_not_overwritten(world, exists, provisioned, says):
    if exists:
        world.push()
        world.grafana_boards["prod-one"]["title"] = "New"
    run = world.run()
    world.grafana.add_dashboard(grafana_board("prod-one", "Just saved"), provisioned=provisioned)
    with pytest.raises(RemoteError, match=says):
        list(run.push())
    assert world.grafana.dashboards["prod-one"]["dashboard"]["title"] == "Just saved"
