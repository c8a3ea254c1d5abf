"""PromQL text together with what is known of its result's labels, which decides how two of them must be matched."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from allocgauge.backends.prometheus.promql.text import Text, aggregate, binary, copy_label, with_label
from allocgauge.expr import Arithmetic, Fallback, Keep, Restrict, Union

REDUCED = "reduced"  # the series have their dimensions' labels and no others
MIXED = "mixed"  # they have other labels too, and nothing is known of those


class Selector(NamedTuple):
    text: str
    copies: tuple[tuple[str, str], ...] = ()  # each label to add, and the one whose value it takes

    def read(self, before: str = "", after: str = "") -> str:
        """A range or an offset must follow the selector itself, so its labels are copied last."""
        text = before + self.text + after
        for new, old in self.copies:
            text = copy_label(text, new, old)
        return text


@dataclass(frozen=True)
class Vector:
    text: Text
    labels: Mapping[str, tuple[str, ...]]  # by dimension
    family: str = REDUCED
    # Set where the vector is just their union, so that a range can be appended to each.
    selectors: tuple[Selector, ...] = ()
    scalar: bool = False
    unaggregated: "Vector | None" = None  # the operand of its aggregation, which will do where only presence matters
    records: frozenset[str] = frozenset()  # the names of the recording rules that its text reads

    def labels_of(self, dims: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(label for dim in sorted(dims) for label in self.labels.get(dim, ())))

    def with_text(self, text: Text | str) -> "Vector":
        return Vector(Text(text) if isinstance(text, str) else text, self.labels, self.family, records=self.records)

    def relabelled(self, text: str) -> "Vector":
        return Vector(Text(text), self.labels, MIXED, records=self.records)

    def reduced_to(self, dims: Iterable[str], text: Text) -> "Vector":
        return Vector(text, {dim: self.labels[dim] for dim in dims if dim in self.labels}, records=self.records)

    def aggregated(self, reducer: str, dims: Iterable[str]) -> "Vector":
        reduced = self.reduced_to(dims, Text(aggregate(reducer, self.labels_of(dims), self.text.text)))
        family = self.family if reduced.labels == self.labels else MIXED
        return replace(reduced, unaggregated=Vector(self.text, reduced.labels, family))

    def across(self, labels: Container[str], reducer: str) -> "Vector":
        """The vector aggregated over these labels, which are among those of the dimension `cluster`."""
        kept = tuple(label for label in self.labels.get("cluster", ()) if label not in labels)
        if kept == self.labels.get("cluster", ()):
            return self
        by_dim = {dim: own for dim, own in {**self.labels, "cluster": kept}.items() if own}
        text = Text(aggregate(reducer, replace(self, labels=by_dim).labels_of(by_dim), self.text.text))
        return Vector(text, by_dim, records=self.records)

    def one_for_each(self, dims: Iterable[str]) -> Text:
        """The vector's text, with at most one series for each value of the dimensions."""
        return self.text if self.family == REDUCED else Text(aggregate("max", self.labels_of(dims), self.text.text))

    def tagged(self, dim: str, label: str, value: str) -> "Vector":
        labels = {**self.labels, dim: (label,)}
        text = Text(f"vector({self.text.text})") if self.scalar else self.text
        if not value:
            return Vector(text, labels, self.family, records=self.records)
        family = self.family if self.family in (REDUCED, MIXED) else f"{self.family} with {label}"
        return Vector(Text(with_label(text.text, label, value)), labels, family, records=self.records)

    def without(self, dim: str) -> "Vector":
        """The vector without a dimension. Its series may keep that dimension's labels, so matching must name labels."""
        if dim not in self.labels:
            return self
        kept = {other: labels for other, labels in self.labels.items() if other != dim}
        return Vector(self.text, kept, MIXED, records=self.records)

    def made_of(self, *parts: "Vector") -> "Vector":
        """The same vector, known to read whatever records these parts of its text read."""
        records = self.records.union(*(part.records for part in parts))
        return self if records == self.records else replace(self, records=records)

    def is_like(self, other: "Vector") -> bool:
        """Whether series that agree on their dimensions have equal labels, so that PromQL matches them with no `on`."""
        return self.family == other.family != MIXED and (self.family != REDUCED or self.labels == other.labels)


def extreme(which: str, left: Vector | None, right: Vector | None) -> Vector | None:
    """PromQL has no function of two vectors, so a label keeps them apart until an aggregation picks one."""
    if not left or not right:
        return left or right
    both = binary(Text(with_label(left.text.text, "side", "1")), "or", right.text).text
    if left.is_like(right):
        return left.with_text(f"{which} without (side) ({both})").made_of(right)
    return left.reduced_to(left.labels, Text(aggregate(which, left.labels_of(left.labels), both))).made_of(right)


def joined(vector: Vector | None, place: Vector | None) -> Vector | None:
    if not vector or not place:
        return None
    shared = vector.labels.keys() & place.labels.keys()
    copied = ", ".join(place.labels_of(place.labels.keys() - shared))
    text = binary(vector.text, "*", place.text, f"{_on(vector, place, shared)} group_left ({copied})")
    return Vector(text, {**place.labels, **vector.labels}, MIXED).made_of(vector, place)


def _on(left: Vector, right: Vector, dims: Iterable[str]) -> str:
    """One side may have been aggregated over some of its cluster's labels."""
    lost = set(left.labels_of(["cluster"])) - set(right.labels_of(["cluster"]))
    return f"on ({', '.join(label for label in left.labels_of(dims) if label not in lost)})"


def join(
    node: Arithmetic | Keep | Restrict | Fallback, left: Vector | None, right: Vector | None, may_repeat: bool = False
) -> Vector | None:
    """The two vectors under the node's operator, with whatever `on` and `group_left` their labels need.

    With `may_repeat`, several series can agree on all dimensions, and that must not make the query fail.
    """
    op = "or" if isinstance(node, Fallback) else node.op
    if not left or not right:
        return {"or": left or right, "unless": left}.get(op)
    return _join(node, op, left, right, may_repeat).made_of(left, right)


def _join(
    node: Arithmetic | Keep | Restrict | Fallback, op: str, left: Vector, right: Vector, may_repeat: bool
) -> Vector:
    if left.scalar or right.scalar:
        return (right if left.scalar else left).with_text(binary(left.text, op, right.text))

    if isinstance(node, Union):
        family = left.family if left.is_like(right) else MIXED
        return replace(left.with_text(binary(left.text, op, right.text)), family=family)
    on = None
    if isinstance(node, Restrict):
        on, right = node.on, right.unaggregated or right
    if on is None and left.is_like(right):
        alike = left.with_text(binary(left.text, op, right.text))
        return alike if isinstance(node, Restrict) else replace(alike, labels={**right.labels, **left.labels})

    shared = left.labels.keys() & right.labels.keys() if on is None else on
    matching = _on(left, right, shared)
    if op in ("and", "unless"):
        return left.with_text(binary(left.text, op, right.text, matching))
    if op == "or":
        return replace(left.with_text(binary(left.text, op, right.text, matching)), family=MIXED)
    left_text, right_text = (side.one_for_each(shared) if may_repeat else side.text for side in (left, right))
    left_width, right_width = ((len(side.labels), len(side.labels_of(side.labels))) for side in (left, right))
    if left_width == right_width:
        return left.reduced_to(shared, binary(left_text, op, right_text, matching))
    if left_width > right_width:
        return left.with_text(binary(left.text, op, right_text, f"{matching} group_left ()"))
    return right.with_text(binary(left_text, op, right.text, f"{matching} group_right ()"))
