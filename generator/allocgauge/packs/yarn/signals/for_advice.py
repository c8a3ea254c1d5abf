"""Amounts that only `advise` reads. They are on no board, and `query` does not offer them."""

from dataclasses import replace

from allocgauge.expr import Expr, Ratio, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY
from allocgauge.packs.yarn.signals import nodes


def _amount(name: str, title: str, amount: Expr) -> Signal:
    return Signal(f"yarn.{name}", title, Total(amount), definition="", reading="")


MAXIMUM = _amount("queue.memory.maximum", "Maximum memory", MEMORY.of(facts.MAXIMUM))
CAPACITY_MODE = _amount("queue.capacity_mode", "Capacity mode", facts.CAPACITY_MODE)
AM_USED = _amount("queue.am.memory.used", "Memory of ApplicationMasters", MEMORY.of(facts.AM_USED))
OF_QUEUES = (MAXIMUM, CAPACITY_MODE, AM_USED)

RUNNING_ALLOCATED = _amount("container.memory.running", "Memory of running containers", facts.RUNNING_ALLOCATED)
# A container with a peak always has an allocation, so pairing one side is enough, and reads fewer series.
PEAK = {
    resource: replace(signal, formula=Ratio.together(peak, resource.of(facts.CONTAINER_ALLOCATED).only(peak)))
    for resource, signal in nodes.PEAK.items()
    for peak in [resource.of(facts.CONTAINER_PEAK)]
}
