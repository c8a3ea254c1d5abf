"""The partitions and queues that get a Datadog query of their own, because their formula or guarantee differs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from allocgauge.expr import Match, Scope, Unit
from allocgauge.kit.datadog.cases import Case
from allocgauge.packs.yarn.settings import Guarantee

BELOW_ROOT = Match("queue", ("root",), negate=True)
UNLABELLED, UNDER_A_LABEL = Match("partition", ("",)), Match("partition", ("",), negate=True)
LABELLED = "labelled"  # the kind of a case that covers only partitions with a node label


def by_partition(scope: Scope, guarantees: Sequence[Guarantee] = ()) -> Iterator[Case]:
    """The cases of the default partition, those of each partition in `guarantees`, and one for all other partitions."""
    labels = list(dict.fromkeys(["", *(guarantee.partition for guarantee in guarantees)]))
    for label in labels:
        case = Case(scope, kind=LABELLED if label else "")
        case = case.within(Match("partition", (label,)), label and f"partition {label}")
        yield from by_guarantee(case, [guarantee for guarantee in guarantees if guarantee.partition == label])
    yield Case(scope, kind=LABELLED).within(Match("partition", tuple(labels), negate=True), "labelled partitions")


def by_guarantee(case: Case, guarantees: Sequence[Guarantee]) -> Iterator[Case]:
    """Splits a case into one for the queues that `guarantees` does not list, and one for each queue that it lists.

    A queue that is listed for a single cluster gets a further case for that cluster.
    """
    queues = tuple(dict.fromkeys(guarantee.queue for guarantee in guarantees))
    yield case.within(Match("queue", queues, negate=True)) if queues else case
    for queue in queues:
        of_queue = case.within(Match("queue", (queue,)), queue)
        amounts = {guarantee.cluster or "": _amounts(guarantee) for guarantee in guarantees if guarantee.queue == queue}
        clusters = tuple(filter(None, amounts))
        elsewhere = of_queue.within(Match("cluster", clusters, negate=True)) if clusters else of_queue
        yield replace(elsewhere, constants=amounts.get("", {}))
        for cluster in clusters:
            yield replace(of_queue.within(Match("cluster", (cluster,)), f"in {cluster}"), constants=amounts[cluster])


def _amounts(guarantee: Guarantee) -> dict[Unit, float]:
    by_unit = {Unit.VCORES: guarantee.vcores, Unit.MIB: guarantee.memory_mb}
    return {unit: amount for unit, amount in by_unit.items() if amount is not None}
