"""Print the counts in docs/testing.md, and the figures by release: python -m tests.lab.yarn.tally [SEED...]

Without seeds it reads the recordings. With seeds it starts a new random cluster for each, and judges only those.
"""

import sys
import tempfile
from collections import Counter, defaultdict

from tests.lab.yarn.random_clusters import RANDOM, random_cluster
from tests.lab.yarn.record import run
from tests.lab.yarn.scenarios import BY_RELEASE, KINDS, RELEASES
from tests.support.prometheus import serve
from tests.support.yarn_limits import reason, unexplained
from tests.support.yarn_recordings import EXPORTERS, load
from tests.support.yarn_verdicts import RIGHT, WITHHELD, WRONG, replay, replay_declared


def table(head, rows):
    print(*(f"| {' | '.join(map(str, row))} |" for row in [head, ["---"] * len(head), *rows]), "", sep="\n")


def counts(verdicts):
    groups = defaultdict(Counter)
    for verdict in verdicts:
        groups[verdict.exporter, "recorded" if verdict.recorded else "inline"][verdict.outcome] += 1
    outcomes = [RIGHT, WITHHELD, WRONG]
    table(
        ["exporter", "queries", *outcomes],
        [[*key, *(count[outcome] for outcome in outcomes)] for key, count in groups.items()],
    )
    reasons = Counter(
        (verdict.outcome, reason(verdict), verdict.recorded) for verdict in verdicts if verdict.exporter == "jmx"
    )
    cases = dict.fromkeys(key[:2] for key in reasons if key[0] != RIGHT)
    rows = [[*case, reasons[*case, False], reasons[*case, True]] for case in cases]
    table(["through jmx", "because", "inline", "recorded"], rows)
    print(*unexplained(verdicts), sep="\n")


def by_release(verdicts):
    """For each figure under load, the kinds of cluster in which it is always right."""
    kinds, missed = defaultdict(set), defaultdict(set)
    for verdict in verdicts:
        if verdict.moment.name == "loaded" and not verdict.recorded:
            release, kind = verdict.cluster.split("-")
            key = verdict.figure.signal + (", labelled" if verdict.figure.partition else ""), release
            (kinds if verdict.outcome == RIGHT else missed)[key].add(kind)

    def cell(*key):
        return ", ".join(kind for kind in KINDS if kind in kinds[key] - missed[key]) or "none" if missed[key] else "all"

    figures = sorted({figure for figure, _ in [*kinds, *missed]})
    table(["figure", *RELEASES], [[figure, *(cell(figure, release) for release in RELEASES)] for figure in figures])


def tally(prometheus, clusters):
    for title, judge in ("Nothing declared", replay), ("Kind declared", replay_declared):
        print(f"{title}:\n")
        counts([verdict for exporter in EXPORTERS for verdict in judge(prometheus, clusters, exporter)])


def started(seed):
    with tempfile.TemporaryDirectory() as folder:
        return run(random_cluster(int(seed)), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, serve(folder) as prometheus:
        if seeds := sys.argv[1:]:
            tally(prometheus, {f"random-{seed}": started(seed) for seed in seeds})
        else:
            by_release(replay(prometheus, {name: load(name) for name in BY_RELEASE}, "jmx"))
            tally(prometheus, {name: load(name) for name in RANDOM})
