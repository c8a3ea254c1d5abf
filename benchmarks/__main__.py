"""Prints Markdown tables of results. The cost of each single query goes to stderr."""

import argparse
from pathlib import Path

from benchmarks import (
    alert_defaults,
    board_cost,
    exporter_cost,
    generator_cost,
    history_cost,
    probe_cost,
    query_cost,
    queue_charts,
    replay_cost,
    sizing,
)
from benchmarks.subjects import SUBJECTS

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "--part",
    action="append",
    choices=[
        "alert-defaults",
        "boards",
        "exporter",
        "generator",
        "history",
        "probe",
        "queue-charts",
        "replay",
        "sizing",
        *SUBJECTS,
    ],
    help="default: all but alert-defaults, history, replay, sizing and yarn-jmx",
)
parser.add_argument(
    "--only", default="", metavar="REGEX", help="only these groups of queries, such as 'alerts, inline'"
)
parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
parser.add_argument("--mixin", type=Path, help="for boards: nomad-jobs.json of the Nomad mixin in grafana/jsonnet-libs")
parser.add_argument("--traces", type=Path, default=Path("traces"), help="for sizing and alert-defaults")
options = parser.parse_args()

# The generator goes first: a child's peak memory counts this process's, which the fleets swell.
for part in sorted(
    options.part or ["boards", "exporter", "generator", "nomad", "probe", "queue-charts", "yarn", "yarn-declared"],
    key=lambda part: part != "generator",
):
    if part == "generator":
        pieces = generator_cost.run(options.scale)
    elif part == "boards":
        pieces = board_cost.run(options.scale, options.only, options.mixin)
    elif part == "exporter":
        pieces = exporter_cost.run(options.scale)
    elif part == "history":
        pieces = history_cost.run(options.scale)
    elif part == "replay":
        pieces = replay_cost.run(options.scale)
    elif part == "alert-defaults":
        pieces = alert_defaults.run(options.traces)
    elif part == "sizing":
        pieces = sizing.run(options.traces)
    elif part == "probe":
        pieces = probe_cost.run(options.scale)
    elif part == "queue-charts":
        pieces = queue_charts.run(options.scale)
    else:
        pieces = query_cost.run(SUBJECTS[part], options.scale, options.only)
    print(f"### {part}\n")
    for piece in pieces:
        print(piece, flush=True)
