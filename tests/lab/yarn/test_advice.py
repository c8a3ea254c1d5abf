"""The same work on a real cluster, before and after the properties that `advise` prints."""

import json
import re
import time
from urllib.parse import urlsplit

import pytest

from tests.lab.yarn.cluster import get, yarn_cluster
from tests.lab.yarn.live import INTERVAL, scraping
from tests.lab.yarn.plan import App, Node, Plan, Queue
from tests.support.prometheus import serve
from tests.support.yarn_exporter import exporting, values

ONE_USER = {"user-limit-factor": 1}  # YARN's default
WEIGHTED = (Queue("x", {"": "1w"}, settings=ONE_USER), Queue("y", {"": "3w"}))
PLAN = Plan(
    queues=(
        Queue("starved", {"": 10, "gpu": 20}, maximum={"": 20}, settings=ONE_USER),
        Queue("nightly", {"": 20}, settings=ONE_USER),
        Queue("light", {"": 40, "gpu": 80}, settings=ONE_USER),
        Queue("team", {"": 20}, children=WEIGHTED),
        Queue(
            "users", {"": 10}, children=(Queue("own", {"": "1w"}),), settings={"auto-queue-creation-v2.enabled": True}
        ),
    ),
    nodes=(Node(40, 40 * 1024), Node(10, 10 * 1024, "gpu")),
    labels={"gpu": True},
)
NIGHTLY = App("root.nightly", 8)
# The containers that each application gets. A user may pass the limit by one, but a queue never its maximum.
BEFORE = {
    NIGHTLY: 8,
    App("root.starved", 120): 5,
    App("root.starved", 5, label="gpu", user="bob"): 3,
    App("root.light", 4): 4,
    App("root.team.x", 4): 3,
    App("root.users.carol", 2, user="carol"): 2,
}
AFTER = dict(zip(BEFORE, (8, 8, 5, 4, 4, 2), strict=True))
CONFIG = """
scrape_interval: %ds
nomad: {enabled: false}
yarn: {prometheus: {exporter: %s}, advice: {min_history: 30s}}
"""
LASTS = 60


def run(cluster, expected):
    """Submits the work, and gives the applications' ids once each has its containers."""
    ids = {app: cluster.submit(app) for app in expected}

    def granted():
        return {app: cluster.rest(f"apps/{ids[app]}")["app"]["runningContainers"] for app in expected}

    try:
        cluster.wait("the containers", lambda: granted() == expected)
    except AssertionError as error:
        error.add_note(f"granted: {granted()}")
        raise
    return ids


def properties(text):
    """Each family's block."""
    return re.findall(r"(?:^ +<property>.*\n)+", text, re.MULTILINE)


def test_the_starved_get_more_and_no_job_gets_less(tmp_path, cli):
    with (
        yarn_cluster(tmp_path, PLAN, agents={}) as cluster,
        scraping(cluster, "lab", ["builtin"]) as [gauges],
        exporting(tmp_path, "--resourcemanager", cluster.urls[0]) as (url, _),
    ):
        job = {"job_name": "yarn", "static_configs": [{"targets": [urlsplit(url).netloc]}]}
        with serve(tmp_path / "rest", {"global": {"scrape_interval": f"{INTERVAL}s"}, "scrape_configs": [job]}) as rest:
            cluster.wait("the exporter's page", lambda: rest.query('yarn_queue_guaranteed_resources{partition="gpu"}'))
            cluster.wait(
                "the gauges", lambda: gauges.server.query('partition_queue_metrics_available_mb{partition="gpu"}')
            )
            start = time.time()
            ids = run(cluster, BEFORE)
            nightly = 'yarn_queue_used_resources{queue="root.nightly",resource="vcores"} == 8'
            cluster.wait("the nightly job in both", lambda: rest.query(nightly))
            cluster.wait("it", lambda: gauges.by("yarn.queue.vcores.used", "queue", False).get("root.nightly") == 8)
            cluster.kill(ids.pop(NIGHTLY))
            waiting = time.time()
            cluster.wait("a history", lambda: time.time() > waiting + LASTS)
            period = "--at", round(time.time()), "--since", f"{time.time() - start + 20:.0f}s"
            printed, rows = {}, {}
            for exporter, server in ("builtin", gauges.server), ("rest", rest):
                options, config = ("advise", "--prometheus", server.url, *period), CONFIG % (INTERVAL, exporter)
                printed[exporter] = cli(*options, "--html", f"{exporter}.html", config=config).out
                (tmp_path / f"{exporter}.txt").write_text(printed[exporter])
                found = json.loads(cli(*options, "--format", "json").out)["yarn"]
                rows[exporter] = {(row["queue"], row["partition"]): row for row in found}

        def pending():
            return values(get(url), "yarn_queue_pending_containers", "partition", queue="root.starved")

        assert pending() == {"(default)": 115, "gpu": 2}
        for application in ids.values():
            cluster.kill(application)
        # Each block is accepted without those that follow it. The exporter's advice comes last, and stays.
        for block in [*reversed(properties(printed["builtin"])), *properties(printed["rest"])]:
            cluster.set_properties(block)
        run(cluster, AFTER)
        cluster.wait("less waiting", lambda: pending() == {"(default)": 112, "gpu": 0})
        with pytest.raises(AssertionError, match="rmadmin failed"):
            cluster.set_properties(properties(printed["rest"])[0].splitlines()[0].replace(">30<", ">40<"))

    advised = {key: row["value"] for key, row in rows["rest"].items() if row["value"]}
    assert advised == {
        **{(f"root.{name}", ""): "20" for name in ("starved", "nightly", "team")},
        ("root.light", ""): "30",
        ("root.users", ""): "10",
        **{(f"root.team.{name}", ""): "50w" for name in "xy"},
        **{(f"root.{name}", "gpu"): "50" for name in ("starved", "light")},
    }
    assert "creates queues automatically" in rows["rest"]["root.users.carol", ""]["reason"]
    # The gauges show weights too, but no maximum under a label. There the starved queue gets what it has held.
    assert [rows["builtin"][key]["value"] for key in [("root.team.x", ""), ("root.starved", "gpu")]] == ["50w", "30"]
