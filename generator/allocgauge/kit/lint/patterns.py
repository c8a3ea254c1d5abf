"""Kinds of mistake that any scheduler's metrics allow. A pack binds each to its own gauges."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from allocgauge.kit.lint.checks import Gauge, Gauges, Query
from allocgauge.kit.lint.shape import (
    COMPARISONS,
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    operands,
    series_in,
    valued,
    walk,
)

RATES = frozenset({"rate", "irate", "per_second", "per_minute", "per_hour"})
COUNTER_FUNCTIONS = RATES | {"increase", "monotonic_diff"}
CHANGES = COUNTER_FUNCTIONS | {"delta", "idelta", "deriv", "diff", "derivative"}
PERCENT_FACTORS = (1, 100, 0.01)


@dataclass
class Product:
    """A run of multiplications and divisions, as `constant * above / below`."""

    above: list[Node] = field(default_factory=list)
    below: list[Node] = field(default_factory=list)
    constant: float = 1

    @property
    def converts(self) -> bool:
        """Whether its constant does more than turn a fraction into a percentage or back."""
        return abs(self.constant) not in PERCENT_FACTORS

    def take(self, node: Node, inverted: bool = False) -> "Product":
        """Multiplies the product by the node, or divides it if `inverted`. Returns the product."""
        match node:
            case Binary("*" | "/" as op, left, right):
                self.take(left, inverted).take(right, inverted != (op == "/"))
            case NumberLiteral(value):
                self.constant *= 1 / value if inverted and value else value
            case _:
                (self.below if inverted else self.above).append(node)
        return self


def products(node: Node) -> Iterator[Product]:
    """Each whole run of multiplications and divisions whose value reaches the result."""
    inner = operands(node)
    if isinstance(node, Binary) and node.op in ("*", "/"):
        yield (product := Product().take(node))
        inner = (*product.above, *product.below)
    for operand in inner:
        yield from products(operand)


def read_in(gauges: Gauges, *nodes: Node) -> list[MetricSelector]:
    """The series among `gauges` whose values reach these nodes."""
    return [series for node in nodes for series in gauges.among(valued(node))]


def divides_by(gauges: Gauges, tree: Node) -> bool:
    return any(read_in(gauges, *product.below) for product in products(tree))


def beside_a_ratio(gauges: Gauges, query: Query) -> bool:
    """Whether its panel also shows a ratio of these gauges, or a recording rule, which may be one."""
    return any(divides_by(gauges, tree) or reads_a_record(tree) for tree in query.beside)


def reads_a_record(tree: Node) -> bool:
    return any(isinstance(node, MetricSelector) and ":" in node.name for node in valued(tree))


def under(functions: Container[str], gauges: Gauges, query: Query) -> Iterator[MetricSelector]:
    """The series among `gauges` that are given to one of these functions."""
    for node in walk(query.tree):
        if isinstance(node, FunctionCall) and node.name in functions:
            yield from read_in(gauges, *node.args)


def mixed_units(gauges: Gauges, query: Query) -> Iterator[MetricSelector]:
    return (series for series, *_ in unit_clashes(gauges, query.tree))


def unit_clashes(gauges: Gauges, tree: Node) -> Iterator[tuple[MetricSelector, Gauge, Node, Gauge]]:
    """Each pair of operands whose units do not fit, as (series, its gauge, the other operand, that one's gauge)."""
    for node in walk(tree):
        if isinstance(node, Binary) and (node.op in ("+", "-") or node.op in COMPARISONS):
            left, right = _amount(gauges, node.left), _amount(gauges, node.right)
            if left and right and left[1].unit != right[1].unit:
                yield *left, node.right, right[1]
    for product in products(tree):
        amounts = [amount for factor in (*product.above, *product.below) if (amount := _amount(gauges, factor))]
        if len(amounts) == len(product.above) + len(product.below) == 2 and product.above:
            first, (_, second) = amounts
            if not product.below or not _may_divide(first[1], second, product):
                yield *first, (product.below or product.above)[-1], second


def _may_divide(used: Gauge, of: Gauge, product: Product) -> bool:
    if used.unit == of.unit:
        return True
    # Two gauges with one role give a meaningful rate, such as the memory allocated per core allocated.
    return used.role == of.role or (used.resource == of.resource and product.converts)


def _amount(gauges: Gauges, node: Node) -> tuple[MetricSelector, Gauge] | None:
    """The series and gauge that give the node its unit. None if that is unknown, or a constant has converted it."""
    match node:
        case MetricSelector():
            gauge = gauges.of(node)
            return (node, gauge) if gauge else None
        case Binary("*" | "/"):
            product = Product().take(node)
            plain = len(product.above) == 1 and not product.below and not product.converts
            return _amount(gauges, product.above[0]) if plain else None
        case Binary("^" | "%"):
            return None
    return next((_amount(gauges, first) for first in operands(node)), None)


def mean_of_ratios(gauges: Gauges, members: tuple[tuple[str, ...], ...], query: Query) -> Iterator[MetricSelector]:
    """The numerator of each ratio that is averaged or summed.

    `members` lists the sets of labels that identify one series. Grouping by such a set combines nothing, so it passes.
    """
    for node in valued(query.tree):
        if not isinstance(node, Aggregation) or node.op not in ("avg", "sum"):
            continue
        if any(all(map(node.keeps, labels)) for labels in members):
            continue
        for product in _outermost_products(node.of):
            above = [amount for factor in product.above if (amount := _amount(gauges, factor))]
            below = [amount for factor in product.below if (amount := _amount(gauges, factor))]
            if len(above) == len(product.above) == len(below) == 1:
                yield above[0][0]


def _outermost_products(node: Node) -> Iterator[Product]:
    if isinstance(node, Binary) and node.op in ("*", "/"):
        yield Product().take(node)
    elif not isinstance(node, Aggregation):
        for operand in operands(node):
            yield from _outermost_products(operand)


def clamps(gauges: Gauges, query: Query) -> Iterator[tuple[Node, Node]]:
    """Each node that keeps one of these gauges from going below zero, paired with the operand that it clamps."""
    for node in valued(query.tree):
        match node:
            case FunctionCall("clamp_min" | "clamp" | "max", (inner, NumberLiteral(0), *_)) | FunctionCall(
                "abs", (inner,)
            ):
                hidden = gauges
            # In a rule, or beside other series, a comparison is a condition and hides nothing. `> 0` is a condition in
            # a panel too, unless the gauge is an allocation: `pending > 0` asks where work waits.
            case Binary(">" | ">=" as op, inner, NumberLiteral(0), modifiers="") if _is_drawn_alone(query):
                hidden = gauges if op == ">=" else gauges.playing("allocated")
            case _:
                continue
        # A difference may rightly fall below zero.
        if read_in(hidden, inner) and not any(isinstance(part, Binary) and part.op == "-" for part in valued(inner)):
            yield node, inner


def _is_drawn_alone(query: Query) -> bool:
    return query.drawn and len(series_in(query.tree)) == 1


def clamped_at_zero(gauges: Gauges, query: Query) -> list[MetricSelector]:
    return read_in(gauges, *(inner for _, inner in clamps(gauges, query)))


def used_over_free(used: Gauges, free: Gauges, query: Query) -> Iterator[MetricSelector]:
    """The `used` series that are divided by a `free` one, where the result is shown as a percentage."""
    for product in products(query.tree):
        above, below = (
            [series for factor in side for series in series_in(factor)] for side in (product.above, product.below)
        )
        is_a_share = product.constant == 100 or "percent" in query.unit
        if is_a_share and len(above) == len(below) == 1 and free.of(below[0]):
            yield from read_in(used, *product.above)


def addends(node: Node, sign: int = 1) -> Iterator[tuple[int, Node]]:
    """The terms of a run of additions and subtractions, each with its sign."""
    if isinstance(node, Binary) and node.op in ("+", "-"):
        yield from addends(node.left, sign)
        yield from addends(node.right, sign if node.op == "+" else -sign)
    else:
        yield sign, node


def aggregations(
    node: Node, above: tuple[Aggregation, ...] = ()
) -> Iterator[tuple[MetricSelector, tuple[Aggregation, ...]]]:
    """Each series whose value reaches the result, with the aggregations on its way there, innermost first."""
    if isinstance(node, MetricSelector):
        yield node, above
    for operand in operands(node):
        yield from aggregations(operand, (node, *above) if isinstance(node, Aggregation) else above)


def summed_over(labels: Sequence[str], above: tuple[Aggregation, ...]) -> bool:
    """Whether the first aggregation to keep none of these labels adds its series up."""
    return next((aggregation.op == "sum" for aggregation in above if not any(map(aggregation.keeps, labels))), False)
