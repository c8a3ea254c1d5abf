"""`make preview`: draws every board on replayed recordings, and on no telemetry, into preview/out/.

Arguments name the scenes to draw; the default is all.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory

from allocgauge.documents import Kind
from tests.incidents.telemetry import NomadLab
from tests.support import nomad_timelines, yarn_recordings
from tests.support.nomad import recorded_scrape
from tests.support.packs import configured, documents, recording_rules
from tests.support.processes import ROOT
from tests.support.prometheus import serve
from tests.support.scrapes import nomad_scrape, scrape, yarn_scrape

WIDTHS = (1366, 1920)
FIRST_SCREEN = 776  # pixels
INTERVAL = 15
TEAMS = {
    "payments": {"match": {"job": ["hot", "full"], "queue": ["root.team", "root.etl"]}},
    "search": {"match": {"job": ["often", "seldom"], "queue": ["root.big", "root.ml-train"]}},
}


@dataclass
class Scene:
    packs: tuple
    scrapes: Callable
    settings: dict = field(default_factory=dict)
    chosen: dict = field(default_factory=dict)  # for the boards that have all of these variables
    for_docs: str = ""  # the board whose first screen is a picture in the docs


def nomad_incidents():
    pages = nomad_timelines.load("incidents").pages[:: INTERVAL // nomad_timelines.PAGE_SECONDS]
    return [scrape(page, job="nomad", instance="node-a:4646") for page in pages]


def two_clusters(label="site"):
    """Unlike the long recording, these have every metric."""
    east = [nomad_scrape(name, **{label: "east"}) for name in ("steady", "redeploy", "steady")]
    west = [
        nomad_scrape(name, **{label: "west"}) for name in ("lab-throttled", "lab-oom-and-restarts", "lab-blocked-work")
    ]
    return [first + other for first, other in zip(east, west, strict=True) for _ in range(20)]


def waiting_work():
    """Two real nodes, on which one job finds too little CPU, and one too little memory."""
    addresses = {"node-a": "10.0.0.1:4646", "node-b": "10.0.0.2:4646"}
    series = recorded_scrape("lab-blocked-work")
    return [[(labels | {"instance": addresses[labels["instance"]]}, value) for labels, value in series]] * 40


def yarn_moments(name, order, exporter="builtin", folder=yarn_recordings.RECORDINGS):
    """Each moment of a recording lasts for a few minutes."""

    def scrapes():
        moments = {moment.name: moment for moment in yarn_recordings.load(name, folder)}
        return [series for moment in order.split() for series in moments[moment].scrapes(exporter, 20)]

    return scrapes


SCENES = {
    "incidents": Scene(("nomad",), nomad_incidents, for_docs="nomad-fleet"),
    "one-job": Scene(("nomad",), nomad_incidents, chosen={"job": ["hot"]}, for_docs="nomad-job"),
    "crash-loop": Scene(("nomad",), nomad_incidents, chosen={"job": ["looping"]}),
    "dead-job": Scene(("nomad",), lambda: NomadLab("outages").scrapes(INTERVAL, 20), chosen={"job": ["stillborn"]}),
    "no-room": Scene(("nomad",), waiting_work, for_docs="nomad-waiting"),
    "two-clusters": Scene(("nomad",), two_clusters, {"nomad": {"prometheus": {"cluster_label": "site"}}}),
    "unnamed-clusters": Scene(("nomad",), lambda: two_clusters("env")),
    "two-replicas": Scene(
        ("yarn",), lambda: [yarn_scrape("labels", replica="a") + yarn_scrape("labels", replica="b")] * 9
    ),
    "busy": Scene(
        ("yarn",),
        yarn_moments("random-04", "idle light heavy eased light heavy"),
        {"recording_rules": True},
    ),
    "waiting": Scene(
        ("yarn",),
        yarn_moments("3.4.2-capacity", "waiting", "rest", yarn_recordings.WAITING),
        {"yarn": {"prometheus": {"exporter": "rest"}}},
        for_docs="yarn-queue",
    ),
    "gpus": Scene(
        ("yarn",),
        yarn_moments("gpus-relative", "light used-up overdrawn waiting", "builtin", yarn_recordings.WITH_GPUS),
        {"yarn": {"prometheus": {"resources": ["yarn.io/gpu"]}}},
    ),
    "label-moves": Scene(("yarn",), yarn_moments("label-moves", "idle before label-off negative hidden")),
    "outages": Scene(
        ("yarn",),
        yarn_moments("outages", "healthy unhealthy lost", "rest", yarn_recordings.NODE_STATES),
        {"yarn": {"prometheus": {"exporter": "rest"}}},
    ),
    "containers": Scene(("yarn",), lambda: [yarn_scrape("containers")] * 20),
    "nothing": Scene(("nomad", "yarn"), lambda: [[]] * 20),
}


def draw(name, scene):
    config = configured(scrape_interval=f"{INTERVAL}s", teams=TEAMS, backends={"datadog": False}, **scene.settings)
    rules = [rule for pack in scene.packs if config.recording_rules for rule in recording_rules(pack, config)]
    # A server lists the label values of all that it holds, so each scene has its own.
    with TemporaryDirectory() as folder, serve(folder) as prometheus:
        replay, requests = prometheus.replay(scene.scrapes(), INTERVAL, rules), []
        for uid, document in documents(Kind.GRAFANA_DASHBOARD, config).items():
            board, variables = (
                uid.partition("-")[2],
                {variable["name"] for variable in document.body["templating"]["list"]},
            )
            if not (board.startswith(scene.packs) and scene.chosen.keys() <= variables):
                continue
            shown = {"board": document.body, "url": prometheus.url, "start": replay.start, "end": replay.end}
            shown["chosen"] = scene.chosen
            requests += [
                shown | {"width": width, "file": f"preview/out/{board}.{name}.{width}.png"} for width in WIDTHS
            ]
            if board == scene.for_docs:
                requests.append(
                    shown | {"width": WIDTHS[0], "height": FIRST_SCREEN, "file": f"docs/pictures/{board}.png"}
                )
        return subprocess.run(["node", "preview/src/shoot.js"], input=json.dumps(requests), text=True, cwd=ROOT)


if __name__ == "__main__":
    sys.exit(max(draw(name, SCENES[name]).returncode for name in sys.argv[1:] or SCENES))
