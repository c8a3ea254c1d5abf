"""The facts about nodes in each state, as the active ResourceManager counts them."""

from collections.abc import Collection
from functools import reduce

from allocgauge.expr import Expr, Fact, Tagged, Union
from allocgauge.model.signals import Unavailable
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.signals import outages, waiting
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import KNOWS_NODES

_IN_EACH_STATE: list[Expr] = [Tagged(gauge, "state", state) for state, gauge in m.NODES.items()]

FACTS: dict[Fact, Expr] = {
    facts.NODES: reduce(Union, _IN_EACH_STATE).only(KNOWS_NODES).reduce("max", facts.NODES.dims),
    facts.LISTED_AS_LOST: m.LOST_NODES,
}
_ONLY_FROM_REST = {
    signal.id: Unavailable(reason, "Set `yarn.prometheus.exporter: rest`.")
    for signal, reason in (
        (outages.OUT_OF_SERVICE, "The gauges count unhealthy and lost nodes, and do not name them."),
        (outages.OF_PARTITION_IN_STATE, "The gauges count nodes only for the whole cluster."),
        (waiting.LONGEST_WAIT, "No gauge has the time for which an application has been waiting."),
    )
}
_UNCOUNTED = Unavailable("The exporter leaves out NumActiveNMs, and its stand-in is no count of nodes.")


def lacking(missing: Collection[str]) -> dict[str, Unavailable]:
    """By signal id, what the gauges cannot give if the exporter leaves out those in `missing`."""
    uncounted = outages.SIGNALS if "NumActiveNMs" in missing else ()
    return {signal.id: _UNCOUNTED for signal in uncounted} | _ONLY_FROM_REST
