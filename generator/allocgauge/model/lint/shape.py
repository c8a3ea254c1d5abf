"""The one small shape into which every query language is parsed, and the ways to walk it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
VARIABLE = re.compile(r"\$\{[^}]*\}|\[\[\w+(?::\w+)?\]\]|\$[A-Za-z_]\w*")
# These tell whether or how many series exist, or whether a condition holds, and pass on no value.
_COUNTING = frozenset({"count", "group", "absent", "absent_over_time", "count_over_time", "present_over_time",
                       "timestamp", "changes", "count_nonzero", "count_not_null", "switch"})  # fmt: skip


@dataclass(frozen=True)
class Filter:
    label: str
    op: str
    value: str
    text: str

    @property
    def selects(self) -> bool:
        """Whether it picks out particular values, as opposed to excluding some or matching all."""
        return self.op == "=" or (self.op == "=~" and self.value not in (".*", ".+", "*"))


@dataclass(frozen=True)
class Series:
    name: str
    filters: tuple[Filter, ...] = ()

    def selects(self, *labels: str) -> bool:
        return any(each.label in labels and each.selects for each in self.filters)

    def has(self, label: str, value: str) -> bool:
        return any((each.label, each.value) == (label, value) and each.selects for each in self.filters)

    def value_of(self, label: str) -> str | None:
        return next((each.value for each in self.filters if each.label == label and each.selects), None)


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Aggregate:
    op: str
    of: "Node"
    labels: tuple[str, ...] = ()
    without: bool = False

    def keeps(self, label: str) -> bool:
        return (label in self.labels) != self.without


@dataclass(frozen=True)
class Call:
    name: str
    args: tuple["Node", ...]


@dataclass(frozen=True)
class Binary:
    op: str
    left: "Node"
    right: "Node"
    copied: tuple[str, ...] = ()  # labels that a many-to-one match takes from the "one" side


@dataclass(frozen=True)
class Word:
    """A string argument, or anything else that holds no series."""

    text: str


@dataclass(frozen=True)
class Unparsed:
    reason: str


Node = Series | Number | Aggregate | Call | Binary | Word | Unparsed


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Aggregate():
            return (node.of,)
        case Call():
            return node.args
        case Binary():
            return (node.left, node.right)
    return ()


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(children(node)))


def operands(node: Node) -> tuple[Node, ...]:
    """The children whose values reach the result. A guard only decides which series do."""
    match node:
        case Binary("and" | "unless", left):
            return (left,)
        case Binary(op, left, right) if op in COMPARISONS:
            return (right,) if isinstance(left, Number) else (left,)
        case Binary("*", _, Number(0)):
            return ()
        case Aggregate(name) | Call(name) if name in _COUNTING:
            return ()
    return children(node)


def valued(node: Node) -> Iterator[Node]:
    """Like `walk`, less the guards."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(operands(node)))


def may_have(node: Node, label: str) -> bool:
    """False only where the result is certain to lack the label."""
    match node:
        case Number() | Call("vector" | "scalar" | "time"):
            return False
        case Aggregate() if not node.keeps(label):
            return False
        case Call("label_replace" | "label_join", (_, Word(written), *_)) if written == label:
            return True
        case Binary(copied=copied) if label in copied:
            return True
        case Binary("and" | "unless", left):
            return may_have(left, label)
        case Aggregate() | Call() | Binary():
            return any(may_have(child, label) for child in children(node) if not isinstance(child, Word))
    return True
