"""Each fault, at each request of a push that creates, updates and deletes every kind of resource."""

from contextlib import suppress
from itertools import count

import pytest

from allocgauge.errors import RemoteError
from allocgauge.remote import http
from tests.support.fake_http import HANG_UP, Reply
from tests.sync.world import datadog_board, grafana_board, monitor

PAGE = b"<html>Bad gateway</html>"
OPTIONS = {"folder": "New", "prune": True}
PASSING = {
    "500": lambda answer: Reply(500, {"errors": ["Internal error"]}),
    "429": lambda answer: Reply(429, {"errors": ["Slow down"]}, {"X-RateLimit-Reset": 3}),
    "hang-up": lambda answer: HANG_UP,
    "done, then a hang-up": lambda answer: answer() and HANG_UP,
    "done, then a proxy's 504": lambda answer: answer() and Reply(504, PAGE),
    "done, then half a reply": lambda answer: answer() and Reply(200, b'{"id": 1'),
}
FATAL = {
    "401": lambda answer: Reply(401, {"message": "Expired"}),
    "403": lambda answer: Reply(403, {"errors": ["Forbidden"]}),
    "a proxy's 404": lambda answer: Reply(404, PAGE),
    "done, then other JSON": lambda answer: answer() and Reply(200, {"hello": "world"}),
}


def failing_at(world, fails, fault):
    numbers = count()
    world.intercept(lambda request, answer: fault(answer) if fails(next(numbers)) else answer())
    return numbers


def each_request(world):
    """Yields the number of each request, with the servers put back each time; then checks that all is in line."""
    world.push()
    del world.grafana_boards["prod-two"], world.datadog_boards["two"], world.monitors["two"]
    world.grafana_boards["prod-new"] = grafana_board("prod-new", "New")
    world.datadog_boards |= {"one": datadog_board("Renamed"), "new": datadog_board("New")}
    world.monitors |= {"one": monitor("One", limit=95), "new": monitor("New")}
    start = world.snapshot()
    numbers = failing_at(world, lambda number: False, None)
    assert world.push(**OPTIONS) == "4 created, 3 updated, 3 deleted, 0 unchanged."
    for number in range(next(numbers)):
        world.restore(start)
        yield number
        failing_at(world, lambda number: False, None)
        assert world.added() == [2, 2, 2, 2], number
        assert not world.run(**OPTIONS).changes, number


@pytest.mark.parametrize("fault", PASSING)
@pytest.mark.matrix_except("429", "done, then a hang-up")
def test_a_push_rides_out_a_passing_fault(world, fault):
    for number in each_request(world):
        failing_at(world, number.__eq__, PASSING[fault])
        world.push(**OPTIONS)


@pytest.mark.parametrize("fault", FATAL)
@pytest.mark.matrix_except("done, then other JSON")
def test_a_push_that_a_fault_stops_is_finished_by_the_next(world, fault):
    for number in each_request(world):
        failing_at(world, number.__eq__, FATAL[fault])
        with suppress(RemoteError):
            world.push(**OPTIONS)
        world.push(**OPTIONS)


def test_a_push_cut_off_with_a_write_in_flight_is_finished_by_the_next(world):
    for number in each_request(world):
        failing_at(world, number.__le__, once_done_then_never())
        with pytest.raises(RemoteError):
            world.push(**OPTIONS)
        failing_at(world, lambda number: False, None)
        world.push(**OPTIONS)


def once_done_then_never():
    calls = count()
    return lambda answer: (next(calls) or answer()) and HANG_UP


def test_a_create_that_always_fails_is_given_up_with_listings_after_each_try(world):
    create = ("POST", "/api/v1/monitor")
    world.intercept(lambda request, answer: HANG_UP if (request.method, request.path) == create else answer())
    with pytest.raises(RemoteError, match="no complete answer"):
        world.push()
    methods = "".join(r.method[0] for r in world.datadog.requests if r.path == create[1])
    assert methods == "GG" + "PGGGG" * 4


