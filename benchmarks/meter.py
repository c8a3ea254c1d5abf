"""What a query costs the server: CPU time, which a busy machine distorts less than wall time, and samples."""

import time
from statistics import median
from typing import NamedTuple

from benchmarks.fleet import INTERVAL, NOW


class Query(NamedTuple):
    title: str
    expr: str
    span: int = 0  # seconds; 0 is an instant query
    step: int = INTERVAL
    label: str | None = None  # list this label's values among the series that `expr` selects


class Cost(NamedTuple):
    seconds: float
    samples: int
    series: int

    def __add__(self, other):
        return Cost(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def measure(runs, rounds, patience):
    """The median cost of each (server, query). They take turns, so that all meet the same noise.

    No new round starts after `patience` seconds of CPU.
    """
    costs = []
    while len(costs) < rounds and sum(cost.seconds for round_costs in costs for cost in round_costs) < patience:
        costs.append([_run(*run) for run in runs])
    return [
        repeats[0]._replace(seconds=median(cost.seconds for cost in repeats)) for repeats in zip(*costs, strict=True)
    ]


def _run(server, query):
    when = {"start": NOW - query.span, "end": NOW, "step": query.step} if query.span else {"time": NOW}
    before = cpu_seconds(server.pid)
    if query.label:
        values = server.label_values(query.label, query.expr)
        return Cost(cpu_seconds(server.pid) - before, 0, len(values))
    data = server.api("query_range" if query.span else "query", query=query.expr, stats="all", **when)
    seconds = cpu_seconds(server.pid) - before
    return Cost(seconds, data["stats"]["samples"]["totalQueryableSamples"], len(data["result"]))


def cpu_seconds(pid):
    # Linux's clock_getcpuclockid(), which Python lacks. /proc counts only in steps of 10 ms.
    return time.clock_gettime(~pid << 3 | 2)
