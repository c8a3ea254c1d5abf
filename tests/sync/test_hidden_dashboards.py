"""Grafana 13 may answer 403 for a dashboard that does not exist, as it does for one that the token may not read."""

import pytest

from allocgauge.errors import RemoteError
from tests.support.fake_grafana import error
from tests.sync.world import grafana_board

FORBIDDEN = error(403, "You'll need additional permissions to perform this action. Permissions needed: dashboards:read")


def forbid(world, missing, hidden=(), saving=False):
    """Answer 403 for the dashboards that do not exist, for those that are `hidden`, and for every save."""

    def intercept(request, answer):
        uid = request.path.partition("/api/dashboards/uid/")[2]
        if uid in hidden or (uid and missing and uid not in world.grafana.dashboards):
            return FORBIDDEN
        return FORBIDDEN if saving and request.path == "/api/dashboards/db" else answer()

    world.grafana.intercept = intercept


def test_a_first_push_creates_the_dashboards(world):
    forbid(world, missing=True)
    assert "prod-one, prod-two: this Grafana answers 403 both if" in world.plan()
    assert world.push() == "7 created, 0 updated, 0 deleted, 0 unchanged."
    assert world.plan() == "0 to create, 0 to update, 0 to delete, 7 unchanged."


@pytest.mark.parametrize(
    ("saving", "says"), [(False, "the token may not read the dashboard that has its uid"), (True, "HTTP 403")]
)
def test_a_strangers_hidden_dashboard_is_never_replaced(world, saving, says):
    world.grafana.add_dashboard(grafana_board("prod-one", "Secret"), "theirs")
    before = world.snapshot()[1]
    forbid(world, missing=True, hidden=["prod-one"], saving=saving)
    with pytest.raises(RemoteError, match=f"{says}.*the Editor role"):
        world.push(adopt=True)
    assert world.grafana.dashboards == before


def test_where_a_missing_dashboard_is_a_404_a_403_stops_the_plan(world):
    world.grafana.add_dashboard(grafana_board("prod-one", "Secret"), "theirs")
    forbid(world, missing=False, hidden=["prod-one"])
    with pytest.raises(RemoteError, match=r"prod-one: HTTP 403.*the Editor role"):
        world.plan()


def test_a_dashboard_that_the_search_lists_is_not_taken_for_missing(world):
    world.push()
    forbid(world, missing=True, hidden=["prod-two"])
    with pytest.raises(RemoteError, match=r"prod-two: HTTP 403.*the Editor role"):
        world.plan()
