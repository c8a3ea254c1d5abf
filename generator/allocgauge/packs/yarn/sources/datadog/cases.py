"""Datadog cannot give each group a constant or a formula of its own, so such groups get separate queries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from allocgauge.expr import Expr, Match, Scope, Unit, conjunction
from allocgauge.expr.switches import Amount, Cases
from allocgauge.packs.yarn.settings import Guarantee

# The Agent runs a check every 15 s, at a different moment on each host. This bridges one missed run.
FILL = ".fill(last, 30)"
BELOW_ROOT = Match("queue", ("root",), negate=True)


@dataclass(frozen=True)
class Case:
    scope: Scope
    name: str = ""
    guarantee: Guarantee | None = None
    labelled: bool = False
    in_ratio: bool = False  # its facts are divided by each other, not shown as amounts

    def given(self, unit: Unit) -> Expr | None:
        value = self.guarantee and (self.guarantee.vcores if unit == Unit.VCORES else self.guarantee.memory_mb)
        return Amount(value, unit) if value else None

    def within(self, match: Match, name: str = "") -> "Case":
        scope = replace(self.scope, where=(*self.scope.where, match))
        return replace(self, scope=scope, name=f"{self.name} {name}".strip())


def whole_cluster(scope: Scope) -> Scope:
    """The scope of a cluster's figure in a queue's formula. Datadog joins equal groupings, or an ungrouped operand."""
    by = scope.by if scope.by <= {"cluster"} else frozenset()
    return Scope(by, tuple(one for one in scope.where if one.dim == "cluster"))


def whole(scope: Scope) -> Iterator[Case]:
    yield Case(scope)


def by_partition(scope: Scope, guarantees: Sequence[Guarantee] = ()) -> Iterator[Case]:
    labels = list(dict.fromkeys(["", *(one.partition for one in guarantees)]))
    for label in labels:
        case = Case(scope, labelled=bool(label)).within(Match("partition", (label,)), label and f"partition {label}")
        yield from by_guarantee(case, [one for one in guarantees if one.partition == label])
    yield Case(scope, labelled=True).within(Match("partition", tuple(labels), negate=True), "labelled partitions")


def by_guarantee(case: Case, guarantees: Sequence[Guarantee]) -> Iterator[Case]:
    queues = tuple(dict.fromkeys(one.queue for one in guarantees))
    yield case.within(Match("queue", queues, negate=True)) if queues else case
    for queue in queues:
        own = case.within(Match("queue", (queue,)), queue)
        by_cluster = {one.cluster or "": one for one in guarantees if one.queue == queue}
        clusters = tuple(filter(None, by_cluster))
        others = own.within(Match("cluster", clusters, negate=True)) if clusters else own
        yield replace(others, guarantee=by_cluster.get(""))
        for cluster in clusters:
            yield replace(own.within(Match("cluster", (cluster,)), f"in {cluster}"), guarantee=by_cluster[cluster])


def figure(cases: Iterator[Case], build: Callable[[Case], Expr], exact_given: Sequence[Unit] = ()) -> Expr:
    """The cases that the query's filters leave. One is exact if the config gives all the units in `exact_given`."""
    every = list(cases)
    left = [case for case in every if conjunction(case.scope.where) is not None] or every[:1]
    exact = frozenset(case.name for case in left if exact_given and all(map(case.given, exact_given)))
    trees = {case.name: build(case) for case in left}
    return trees[""] if list(trees) == [""] else Cases(trees, exact)
