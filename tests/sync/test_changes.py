"""What counts as drift, how it is shown, and what a push does about it."""

import pytest

from allocgauge.errors import RemoteError
from tests.sync.world import monitor

SETTLED = "0 created, 0 updated, 0 deleted, 7 unchanged."


def test_plan_writes_nothing_and_a_second_push_writes_nothing(world):
    assert world.plan().splitlines() == [
        '+ Grafana folder "Capacity"',
        *(
            f'+ {noun} "{title}"'
            for noun in ("Grafana dashboard", "Datadog dashboard", "Datadog monitor")
            for title in ("One", "Two")
        ),
        "7 to create, 0 to update, 0 to delete, 0 unchanged.",
    ]
    assert not world.writes
    assert world.push() == "7 created, 0 updated, 0 deleted, 0 unchanged."
    assert world.push() == SETTLED
    assert len(world.writes) == 7
    assert world.added() == [1, 2, 2, 2]


def test_defaults_that_no_recording_shows_are_not_drift(world):
    world.push()
    world.grafana.dashboards["prod-one"]["dashboard"]["panels"][0]["pluginVersion"] = "13.0.0"
    group = world.live_datadog_board("one")["widgets"][0]["definition"]
    group["show_title"] = True
    group["widgets"][0]["definition"]["requests"][0]["conditional_formats"].reverse()
    world.live_monitor("one")["options"] |= {"made_up_window": 20, "renotify_interval": 0, "timeout_h": None}
    world.live_monitor("one")["tags"].sort()
    assert world.push() == SETTLED


def test_a_changed_threshold_shows_as_the_fields_that_hold_it(world):
    world.push()
    world.monitors["one"] = monitor("One", limit=95)
    assert world.plan().splitlines() == [
        f'~ Datadog monitor "One"  {world.datadog.url}/monitors/{world.live_monitor("one")["id"]}',
        "    query",
        '      - "avg(last_5m):sum:cpu{*} by {job} > 90"',
        '      + "avg(last_5m):sum:cpu{*} by {job} > 95"',
        "    options.thresholds.critical",
        "      - 90.0",
        "      + 95",
        "0 to create, 1 to update, 0 to delete, 6 unchanged.",
    ]


def test_a_new_first_panel_and_a_change_deep_in_a_long_query_show_as_just_those(world):
    panels = world.grafana_boards["prod-one"]["panels"]
    panels[1]["targets"][0]["expr"] = "a" * 3000 + "[5m]" + "z" * 3000
    world.push()
    panels[1]["targets"][0]["expr"] = "a" * 3000 + "[9m]" + "z" * 3000
    panels.insert(0, {"id": 7, "title": "Disk"})
    assert world.plan().splitlines()[1:-1] == [
        '    panels["Disk"]',
        '      + {"id": 7, "title": "Disk"}',
        '    panels["Memory"].targets[0].expr',
        f'      - "...{"a" * 39}[5m]{"z" * 38}..."',
        f'      + "...{"a" * 39}[9m]{"z" * 38}..."',
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda w: w.grafana.dashboards["prod-one"]["dashboard"]["panels"].pop(),
        lambda w: w.grafana.dashboards["prod-one"]["dashboard"]["panels"][0].pop("targets"),
        lambda w: w.grafana.dashboards["prod-one"]["dashboard"].update(description=""),
        lambda w: w.grafana.dashboards["prod-one"]["meta"].update(folderUid="theirs"),
        lambda w: w.live_datadog_board("one").update(title="Renamed"),
        lambda w: w.live_datadog_board("one")["widgets"].append({"id": 1, "definition": {"type": "note"}}),
        lambda w: w.live_monitor("one").update(name="Renamed"),
        lambda w: w.live_monitor("one").update(priority=1),
        lambda w: w.live_monitor("one")["tags"].append("extra"),
        lambda w: w.live_monitor("one")["options"].update(renotify_interval=10),
        lambda w: w.live_monitor("one")["options"]["thresholds"].update(warning=80.0),
    ],
)
def test_an_edit_in_the_ui_is_undone(world, edit):
    world.push()
    edit(world)
    assert world.push() == "0 created, 1 updated, 0 deleted, 6 unchanged."
    assert world.push() == SETTLED


