"""What a faulty query meant, and a signal in its place.

A signal is offered only for a part of the query that reads as a known form, such as `allocated / allocated + free`.
The rest of the query, its scale and its threshold stay as they are.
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
# These work on any vector, whatever its labels.
_AROUND = frozenset({"", "round", "ceil", "floor", "abs", "clamp", "clamp_min", "clamp_max", "sort", "sort_desc",
                     "topk", "bottomk", "top", "default_zero", "scalar", "several"})  # fmt: skip
_HARMLESS_MODIFIERS = re.compile(r"(\.(fill\([^()]*\)|rollup\((avg[^()]*|\d*)\)|weighted\(\)|as_count\(\)))*")
_RANGE = re.compile(r"\[([^\]:]+)\]")

Terms = frozenset[tuple[int, str]]  # each with its sign


@dataclass(frozen=True)
class Reading:
    """Part of a query, as `offset + scale * above / below`."""

    series: MetricSelector
    gauge: Gauge  # of the first series
    above: Terms
    below: Terms = frozenset()
    offset: float = 0
    scale: float = 1
    units_differ: bool = False
    grouping: Aggregation | None = None  # of `above / below`
    function: str = ""  # over a range, which is `window`
    window: str = ""

    @property
    def form(self) -> str:
        """Such as `allocated / allocated + free`: the added terms of each side in alphabetical order, then the rest."""
        sides = (sorted(side, key=lambda term: (-term[0], term[1])) for side in (self.above, self.below) if side)
        written = (" ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in side) for side in sides)
        return " / ".join(side.removeprefix("+ ") for side in written)

    @property
    def reducer(self) -> str:
        return self.grouping.op if self.grouping else ""

    def then(self, factor: float, added: float = 0) -> "Reading":
        return replace(self, offset=self.offset * factor + added, scale=self.scale * factor)

    def complement(self) -> "Reading":
        """The same value, from the other part of the whole: what is free is 1 less what is used."""
        rest = (self.below - self.above) | {(-sign, name) for sign, name in self.above - self.below}
        grouping = self.grouping and _for_the_negative(self.grouping)
        return replace(self, above=rest, offset=self.offset + self.scale, scale=-self.scale, grouping=grouping)


Choice = Callable[[Query, Reading], Signal | None]


def as_signal(gauges: Gauges, choose: Choice, query: Query, series: MetricSelector) -> Node | None:
    """The query with a signal for the largest part around this series whose form `choose` knows."""
    for node in path_to(series, query.tree):
        if reading := _read(gauges, node):
            for one in (reading, reading.complement()) if reading.below else (reading,):
                if (signal := choose(query, one)) and (figure := _in_place_of(one, signal, query)):
                    return swapped(query.tree, node, figure)
            return None
        if not _may_hold_a_signal(node):
            return None
    return None


def _may_hold_a_signal(node: Node) -> bool:
    """A signal has labels of its own, so it cannot meet another series. An odd constant may change the meaning."""
    match node:
        case Binary(op, left, right) if op in (*COMPARISONS, "or"):
            return not (series_in(left) and series_in(right))
        case Binary(_, NumberLiteral(value), _) | Binary(_, _, NumberLiteral(value)):
            return value in PERCENT_FACTORS
        case FunctionCall(name):
            return name in _AROUND or name.endswith("_over_time")
        case Aggregation(op, labels=(), without=False):
            return op in ("max", "min", "count")
    return False


def _read(gauges: Gauges, node: Node) -> Reading | None:
    match node:
        case MetricSelector(suffix=suffix) if gauge := gauges.of(node):
            plain = _HARMLESS_MODIFIERS.fullmatch(suffix)
            return Reading(node, gauge, frozenset({(1, gauge.term or gauge.role)})) if plain else None
        case FunctionCall(name, (MetricSelector(suffix=suffix) as series,)) if found := _RANGE.fullmatch(suffix):
            inner = _read(gauges, replace(series, suffix=""))
            return inner and replace(inner, function=name, window=found[1])
        case Aggregation(op, of, without=False) if op in _REDUCERS and (inner := _read(gauges, of)):
            return _grouped(inner, node)
        case Binary("+" | "-", modifiers=""):
            return _sum(gauges, node)
        case Binary("*" | "/"):
            return _product(gauges, node)
    return None


def _grouped(inner: Reading, node: Aggregation) -> Reading | None:
    if inner.grouping and not (inner.below and node.op in ("sum", "avg") and inner.reducer in ("sum", "avg")):
        return None
    return replace(inner, grouping=_for_the_negative(node) if inner.scale < 0 else node)


def _for_the_negative(grouping: Aggregation) -> Aggregation:
    """Where a figure is highest, its negative is lowest."""
    return replace(grouping, op=_OPPOSITE.get(grouping.op, grouping.op))


def _sum(gauges: Gauges, node: Node) -> Reading | None:
    parts = list(addends(node))
    added = sum(sign * each.value for sign, each in parts if isinstance(each, NumberLiteral))
    read = [(sign, _read(gauges, each)) for sign, each in parts if not isinstance(each, NumberLiteral)]
    readings = [each for _, each in read if each]
    if not readings or len(readings) < len(read):
        return None
    first = readings[0]
    if len(readings) == 1:
        return first.then(read[0][0], added)
    terms = [(sign * inner, name) for sign, each in read if each for inner, name in each.above]
    alike = all(_go_together(first, each) and (each.scale, each.gauge.unit) == (first.scale, first.gauge.unit)
                for each in readings)  # fmt: skip
    if not alike or len(set(terms)) < len(terms):
        return None
    return replace(first, series=_with_all_filters(readings), above=frozenset(terms), offset=added)


def _product(gauges: Gauges, node: Node) -> Reading | None:
    product = Product().take(node)
    modifiers = " ".join(each.modifiers for each in walk(node) if isinstance(each, Binary)).strip()
    unlike = len({_filters(each) for each in series_in(node)}) > 1
    if "group_" in modifiers or (modifiers and unlike) or not product.constant:
        return None
    match product.above, product.below:
        case [only], []:
            reading = _read(gauges, only)
        case [Aggregation("sum") as total], [Aggregation("count", labels=labels)] if labels == total.labels:
            reading = _read(gauges, replace(total, op="avg"))
        case [above], [Binary(">" | "!=", below, NumberLiteral(0), modifiers="") | below]:
            reading = _ratio(_read(gauges, above), _read(gauges, below))
        case _:
            return None
    return reading and reading.then(product.constant)


def _ratio(above: Reading | None, below: Reading | None) -> Reading | None:
    if not (above and below and _go_together(above, below)):
        return None
    series, differ = _with_all_filters([above, below]), above.gauge.unit != below.gauge.unit
    return replace(above, series=series, below=below.above, scale=above.scale / below.scale, units_differ=differ)


def _filters(series: MetricSelector) -> frozenset[tuple[str, str, str]]:
    return frozenset((each.label, each.op, each.value) for each in series.filters)


def _with_all_filters(readings: list[Reading]) -> MetricSelector:
    """Series that are matched one to one have the same labels, so a filter on either is a filter on both."""
    filters = {(one.label, one.op, one.value): one for each in readings for one in each.series.filters}
    return replace(readings[0].series, filters=tuple(filters.values()))


def _go_together(one: Reading, other: Reading) -> bool:
    """Whether they are plain amounts of one resource, for the same members."""

    def members(each: Reading) -> object:
        grouping = each.grouping and (each.grouping.op, set(each.grouping.labels), _filters(each.series))
        return each.gauge.resource, grouping, each.function, each.window

    return members(one) == members(other) and not any(each.below or each.offset for each in (one, other))


def _in_place_of(reading: Reading, signal: Signal, query: Query) -> Node | None:
    extreme = reading.reducer if reading.reducer in _OPPOSITE else ""
    by = reading.grouping.labels if reading.grouping else None
    node: Node = SignalNode(signal, reading.series, by, extreme)
    if reading.function.endswith("_over_time"):
        # The two steps can change places only if they are of one kind.
        over = reading.function.removesuffix("_over_time")
        if over not in ("avg", "max", "min") or (reading.grouping and over != (extreme or "avg")):
            return None
        if over != "avg" and reading.below:
            return None  # the two sides need not have peaked together
        node = FunctionCall(reading.function, (FunctionCall("", (node,), f"[{reading.window}:]"),))
    elif reading.function and signal.unit == Unit.PERCENT:
        return None
    scale = _scale(reading, query) if signal.unit == Unit.PERCENT else reading.scale
    if scale is None:
        return None
    node = times(node, abs(scale))
    if scale < 0:
        return Binary("-", NumberLiteral(reading.offset), node)
    return Binary("+", node, NumberLiteral(reading.offset)) if reading.offset else node


def _scale(reading: Reading, query: Query) -> float | None:
    """What brings a signal in percent to the scale of the part that it replaces."""
    if abs(reading.scale) not in PERCENT_FACTORS:
        return None  # it was divided by a count of cores, say, and is a share of something else
    # A ratio of different units is on no scale at all, so only the panel or a threshold can tell which was meant.
    if reading.units_differ and abs(reading.scale) == 1 and not (reading.offset or _is_read_as_a_fraction(query)):
        return reading.scale
    in_percent = not reading.below and reading.gauge.unit.startswith("percent")
    return reading.scale if in_percent else reading.scale / 100


def _is_read_as_a_fraction(query: Query) -> bool:
    limits = (node.right for node in walk(query.tree) if isinstance(node, Binary) and node.op in COMPARISONS)
    return query.unit == "percentunit" or any(
        isinstance(each, NumberLiteral) and 0 < each.value <= 1 for each in limits
    )
