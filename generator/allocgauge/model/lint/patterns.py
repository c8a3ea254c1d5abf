"""Kinds of mistake that any scheduler's metrics allow. A pack binds each to its own gauges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from allocgauge.model.lint.checks import Gauge, Gauges, Query
from allocgauge.model.lint.shape import (
    COMPARISONS,
    Aggregate,
    Binary,
    Call,
    Node,
    Number,
    Series,
    operands,
    valued,
    walk,
)

_COUNTER_FUNCTIONS = frozenset({"rate", "irate", "increase", "per_second", "per_minute", "per_hour", "monotonic_diff"})
_PERCENT_FACTORS = (1, 100, 0.01)


@dataclass
class Product:
    """A run of multiplications and divisions, taken apart."""

    above: list[Node] = field(default_factory=list)
    below: list[Node] = field(default_factory=list)
    constant: float = 1

    @property
    def converts(self) -> bool:
        """Whether its constant does more than turn a fraction into a percentage or back."""
        return abs(self.constant) not in _PERCENT_FACTORS

    def take(self, node: Node, inverted: bool = False) -> "Product":
        match node:
            case Binary("*" | "/" as op, left, right):
                self.take(left, inverted).take(right, inverted != (op == "/"))
            case Number(value):
                self.constant *= 1 / value if inverted and value else value
            case _:
                (self.below if inverted else self.above).append(node)
        return self


def products(node: Node) -> Iterator[Product]:
    """Every longest product whose value reaches the result."""
    inner = operands(node)
    if isinstance(node, Binary) and node.op in "*/":
        yield (product := Product().take(node))
        inner = (*product.above, *product.below)
    for each in inner:
        yield from products(each)


def read_in(gauges: Gauges, *nodes: Node) -> list[Series]:
    """The series among `gauges` whose values reach these nodes."""
    return [series for node in nodes for series in gauges.among(valued(node))]


def divides_by(gauges: Gauges, tree: Node) -> bool:
    return any(read_in(gauges, *product.below) for product in products(tree))


def beside_a_ratio(gauges: Gauges, query: Query) -> bool:
    """Whether its panel also shows a ratio of these gauges, or a recording rule, which may be one."""
    return any(divides_by(gauges, tree) or reads_a_record(tree) for tree in query.beside)


def reads_a_record(tree: Node) -> bool:
    return any(isinstance(node, Series) and ":" in node.name for node in valued(tree))


def rate_of_gauge(gauges: Gauges, query: Query) -> Iterator[Series]:
    for node in walk(query.tree):
        if isinstance(node, Call) and node.name in _COUNTER_FUNCTIONS:
            yield from read_in(gauges, *node.args)


def mixed_units(gauges: Gauges, query: Query) -> Iterator[Series]:
    for node in walk(query.tree):
        if isinstance(node, Binary) and (node.op in "+-" or node.op in COMPARISONS):
            left, right = _amount(gauges, node.left), _amount(gauges, node.right)
            if left and right and left[1].unit != right[1].unit:
                yield left[0]
    for product in products(query.tree):
        if len(product.above) == len(product.below) == 1:
            used, of = _amount(gauges, product.above[0]), _amount(gauges, product.below[0])
            if used and of and not _may_divide(used[1], of[1], product):
                yield used[0]


def _may_divide(used: Gauge, of: Gauge, product: Product) -> bool:
    if used.unit == of.unit:
        return True
    # Like over like is a rate of exchange, such as the memory allocated per core allocated.
    return used.role == of.role or (used.resource == of.resource and product.converts)


def _amount(gauges: Gauges, node: Node) -> tuple[Series, Gauge] | None:
    """The series whose unit the node is in, where that is known and no constant has converted it."""
    match node:
        case Series():
            gauge = gauges.of(node)
            return (node, gauge) if gauge else None
        case Binary("*" | "/"):
            product = Product().take(node)
            plain = len(product.above) == 1 and not product.below and not product.converts
            return _amount(gauges, product.above[0]) if plain else None
        case Binary("^" | "%"):
            return None
    return next((_amount(gauges, first) for first in operands(node)), None)


def mean_of_ratios(gauges: Gauges, members: tuple[tuple[str, ...], ...], query: Query) -> Iterator[Series]:
    """`members` lists the sets of labels that tell one series from the next: grouping by one combines nothing."""
    for node in valued(query.tree):
        if not isinstance(node, Aggregate) or node.op not in ("avg", "sum"):
            continue
        if any(all(map(node.keeps, labels)) for labels in members):
            continue
        for product in _outermost_products(node.of):
            above = [amount for each in product.above if (amount := _amount(gauges, each))]
            below = [amount for each in product.below if (amount := _amount(gauges, each))]
            if len(above) == len(product.above) == len(below) == 1:
                yield above[0][0]


def _outermost_products(node: Node) -> Iterator[Product]:
    if isinstance(node, Binary) and node.op in "*/":
        yield Product().take(node)
    elif not isinstance(node, Aggregate):
        for each in operands(node):
            yield from _outermost_products(each)


def clamped_at_zero(gauges: Gauges, query: Query) -> Iterator[Series]:
    for node in valued(query.tree):
        match node:
            case Call("clamp_min" | "clamp" | "max", (inner, Number(0), *_)) | Call("abs", (inner,)):
                # A difference may rightly fall below zero.
                if not any(isinstance(each, Binary) and each.op == "-" for each in valued(inner)):
                    yield from read_in(gauges, inner)


def aggregations(node: Node, above: tuple[Aggregate, ...] = ()) -> Iterator[tuple[Series, tuple[Aggregate, ...]]]:
    """Each series whose value reaches the result, with the aggregations on its way there, innermost first."""
    if isinstance(node, Series):
        yield node, above
    for each in operands(node):
        yield from aggregations(each, (node, *above) if isinstance(node, Aggregate) else above)


def summed_over(labels: Sequence[str], above: tuple[Aggregate, ...]) -> bool:
    """Whether the first aggregation to keep none of these labels adds its series up."""
    return next((each.op == "sum" for each in above if not any(map(each.keeps, labels))), False)


def is_simple(query: Query) -> bool:
    """Whether it is PromQL with one selector, so that its text can be edited safely."""
    return query.language == "prometheus" and sum(isinstance(node, Series) for node in walk(query.tree)) == 1
