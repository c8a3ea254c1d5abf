"""Panels on what it costs to share a cluster, and on its nodes' states."""

from allocgauge.expr import Total
from allocgauge.model.boards import BoardSection, Chart, Figure, Table
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals import outages, preemption, waiting
from allocgauge.packs.yarn.signals.queues import QUEUE


def _of_leaves(signal: Signal, name: str) -> Figure:
    assert isinstance(signal.formula, Total)
    return Figure(signal, name, in_promql=Total(signal.formula.of.only(facts.LEAVES) > 0))


_PREEMPTED = (
    _of_leaves(preemption.CONTAINERS, "Containers"),
    *(_of_leaves(signal, f"{resource.title} lost") for resource, signal in preemption.LOST.items()),
)
WAITS_AND_PREEMPTION = BoardSection(
    "Longest waits, and preemption",
    (
        (
            Chart("Longest wait to start", (waiting.LONGEST_WAIT,), QUEUE, empty="No application had to wait."),
            Table("Preempted in the last hour", _PREEMPTED, ("queue",), opens=("queue",), empty="None was reported."),
        ),
    ),
)
_NO_COUNTS = "No ResourceManager counts any."
NODES_BY_STATE = (
    Chart("Nodes by state", (Figure(outages.IN_STATE, "Nodes"),), ("state",), empty=_NO_COUNTS),
    Table(
        "Nodes of each partition",
        (Figure(outages.OF_PARTITION_IN_STATE, "Nodes"),),
        outages.OF_PARTITION_IN_STATE.per,
        empty=_NO_COUNTS,
    ),
)
