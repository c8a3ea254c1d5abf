"""Works out what a faulty query meant, and puts a signal in its place.

A signal is offered only for a part of the query that has a known form, such as `allocated / allocated + free`. The rest
of the query, its scale and its threshold stay as they are.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from allocgauge.expr import Unit
from allocgauge.kit.lint.checks import Gauge, Gauges, Query
from allocgauge.kit.lint.edits import times
from allocgauge.kit.lint.patterns import PERCENT_FACTORS, Product, addends
from allocgauge.kit.lint.shape import (
    COMPARISONS,
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    SignalNode,
    path_to,
    series_in,
    swapped,
    walk,
)
from allocgauge.model.signals import Signal

_REDUCERS = ("sum", "avg", "max", "min")
_OPPOSITE = {"max": "min", "min": "max"}
# Functions that work on any vector, whatever its labels, and so can stay around a signal.
_KEPT_AROUND = frozenset({"", "round", "ceil", "floor", "abs", "clamp", "clamp_min", "clamp_max", "sort", "sort_desc",
                          "topk", "bottomk", "top", "default_zero", "scalar", "several"})  # fmt: skip
_HARMLESS_MODIFIERS = re.compile(r"(\.(fill\([^()]*\)|rollup\((avg[^()]*|\d*)\)|weighted\(\)|as_count\(\)))*")
_RANGE = re.compile(r"\[([^\]:]+)\]")

Terms = frozenset[tuple[int, str]]  # a sum of gauges: the sign (1 or -1) and the term of each


@dataclass(frozen=True)
class ParsedFigure:
    """Part of a query, reduced to `offset + scale * above / below`."""

    series: MetricSelector
    gauge: Gauge  # of the first series
    above: Terms
    below: Terms = frozenset()
    offset: float = 0
    scale: float = 1
    units_differ: bool = False
    grouping: Aggregation | None = None  # the aggregation that is applied to `above / below`
    function: str = ""  # a function over the range `window`, such as `max_over_time`
    window: str = ""

    @property
    def form(self) -> str:
        """The text by which a pack recognises the figure, such as `allocated / allocated + free`.

        Each side has its added terms in alphabetical order, then its subtracted terms, and no brackets.
        """
        sides = (sorted(side, key=lambda term: (-term[0], term[1])) for side in (self.above, self.below) if side)
        written = (" ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in side) for side in sides)
        return " / ".join(side.removeprefix("+ ") for side in written)

    @property
    def reducer(self) -> str:
        return self.grouping.op if self.grouping else ""

    def scaled(self, factor: float, added: float = 0) -> "ParsedFigure":
        return replace(self, offset=self.offset * factor + added, scale=self.scale * factor)

    def complement(self) -> "ParsedFigure":
        """The same value in terms of the rest of the whole: `free / total` is `1 - (total - free) / total`."""
        rest = (self.below - self.above) | {(-sign, name) for sign, name in self.above - self.below}
        grouping = self.grouping and _negated(self.grouping)
        return replace(self, above=rest, offset=self.offset + self.scale, scale=-self.scale, grouping=grouping)


Choice = Callable[[Query, ParsedFigure], Signal | None]


def as_signal(gauges: Gauges, choose: Choice, query: Query, series: MetricSelector) -> Node | None:
    """The query with a signal in place of the largest figure around `series`. None if `choose` has no signal for it."""
    for node in path_to(series, query.tree):
        if figure := _parsed(gauges, node):
            for candidate in (figure, figure.complement()) if figure.below else (figure,):
                if (signal := choose(query, candidate)) and (replacement := _in_place_of(candidate, signal, query)):
                    return swapped(query.tree, node, replacement)
            return None
        if not _may_hold_a_signal(node):
            return None
    return None


def _may_hold_a_signal(node: Node) -> bool:
    """Whether the node keeps its meaning with a signal inside it.

    A signal has labels of its own, so it cannot be matched with another series. A constant other than 1, 100 or 0.01
    may change what the figure means.
    """
    match node:
        case Binary(op, left, right) if op in (*COMPARISONS, "or"):
            return not (series_in(left) and series_in(right))
        case Binary(_, NumberLiteral(value), _) | Binary(_, _, NumberLiteral(value)):
            return value in PERCENT_FACTORS
        case FunctionCall(name):
            return name in _KEPT_AROUND or name.endswith("_over_time")
        case Aggregation(op, labels=(), without=False):
            return op in ("max", "min", "count")
    return False


def _parsed(gauges: Gauges, node: Node) -> ParsedFigure | None:
    match node:
        case MetricSelector(suffix=suffix) if gauge := gauges.of(node):
            plain = _HARMLESS_MODIFIERS.fullmatch(suffix)
            return ParsedFigure(node, gauge, frozenset({(1, gauge.term or gauge.role)})) if plain else None
        case FunctionCall(name, (MetricSelector(suffix=suffix) as series,)) if window := _RANGE.fullmatch(suffix):
            inner = _parsed(gauges, replace(series, suffix=""))
            return inner and replace(inner, function=name, window=window[1])
        case Aggregation(op, of, without=False) if op in _REDUCERS and (inner := _parsed(gauges, of)):
            return _grouped(inner, node)
        case Binary("+" | "-", modifiers=""):
            return _sum(gauges, node)
        case Binary("*" | "/"):
            return _product(gauges, node)
    return None


def _grouped(inner: ParsedFigure, node: Aggregation) -> ParsedFigure | None:
    if inner.grouping and not (inner.below and node.op in ("sum", "avg") and inner.reducer in ("sum", "avg")):
        return None
    return replace(inner, grouping=_negated(node) if inner.scale < 0 else node)


def _negated(grouping: Aggregation) -> Aggregation:
    """The aggregation that picks the same series once the figure is negated: `max` becomes `min`, and the reverse."""
    return replace(grouping, op=_OPPOSITE.get(grouping.op, grouping.op))


def _sum(gauges: Gauges, node: Node) -> ParsedFigure | None:
    parts = list(addends(node))
    added = sum(sign * part.value for sign, part in parts if isinstance(part, NumberLiteral))
    read = [(sign, _parsed(gauges, part)) for sign, part in parts if not isinstance(part, NumberLiteral)]
    operands = [addend for _, addend in read if addend]
    if not operands or len(operands) < len(read):
        return None
    first = operands[0]
    if len(operands) == 1:
        return first.scaled(read[0][0], added)
    terms = [(sign * inner, name) for sign, addend in read if addend for inner, name in addend.above]
    alike = all(_can_combine(first, addend) and (addend.scale, addend.gauge.unit) == (first.scale, first.gauge.unit)
                for addend in operands)  # fmt: skip
    if not alike or len(set(terms)) < len(terms):
        return None
    return replace(first, series=_with_all_filters(operands), above=frozenset(terms), offset=added)


def _product(gauges: Gauges, node: Node) -> ParsedFigure | None:
    product = Product().take(node)
    modifiers = " ".join(inner.modifiers for inner in walk(node) if isinstance(inner, Binary)).strip()
    unlike = len({_filters(series) for series in series_in(node)}) > 1
    if "group_" in modifiers or (modifiers and unlike) or not product.constant:
        return None
    match product.above, product.below:
        case [only], []:
            figure = _parsed(gauges, only)
        case [Aggregation("sum") as total], [Aggregation("count", labels=labels)] if labels == total.labels:
            figure = _parsed(gauges, replace(total, op="avg"))
        case [above], [Binary(">" | "!=", below, NumberLiteral(0), modifiers="") | below]:
            figure = _ratio(_parsed(gauges, above), _parsed(gauges, below))
        case _:
            return None
    return figure and figure.scaled(product.constant)


def _ratio(above: ParsedFigure | None, below: ParsedFigure | None) -> ParsedFigure | None:
    if not (above and below and _can_combine(above, below)):
        return None
    series, differ = _with_all_filters([above, below]), above.gauge.unit != below.gauge.unit
    return replace(above, series=series, below=below.above, scale=above.scale / below.scale, units_differ=differ)


def _filters(series: MetricSelector) -> frozenset[tuple[str, str, str]]:
    return frozenset((matcher.label, matcher.op, matcher.value) for matcher in series.filters)


def _with_all_filters(figures: list[ParsedFigure]) -> MetricSelector:
    """Series that are matched one to one have the same labels, so a filter on either is a filter on both."""
    filters = {
        (matcher.label, matcher.op, matcher.value): matcher for figure in figures for matcher in figure.series.filters
    }
    return replace(figures[0].series, filters=tuple(filters.values()))


def _can_combine(first: ParsedFigure, second: ParsedFigure) -> bool:
    """Whether both are plain amounts of one resource, over the same window and the same members."""

    def members(figure: ParsedFigure) -> object:
        grouping = figure.grouping and (figure.grouping.op, set(figure.grouping.labels), _filters(figure.series))
        return figure.gauge.resource, grouping, figure.function, figure.window

    return members(first) == members(second) and not any(figure.below or figure.offset for figure in (first, second))


def _in_place_of(figure: ParsedFigure, signal: Signal, query: Query) -> Node | None:
    extreme = figure.reducer if figure.reducer in _OPPOSITE else ""
    by = figure.grouping.labels if figure.grouping else None
    node: Node = SignalNode(signal, figure.series, by, extreme)
    if figure.function.endswith("_over_time"):
        # The query aggregates last, and the correction first. That is the same only for max of max, and so on.
        over = figure.function.removesuffix("_over_time")
        if over not in ("avg", "max", "min") or (figure.grouping and over != (extreme or "avg")):
            return None
        if over != "avg" and figure.below:
            return None  # the two sides need not have peaked together
        node = FunctionCall(figure.function, (FunctionCall("", (node,), f"[{figure.window}:]"),))
    elif figure.function and signal.unit == Unit.PERCENT:
        return None
    scale = _scale(figure, query) if signal.unit == Unit.PERCENT else figure.scale
    if scale is None:
        return None
    node = times(node, abs(scale))
    if scale < 0:
        return Binary("-", NumberLiteral(figure.offset), node)
    return Binary("+", node, NumberLiteral(figure.offset)) if figure.offset else node


def _scale(figure: ParsedFigure, query: Query) -> float | None:
    """The factor that brings a signal in percent to the scale of the part that it replaces, or None if none does."""
    if abs(figure.scale) not in PERCENT_FACTORS:
        return None  # it was divided by a count of cores, say, and is a share of something else
    # A ratio of different units is on no scale at all, so only the panel or a threshold can tell which was meant.
    if figure.units_differ and abs(figure.scale) == 1 and not (figure.offset or _is_read_as_a_fraction(query)):
        return figure.scale
    in_percent = not figure.below and figure.gauge.unit.startswith("percent")
    return figure.scale if in_percent else figure.scale / 100


def _is_read_as_a_fraction(query: Query) -> bool:
    limits = (node.right for node in walk(query.tree) if isinstance(node, Binary) and node.op in COMPARISONS)
    return query.unit == "percentunit" or any(
        isinstance(limit, NumberLiteral) and 0 < limit.value <= 1 for limit in limits
    )
