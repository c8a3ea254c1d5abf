"""One pack's queries, on a fleet and on a tenth of it."""

import re
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory

from benchmarks import fleet, report, workload
from benchmarks.meter import Cost, Query, measure
from benchmarks.report import Verdict, rounded
from tests.support.packs import promql
from tests.support.prometheus import serve

FORMS = {"inline": False, "recorded": True}
# A query is run again until it has taken this long.
RULE_SECONDS, PANEL_SECONDS = 4, 0.2


def run(subject, scale, only):
    """Yields the report, piece by piece."""
    size = round(subject.size * scale)
    with ExitStack() as stack:
        servers = [stack.enter_context(serve(stack.enter_context(TemporaryDirectory()))) for _ in range(2)]
        for server, members in zip(servers, (size // 10, size), strict=True):
            series = fleet.load(server, subject.generate(members))
            own = (rule for rule in workload.records(subject.config(False)) if re.match(r"alert:[a-z]", rule["record"]))
            fleet.backfill(server, [*workload.records(subject.config(True)), *own])
        yield f"{size:,} {subject.members}, {series:,} series.\n"
        yield from _report(subject, *servers, only)


def _report(subject, small, large, only):
    verdicts, units = _headlines(subject, small, large)
    rows, rules = [], defaultdict(list)
    for form, recorded in FORMS.items():
        for title, queries in workload.groups(subject.config(recorded), subject.chosen).items():
            if not re.search(only, f"{title}, {form}"):
                continue
            are_rules = title in (workload.RECORDS, workload.ALERTS)
            totals, slowest = _sweep(
                f"{title}, {form}", queries, (small, large), RULE_SECONDS if are_rules else PANEL_SECONDS
            )
            total, unit = totals[-1], units[large]
            growth = rounded(total.seconds / totals[0].seconds)
            costs = rounded(total.seconds / unit), rounded(slowest / unit)
            rows.append((title, form, str(len(queries)), *costs, growth, f"{total.samples:,}"))
            if are_rules:
                rules[form] += queries
    verdicts += [verdict for form, queries in rules.items() for verdict in _rules(subject, form, queries, large)]
    yield report.verdicts(verdicts)
    on_large, on_small = (round(units[server] * 1000) for server in (large, small))
    yield f"Below, the unit is the naive ratio: {on_large} ms, or {on_small} ms on the tenth.\n"
    yield report.table(("queries", "form", "count", "cost", "costliest", "growth", "samples"), sorted(rows))


def _rules(subject, form, queries, server):
    """Rules and readings take turns, since the machine's speed varies."""
    readings = workload.each_metric_once(subject.pack, subject.config(False), queries)
    costs = measure([(server, query) for query in (*queries, *readings)], rounds=5, patience=120)
    cost, floor = (sum(part, Cost(0, 0, 0)) for part in (costs[: len(queries)], costs[len(queries) :]))
    what = f"all rules, {form}"
    yield Verdict(
        f"{what}: of reading their metrics once",
        cost.seconds / floor.seconds,
        subject.rules_limit,
        samples=cost.samples,
    )
    yield Verdict(f"{what}: of their interval", cost.seconds / fleet.INTERVAL, None)


def _headlines(subject, small, large):
    """The targets for single ratios, and the seconds of the first naive one on each server."""
    comparisons = [comparison for signal in subject.naive for comparison in _comparisons(subject, signal, small, large)]
    runs = [run for _, ours, theirs, _ in comparisons for run in (ours, theirs)]
    unit = Query("", subject.naive_ratio(next(iter(subject.naive)), ""))
    runs = list(dict.fromkeys([*runs, (small, unit), (large, unit)]))
    costs = dict(zip(runs, measure(runs, rounds=15, patience=300), strict=True))
    assert all(cost.series for cost in costs.values()), "a query found nothing: is the scale too small?"
    verdicts = [
        Verdict(what, costs[ours].seconds / costs[theirs].seconds, limit, samples=costs[ours].samples)
        for what, ours, theirs, limit in comparisons
    ]
    return verdicts, {server: costs[server, unit].seconds for server in (small, large)}


def _comparisons(subject, signal, small, large):
    """(what, a run, the run that it is divided by, the target)"""
    name, dim = signal.split(".")[-2], subject.dim

    def ours(recorded, by=(), **where):
        return Query("", promql(signal, subject.config(recorded), by, **where))

    if subject.usual:
        for title, by, label in ((name, (), ""), (f"{name} by {dim}", [dim], subject.label)):
            usual, naive = Query("", subject.usual), Query("", subject.naive_ratio(signal, label))
            yield f"{title}, recorded: of the mixin's query", (large, ours(True, by)), (large, usual), 0.5
            yield f"{title}, inline: of the naive ratio", (large, ours(False, by)), (large, naive), 3
        naive = Query("", subject.naive_ratio(signal, f"namespace, {subject.label}"), span=1800)
        for child_jobs in ("folded", "apart"):
            config = replace(subject, prometheus={"child_jobs": child_jobs}).config(False)
            what = (
                f"{name} by namespace and job over 30 minutes, inline, `child_jobs: {child_jobs}`: of the naive ratio"
            )
            yield what, (large, Query("", promql(signal, config, subject.chosen), span=1800)), (large, naive), 3
    naive = Query("", subject.naive_ratio(signal, subject.label))
    yield f"naive {name} by {dim}, for comparison: growth", (large, naive), (small, naive), None
    for form, recorded in FORMS.items():
        single, every = ours(recorded, **subject.chosen), ours(recorded, [dim])
        yield (
            f"{name} of one {dim}, {form}: growth",
            (large, single),
            (small, single),
            2 if recorded else subject.inline_growth_limit,
        )
        yield f"{name} by {dim}, {form}: growth", (large, every), (small, every), 12


@cache  # some panels are the same in both forms
def _on_each(query, servers, patience):
    return measure([(server, query) for server in servers], rounds=5, patience=patience)


def _sweep(title, queries, servers, patience):
    """The total cost on each server, and the seconds of the costliest query on the last. Each query is logged."""
    costs = []
    for query in queries:
        costs.append(_on_each(query, servers, patience))
        milliseconds = " ".join(f"{cost.seconds * 1000:8.1f}" for cost in costs[-1])
        print(f"{milliseconds:17} ms {costs[-1][-1].samples:10,} samples  {title}: {query.title}", file=sys.stderr)
    totals = [sum(column, Cost(0, 0, 0)) for column in zip(*costs, strict=True)]
    return totals, max(row[-1].seconds for row in costs)