def test_a_create_that_the_tag_index_has_not_seen_yet_is_not_repeated(world):
    world.push()
    world.intercept(lambda request, answer: Reply(200, []) if "monitor_tags" in request.query else answer())
    assert not world.run().changes


def test_a_create_that_lands_after_the_proxy_gave_up_is_not_repeated(world, monkeypatch):
    pending, pauses = [], count(1)

    def delay(request, answer):
        if (request.method, request.path) != ("POST", "/api/v1/monitor"):
            return answer()
        pending.append(answer)
        return Reply(504, PAGE)

    world.intercept(delay)
    monkeypatch.setattr(http, "sleep", lambda seconds: next(pauses) % 2 or pending.pop()())
    world.push()
    assert world.added() == [1, 2, 2, 2]


def landing_late(world, monkeypatch, path, seconds, then=lambda made: None):
    """The first create gets a 504, and takes effect once the client has paused for this long."""
    pauses, pending = [], []

    def delay(request, answer):
        if (request.method, request.path) == ("POST", path) and not pauses:
            pending.append(answer)
            return Reply(504, PAGE)
        return answer()

    def pause(length):
        pauses.append(length)
        if pending and sum(pauses) >= seconds:
            then(pending.pop()().body)

    world.intercept(delay)
    monkeypatch.setattr(http, "sleep", pause)
    return pauses


@pytest.mark.parametrize("seconds", [5, 25])
@pytest.mark.parametrize("path", ["/api/v1/monitor", "/api/v1/dashboard"])
def test_a_create_that_lands_after_it_was_sent_again_is_removed(world, monkeypatch, path, seconds):
    landing_late(world, monkeypatch, path, seconds)
    lines = list(world.run().push())
    assert world.added() == [1, 2, 2, 2]
    assert sum(line.startswith("removed a second Datadog") for line in lines) == 1
    kept = {str(id) for table in (world.datadog.monitors, world.datadog.dashboards) for id in table}
    assert {line.rpartition("/")[2] for line in lines if "created Datadog" in line} <= kept
    assert not world.run().changes


def test_a_push_waits_half_a_minute_for_a_create_that_never_lands(world, monkeypatch):
    pauses = landing_late(world, monkeypatch, "/api/v1/monitor", 3600)
    world.push()
    assert (world.added(), sum(pauses)) == ([1, 2, 2, 2], 3 + 30)


def test_a_copy_that_someone_has_edited_is_not_ours_to_remove(world, monkeypatch):
    landing_late(world, monkeypatch, "/api/v1/monitor", 5, then=lambda made: made.update(message="Mine now."))
    world.push()
    assert world.added() == [1, 2, 2, 3]


def test_a_late_copy_is_removed_though_a_later_write_stops_the_push(world, monkeypatch):
    landing_late(world, monkeypatch, "/api/v1/dashboard", 5)
    delay = world.datadog.intercept
    refused = ("POST", "/api/v1/monitor")
    world.intercept(
        lambda request, answer: Reply(403, {}) if (request.method, request.path) == refused else delay(request, answer)
    )
    with pytest.raises(RemoteError, match="403"):
        world.push()
    assert world.added() == [1, 2, 2, 0]


def test_a_deletion_between_two_pages_hides_no_dashboard(world):
    world.push()
    boards = world.datadog.dashboards
    first_of_ours = min(sorted(boards).index(world.live_datadog_board(key)["id"]) for key in world.datadog_boards)
    for n in range(100 - first_of_ours):  # these sort first, and leave it at the top of the second page
        boards[f"-{n}"] = world.live_datadog_board("one") | {"id": f"-{n}", "description": None}

    def delete_one(request, answer):
        reply = answer()
        if request.path == "/api/v1/dashboard":
            boards.pop("-0", None)
        return reply

    world.intercept(delete_one)
    assert not world.run().changes
