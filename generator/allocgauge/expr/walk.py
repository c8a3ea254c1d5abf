"""Visiting every node of some trees."""

from collections.abc import Callable, Iterable

from allocgauge.expr.nodes import Expr


def operands(node: Expr) -> list[Expr]:
    return [child for child in vars(node).values() if isinstance(child, Expr)]


def walk(roots: Iterable[Expr], children: Callable[[Expr], Iterable[Expr]] = operands) -> list[Expr]:
    """Lists each node once, after the nodes that it reads."""
    seen: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in seen:
            for child in children(node):
                visit(child)
            seen[node] = None

    for root in roots:
        visit(root)
    return list(seen)
