"""PromQL text together with what is known of its result's labels, which decides how two of them must be matched."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from allocgauge.dialects.promql_text import Text, binary
from allocgauge.expr import Arithmetic, Fallback, Keep, Restrict

REDUCED = "reduced"  # the series have their dimensions' labels and no others
MIXED = "mixed"  # they have other labels too, and nothing is known of those


@dataclass(frozen=True)
class Vector:
    text: Text
    labels: Mapping[str, tuple[str, ...]]  # by dimension
    family: str = REDUCED
    selectors: tuple[str, ...] = ()  # where the vector is just their union, so that a range can be appended to each
    scalar: bool = False

    def labels_of(self, dims: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(label for dim in sorted(dims) for label in self.labels.get(dim, ())))

    def saying(self, text: Text | str) -> "Vector":
        return Vector(Text(text) if isinstance(text, str) else text, self.labels, self.family)

    def relabelled(self, text: str) -> "Vector":
        return Vector(Text(text), self.labels, MIXED)

    def reduced_to(self, dims: Iterable[str], text: Text) -> "Vector":
        return Vector(text, {dim: self.labels[dim] for dim in dims if dim in self.labels})


def join(node: Arithmetic | Keep | Restrict | Fallback, left: Vector | None, right: Vector | None) -> Vector | None:
    op = "or" if isinstance(node, Fallback) else node.op
    if not left or not right:
        return left or right if op == "or" else left if op == "unless" else None
    if left.scalar or right.scalar:
        return (right if left.scalar else left).saying(binary(left.text, op, right.text))

    on = node.on if isinstance(node, Restrict) else None
    shared = left.labels.keys() & right.labels.keys() if on is None else on
    alike = left.family == right.family != MIXED and (left.family != REDUCED or left.labels == right.labels)
    if alike and on is None:
        return left.saying(binary(left.text, op, right.text))

    matching = f"on ({', '.join(left.labels_of(shared))})"
    if op in ("and", "unless"):
        return left.saying(binary(left.text, op, right.text, matching))
    if op == "or":
        return replace(left.saying(binary(left.text, op, right.text, matching)), family=MIXED)
    if len(left.labels) == len(right.labels):
        return left.reduced_to(shared, binary(left.text, op, right.text, matching))
    wide, side = (left, "left") if len(left.labels) > len(right.labels) else (right, "right")
    return wide.saying(binary(left.text, op, right.text, f"{matching} group_{side} ()"))
