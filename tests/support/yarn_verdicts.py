"""Our YARN figures beside REST's, each classed as right, withheld or wrong."""

from collections import defaultdict
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

from tests.support.packs import configured, promql, recording_rules
from tests.support.yarn_recordings import Moment, kind_of
from tests.support.yarn_rest import RESOURCES, Figure

RIGHT, WITHHELD, WRONG = "right", "withheld", "wrong"
OF_QUEUE = ["of_guarantee", "of_maximum", "used", "guarantee", "pending"]
SIGNALS = {
    **{f"yarn.queue.{resource}.{name}": ["queue", "partition"] for resource in RESOURCES for name in OF_QUEUE},
    "yarn.queue.dominant.of_guarantee": ["queue", "partition"],
    "yarn.queue.am.of_limit": ["queue", "partition"],
    **{
        f"yarn.{scope}.{resource}.{name}": dims
        for scope, dims in [("cluster", []), ("partition", ["partition"])]
        for resource in RESOURCES
        for name in ("allocated", "demanded")
    },
}
INTERVAL = 15


class Verdict(NamedTuple):
    cluster: str
    moment: Moment
    exporter: str
    recorded: bool
    figure: Figure
    ours: float | None

    @property
    def outcome(self):
        """A figure that we show although it has no meaning is wrong."""
        if self.ours is None:
            return WITHHELD
        right = self.moment.truth.get(self.figure)
        return RIGHT if right and right.admits(self.ours) else WRONG

    def __str__(self):
        where = " ".join([self.cluster, self.moment.name, self.exporter, "recorded" if self.recorded else "inline"])
        return f"{where} {' '.join(self.figure)}: {self.ours}, REST has {self.moment.truth.get(self.figure)}"


def config_for(exporter, interval=INTERVAL, kind=()):
    """`kind` is pairs of a key and its value."""
    prometheus = {"exporter": exporter, "cluster_label": "cluster", "kind": dict(kind)}
    return configured(scrape_interval=f"{interval}s", yarn={"prometheus": prometheus})


@cache
def queries(exporter, recorded, interval=INTERVAL, kind=()):
    config = config_for(exporter, interval, kind)
    return {signal: promql(signal, config, ["cluster", *dims], recorded) for signal, dims in SIGNALS.items()}


def figure_of(signal, labels):
    return Figure(signal, labels.get("queue", ""), labels.get("partition", "").removeprefix("(default)"))


def judge(cluster, moment, exporter, recorded, ours):
    """A Verdict on each figure, ours or REST's, except those that REST cannot settle."""
    figures = sorted(figure for figure in {*ours, *moment.truth} if moment.truth.get(figure, True))
    return [Verdict(cluster, moment, exporter, recorded, figure, ours.get(figure)) for figure in figures]


def replay(prometheus, recordings, exporter, held=1, kind=()):
    """The Verdicts on {cluster: [Moment]}, inline and recorded. Each moment lasts `held` scrapes.

    All the clusters report to one server at once, which is quick, and shows that none leaks into another.
    """
    recordings = {name: moments for name, moments in recordings.items() if moments[0].pages(exporter)}
    lives = [
        [scrape for moment in moments for scrape in moment.scrapes(exporter, held, cluster=name)]
        for name, moments in recordings.items()
    ]
    scrapes = [list(chain(*together)) for together in zip_longest(*lives, fillvalue=[])]
    played = prometheus.replay(scrapes, INTERVAL, recording_rules("yarn", config_for(exporter, kind=kind)))
    first, step = played.start + (held - 1) * INTERVAL, held * INTERVAL
    verdicts = []
    for recorded in False, True:
        ours = defaultdict(dict)
        for signal, query in queries(exporter, recorded, kind=kind).items():
            for labels, points in prometheus.query_range(query, first, played.end, step):
                for at, value in points:
                    figures = ours[labels["cluster"], (at - first) // step]
                    assert figure_of(signal, labels) not in figures, f"two series of {signal} for {labels}"
                    figures[figure_of(signal, labels)] = value
        for name, moments in recordings.items():
            for index, moment in enumerate(moments):
                verdicts += judge(name, moment, exporter, recorded, ours[name, index])
    return verdicts


def replay_declared(prometheus, recordings, exporter, held=1):
    """As `replay`, with each cluster's kind in the config."""
    by_kind = defaultdict(dict)
    for name, moments in recordings.items():
        if moments[0].pages(exporter):
            by_kind[tuple(kind_of(moments).items())][name] = moments
    return [verdict for kind, alike in by_kind.items() for verdict in replay(prometheus, alike, exporter, held, kind)]
