"""Finds cheaply where a rule may fire, so that it need be evaluated in full only there.

To fire, a rule must be active at several evaluations in a row, so every firing includes one of a few evenly spaced
probes. A subject is ruled out at a probe if it had no samples lately, or if its figure is short of the threshold.
The rest are suspects. The firings are therefore the same as with no screening.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cache, reduce
from operator import or_

from allocgauge import expr
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.replay.conditions import Condition
from allocgauge.backends.prometheus.replay.slices import Advance, Evaluated, aligned, evaluate
from allocgauge.backends.prometheus.rules import BRIDGED_SCRAPES
from allocgauge.backends.scope import scope_of
from allocgauge.expr import Dims, Expr, Match, Metric, OverTime, Span, walk
from allocgauge.kit.history.archive import FIVE_MINUTES, HOUR, Period

_WINDOW = 2 * HOUR  # the suspects of this much time are evaluated together
_NAMES_IN_A_QUERY = 50
_LONGEST_LOOK_BACK = timedelta(hours=4)  # every window would read a longer one again
_FEWEST_STEPS = 3  # between probes
_SHORT_OF = {">": "<=", ">=": "<", "<": ">="}


def screened(
    api: PrometheusApi, condition: Condition, evaluations: Period, advance: Advance
) -> list[tuple[str, Period]] | None:
    """Narrower queries that together have every firing of the condition, or None if it cannot be screened."""
    dialect, step = condition.dialect, condition.dialect.scrape_seconds
    spacing = condition.pending + step
    if not (spacing >= _FEWEST_STEPS * step and condition.op and (query := _suspects_query(condition))):
        return None
    owned = [dim.name for dim in condition.pack.dimensions if dim.owned and dim.name in condition.alert.by]
    dim, window = next(iter(dialect.labels(owned)), ""), math.ceil(_WINDOW / spacing) * spacing

    def digest(suspect: Evaluated) -> Iterator[tuple[int, str]]:
        # A probe on the edge of two windows speaks for both.
        for number in {*(suspect.times // window).tolist(), *((suspect.times - 1) // window).tolist()}:
            yield int(number) * window, condition.subject(suspect.labels).get(dim, "")

    suspects, probes = defaultdict(set), aligned(evaluations.start, evaluations.end - step, spacing)
    for start, name in evaluate(api, query, probes, spacing, digest, advance):
        suspects[start].add(name)

    @cache
    def among(names: tuple[str, ...]) -> str:
        return condition.query_among(Match(dim, names)) if dim else condition.query

    return [
        (among(names[first : first + _NAMES_IN_A_QUERY]), part)
        for start in sorted(suspects)
        if (part := Period(max(start, evaluations.start), min(start + window, evaluations.end))).seconds > 0
        for names in [tuple(sorted(suspects[start]))]
        for first in range(0, len(names), _NAMES_IN_A_QUERY)
    ]


def _suspects_query(condition: Condition) -> str | None:
    alert, dialect, selection = condition.alert, condition.dialect, condition.instance.selection
    scope = scope_of(alert.signal, ("cluster", *alert.by), selection.where, selection.without)
    figure = alert.signal.formula.build(scope)
    origins = _origins(figure, dialect.scrape_seconds)
    look_back = timedelta(seconds=max(origins.values(), default=0))
    if not origins or look_back > _LONGEST_LOOK_BACK or any(not scope.by <= metric.dims for metric in origins):
        return None
    lately = look_back + timedelta(seconds=FIVE_MINUTES + BRIDGED_SCRAPES * dialect.scrape_seconds)
    sampled = dialect.compile(reduce(or_, (scope.roll_up(OverTime("count", of, lately), "max") for of in origins)))
    if look_back:  # such a figure counts events, and costs as much at the probes alone as at every evaluation
        return sampled
    judged = figure.unless(scope.roll_up(alert.except_for, "max")) if alert.except_for else figure
    # Of several replicas the highest figure counts, which bounds a mix of outcomes only from above.
    outcomes = _outcomes(judged, scope.by) if condition.op != "<" else [judged]
    short = (f"({dialect.compile(outcome)}) {_SHORT_OF[condition.op]} {condition.threshold!r}" for outcome in outcomes)
    return f"({sampled}) unless ({' and '.join(short)})"


def _outcomes(node: Expr, by: Dims) -> list[Expr]:
    """Cheaper nodes, of which one has this one's value. They spare the probes a test that looks far back.

    Such a test holds or fails for a whole subject, so the figure is as if it held, or as if it failed.
    """
    match node:
        case expr.Restrict(_, left, test) if left.dims <= by and any(map(_looks_far_back, walk([test]))):
            return [left, left.unless(left)]
        case expr.Arithmetic() | expr.Fallback() | expr.Restrict():
            return [replace(node, left=outcome) for outcome in _outcomes(node.left, by)]
        case expr.Aggregate(final=True) | expr.Convert() | expr.Where():
            return [replace(node, of=outcome) for outcome in _outcomes(node.of, by)]
    return [node]


def _looks_far_back(node: Expr) -> bool:
    return isinstance(node, OverTime) and isinstance(node.window, timedelta) and node.window > _LONGEST_LOOK_BACK


def _origins(node: Expr, scrape_seconds: int) -> dict[Metric, int]:
    """Each series of the node comes from one of these metrics, up to so many seconds earlier. Empty if not known."""

    def seconds(span: Span) -> int:
        return int(span.total_seconds()) if isinstance(span, timedelta) else int(span) * scrape_seconds

    match node:
        case Metric():
            return {node: 0}
        case expr.Arithmetic() | expr.Keep() | expr.Restrict():
            return _origins(node.left, scrape_seconds)
        case expr.Aggregate() | expr.Convert() | expr.InEachReplica() | expr.Named() | expr.Where():
            return _origins(node.of, scrape_seconds)
        case OverTime(_, of, window, offset):
            further = seconds(window) + seconds(offset)
            return {metric: back + further for metric, back in _origins(of, scrape_seconds).items()}
        case expr.Fallback() | expr.Switch():
            sides = [_origins(side, scrape_seconds) for side in expr.operands(node)]
            if all(sides):
                return {of: max(side.get(of, 0) for side in sides) for of in reduce(or_, sides)}
    return {}