def test_a_field_that_the_config_drops_is_removed(world):
    fields = [
        (world.grafana_boards["prod-one"]["panels"][0], "interval", "1m"),
        (world.datadog_boards["one"]["widgets"][0]["definition"], "background_color", "blue"),
        (world.monitors["one"], "priority", 2),
    ]
    for owner, name, value in fields:
        owner[name] = value
    world.push()
    for owner, name, _ in fields:
        del owner[name]
    assert 'panels["CPU"].interval\n      - "1m"\n~' in world.plan()
    assert world.push() == "0 created, 3 updated, 0 deleted, 4 unchanged."
    assert world.push() == SETTLED
    assert world.live_monitor("one")["priority"] is None


def test_mutes_and_access_limits_survive_an_update(world):
    world.push()
    world.live_datadog_board("one")["restricted_roles"] = ["sre"]
    world.live_monitor("one")["options"]["silenced"] = {"job:a": None}
    assert world.push() == SETTLED
    world.monitors["one"] = monitor("One", limit=95)
    world.datadog_boards["one"]["title"] = "New"
    run = world.run()
    world.live_monitor("one")["options"]["silenced"]["job:b"] = 1_900_000_000  # between the plan and the write
    assert list(run.push())[-1] == "0 created, 2 updated, 0 deleted, 5 unchanged."
    assert world.live_monitor("one")["options"]["silenced"] == {"job:a": None, "job:b": 1_900_000_000}
    assert world.live_datadog_board("one")["restricted_roles"] == ["sre"]


def test_a_new_monitor_is_there_before_another_is_narrowed_or_deleted(world):
    world.push()
    world.monitors = {"one": monitor("One", limit=95), "three": monitor("Three")}
    world.datadog.requests.clear()
    world.push(prune=True)
    assert [request.method for request in world.datadog.writes] == ["POST", "PUT", "DELETE"]


def test_one_invalid_monitor_stops_the_push_before_any_write(world):
    world.monitors["two"]["options"]["thresholds"]["critical"] = 1
    with pytest.raises(RemoteError, match=r"Datadog monitor two: Datadog rejects it \(the critical threshold differs"):
        world.push()
    assert not world.writes


def test_an_existing_folder_is_used_by_title_or_by_uid_and_never_changed(world):
    world.push(folder="theirs")
    assert world.grafana.dashboards["prod-one"]["meta"]["folderUid"] == "theirs"
    nested = dict(world.grafana.add_folder("nested", "Deep", parentUid="theirs"))
    world.push(folder_uid="nested", prune=True)
    assert world.grafana.dashboards["prod-one"]["meta"]["folderUid"] == "nested"
    assert world.grafana.folders["nested"] == nested
    assert world.added() == [1, 2, 2, 2]


def test_a_crowded_account_is_paged_through(world):
    for n in range(5000):
        world.datadog.add_monitor(monitor(f"Other {n}"))
    for n in range(250):
        world.datadog.add_dashboard({"title": f"Other {n}", "layout_type": "ordered", "widgets": []})
    for n in range(1100):
        world.grafana.add_folder(f"f{n}", f"Folder {n}")
    world.datadog.add_monitor(world.monitors["two"])  # an import, on the last page
    assert world.push(folder="Folder 1099", adopt=True) == "5 created, 1 updated, 0 deleted, 1 unchanged."
    assert len(world.writes) == 6
    world.datadog.requests.clear()
    assert world.push(folder="Folder 1099", prune=True) == SETTLED
    assert [r.path for r in world.datadog.requests].count("/api/v1/monitor") == 1
    assert world.added() == [1100, 2, 252, 5002]
