"""What it costs Prometheus to open each board over an hour, in charts of the naive ratio."""

import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from allocgauge.api import load_config
from allocgauge.documents import Kind
from benchmarks import fleet, report, workload
from benchmarks.meter import measure
from benchmarks.report import rounded
from benchmarks.subjects import SUBJECTS
from tests.support import grafana
from tests.support.packs import documents
from tests.support.prometheus import serve

SIZES = {"nomad": 2_000, "yarn": 200}


def run(scale, only, mixin):
    for name, size in SIZES.items():
        subject, size = SUBJECTS[name], round(size * scale)
        with TemporaryDirectory() as folder, serve(Path(folder, "server")) as server:
            fleet.load(server, subject.generate(size))
            found = _after_init(server, Path(folder, "allocgauge.yaml"))
            recorded = found.model_copy(update={"recording_rules": True})
            fleet.backfill(server, workload.records(recorded))
            configs = {"no config": subject.config(False), "after `init`": found, "recorded": recorded}
            naive = workload.chart("naive", subject.naive_ratio(next(iter(subject.naive)), subject.label))
            boards = {form: documents(Kind.GRAFANA_DASHBOARD, config) for form, config in configs.items()}
            rows = [
                (key, *(_cell(server, naive, f"{key}, {form}", boards[form][key].body) for form in configs))
                for key in boards["no config"]
                if re.search(only, key)
            ]
            if mixin and name == "nomad":
                rows += [
                    (title, rounded(_cost(server, naive, title, queries)), "", "")
                    for title, queries in _of_mixin(server, mixin)
                ]
            yield f"{size:,} {subject.members}. In brackets, with the collapsed rows open.\n"
            yield report.table(("board, on All", *configs), rows)


def _after_init(server, path):
    options = ["--prometheus", server.url, "--at", str(fleet.NOW), "-c", path]
    subprocess.run([sys.executable, "-m", "allocgauge", "init", *options], stdout=subprocess.DEVNULL, check=True)
    return load_config(path)


def _cell(server, naive, title, board):
    shut = board | {"panels": [panel for panel in board["panels"] if not panel.get("collapsed")]}
    at_first = list(workload.of_board(shut))
    collapsed = [query for query in workload.of_board(board) if query not in at_first]
    first, rest = _cost(server, naive, title, at_first), _cost(server, naive, title, collapsed, patience=5)
    return f"{rounded(first)} ({rounded(first + rest)})"


def _cost(server, naive, title, queries, patience=20):
    """Each query's cost is logged. The naive ratio runs among the queries, so that it meets the same noise."""
    runs = [run for first in range(0, len(queries), 8) for run in (naive, *queries[first : first + 8])] + [naive]
    costs = list(zip(runs, measure([(server, run) for run in runs], rounds=7, patience=patience), strict=True))
    unit = mean(cost.seconds for run, cost in costs if run is naive)
    in_units = [(run, cost.seconds / unit) for run, cost in costs if run is not naive]
    for query, cost in in_units:
        print(f"{cost:8.2f}  {title}: {query.title}", file=sys.stderr)
    return sum(cost for _, cost in in_units)


def _of_mixin(server, path):
    """The mixin's board of jobs repeats its charts for each node, and so has no figure for a whole job."""
    targets = [target for _, target in grafana.panel_queries(json.loads(path.read_text())) if "expr" in target]
    nodes = server.label_values("instance", "nomad_client_uptime")
    each_node = [workload.chart(node, target["expr"], instance=node) for node in nodes for target in targets]
    yield "the mixin's Jobs", each_node
    yield "its charts once, for all nodes together", [workload.chart("all", target["expr"]) for target in targets]
