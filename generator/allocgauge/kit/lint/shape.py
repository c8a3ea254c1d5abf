"""The small tree into which every query language is parsed, and the ways to walk it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from allocgauge.model.signals import Signal

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
# A dashboard's variable, or what HCL, Go's templates or Jinja will fill in.
VARIABLE = re.compile(r"\$\{[^{}]*\}|\$[A-Za-z_]\w*|\{\{[^{}]*\}\}|\[\[[\s\w.$-][^\[\]]*\]\]")
ANY_MATCHERS = "?"  # the operator of a variable that stands for whole matchers
# Functions that tell whether or how many series exist, or whether a condition holds, and pass on no value.
_COUNTING = frozenset({"count", "group", "absent", "absent_over_time", "count_over_time", "present_over_time",
                       "timestamp", "changes", "count_nonzero", "count_not_null", "switch"})  # fmt: skip


@dataclass(frozen=True)
class Filter:
    label: str
    op: str
    value: str
    text: str

    @classmethod
    def matcher(cls, label: str, op: str, value: str) -> Self:
        return cls(label, op, value, f"{label}{op}{json.dumps(value, ensure_ascii=False)}")

    @property
    def selects(self) -> bool:
        """Whether it picks out particular values, as opposed to excluding some or matching all."""
        return self.op == "=" or (self.op == "=~" and self.value not in (".*", ".+", "*"))


@dataclass(frozen=True)
class MetricSelector:
    name: str
    filters: tuple[Filter, ...] = ()
    suffix: str = ""  # its range and offset, or Datadog's modifiers

    @property
    def may_select_anything(self) -> bool:
        return any(matcher.op == ANY_MATCHERS for matcher in self.filters)

    def selects(self, *labels: str) -> bool:
        return any(matcher.label in labels and matcher.selects for matcher in self.filters)

    def has(self, label: str, value: str) -> bool:
        return any((matcher.label, matcher.value) == (label, value) and matcher.selects for matcher in self.filters)

    def value_of(self, label: str) -> str | None:
        return next((matcher.value for matcher in self.filters if matcher.label == label and matcher.selects), None)


@dataclass(frozen=True)
class NumberLiteral:
    value: float


@dataclass(frozen=True)
class Aggregation:
    op: str
    of: "Node"
    labels: tuple[str, ...] = ()
    without: bool = False
    parameter: "Node | None" = None

    def keeps(self, label: str) -> bool:
        return (label in self.labels) != self.without


@dataclass(frozen=True)
class FunctionCall:
    """A call of a function. One with no name stands for a pair of brackets."""

    name: str
    args: tuple["Node", ...]
    suffix: str = ""  # a subquery's range, or the grouping of `topk`


@dataclass(frozen=True)
class Binary:
    op: str
    left: "Node"
    right: "Node"
    copied: tuple[str, ...] = ()  # labels that a many-to-one match takes from the "one" side
    modifiers: str = ""  # all that follows the operator, such as `bool` and `on (job)`


@dataclass(frozen=True)
class Word:
    """A string argument, a variable, or anything else that holds no series."""

    text: str


@dataclass(frozen=True)
class Unparsed:
    """A query with a fault of syntax."""

    reason: str


@dataclass(frozen=True)
class Unknown:
    """A query that may well be valid, but that lint cannot read."""

    reason: str


@dataclass(frozen=True)
class SignalNode:
    """In a correction, a signal that takes the place of part of a query."""

    signal: Signal
    series: MetricSelector  # the series that it replaces, whose filters are kept
    by: tuple[str, ...] | None  # the user's labels, or None for a value for each series
    extreme: str = ""  # `max` or `min`: take that of each group's members, not the figure of the whole group


Node = MetricSelector | NumberLiteral | Aggregation | FunctionCall | Binary | Word | Unparsed | Unknown | SignalNode


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Aggregation():
            return (node.of,)
        case FunctionCall():
            return node.args
        case Binary():
            return (node.left, node.right)
    return ()


def walk(node: Node, below: Callable[[Node], tuple[Node, ...]] = children) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(below(node)))


def series_in(node: Node) -> list[MetricSelector]:
    return [inner for inner in walk(node) if isinstance(inner, MetricSelector)]


def path_to(wanted: Node, node: Node) -> list[Node]:
    """The nodes from `node` down to `wanted`, or an empty list if `wanted` is not in the tree."""
    if node is wanted:
        return [node]
    return next(([node, *below] for child in children(node) if (below := path_to(wanted, child))), [])


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    """Applies `change` to every node, from the leaves up. A subtree in which nothing changes stays the same object."""
    inner = tuple(rewritten(child, change) for child in children(node))
    if any(new is not old for new, old in zip(inner, children(node), strict=True)):
        match node:
            case Aggregation():
                node = replace(node, of=inner[0])
            case FunctionCall():
                node = replace(node, args=inner)
            case Binary():
                node = replace(node, left=inner[0], right=inner[1])
    return change(node)


def swapped(tree: Node, old: Node, new: Node) -> Node:
    return rewritten(tree, lambda node: new if node is old else node)


def operands(node: Node) -> tuple[Node, ...]:
    """The children whose values reach the result. A guard, such as the right side of `and`, only picks series."""
    match node:
        case Binary("and" | "unless", left):
            return (left,)
        case Binary(op, left, right) if op in COMPARISONS:
            return (right,) if isinstance(left, NumberLiteral | Word) else (left,)
        case Binary("*", _, NumberLiteral(0)):
            return ()
        case Aggregation(name) | FunctionCall(name) if name in _COUNTING:
            return ()
    return children(node)


def valued(node: Node) -> Iterator[Node]:
    """The nodes whose values reach the result: like `walk`, but without the guards."""
    return walk(node, operands)


def may_have(node: Node, label: str) -> bool:
    """Whether the result may have the label. False only where it is certain to lack it."""
    match node:
        case NumberLiteral() | FunctionCall("vector" | "scalar" | "time"):
            return False
        case Aggregation() if not node.keeps(label):
            return False
        case FunctionCall("label_replace" | "label_join", (_, Word(written), *_)) if written[1:-1] == label:
            return True
        case Binary(copied=copied) if label in copied:
            return True
        case Binary("and" | "unless", left):
            return may_have(left, label)
        case Aggregation() | FunctionCall() | Binary():
            return any(may_have(child, label) for child in children(node) if not isinstance(child, Word))
    return True
