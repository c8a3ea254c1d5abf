"""Amounts that only `advise` and `usage` read. They are on no board, and `query` does not offer them."""

from dataclasses import replace

from allocgauge.expr import Expr, Ratio, Total
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY
from allocgauge.packs.yarn.resources import UNREAD_GPUS, others
from allocgauge.packs.yarn.signals import nodes


def _amount(name: str, title: str, amount: Expr) -> Signal:
    return Signal(f"yarn.{name}", title, Total(amount), definition="", reading="")


MAXIMUM = _amount("queue.memory.maximum", "Maximum memory", MEMORY.of(facts.MAXIMUM))
CAPACITY_MODE = _amount("queue.capacity_mode", "Capacity mode", facts.CAPACITY_MODE)
AM_USED = _amount("queue.am.memory.used", "Memory of ApplicationMasters", MEMORY.of(facts.AM_USED))
OF_QUEUES = (MAXIMUM, CAPACITY_MODE, AM_USED)

# These are read by resource.
OTHERS_ALLOCATED = _amount("queue.others.allocated", "Other resources allocated", others(facts.ALLOCATED))
OTHERS_USED = _amount("queue.others.used", "Other resources used", others(facts.USED))
OTHERS_PENDING = _amount("queue.others.pending", "Other resources pending", others(facts.PENDING))
OTHERS_GUARANTEE = _amount(
    "queue.others.guarantee", "Other resources guaranteed", others(facts.GUARANTEED).unless(facts.UNVERIFIED_GUARANTEES)
)
OTHERS_OF_USERS = _amount("user.others.used", "Other resources used by user", others(facts.USER_USED))
GPUS_UNREAD = _amount("queue.gpus.unread", "GPUs that are not read", UNREAD_GPUS)

RUNNING_ALLOCATED = _amount("container.memory.running", "Memory of running containers", facts.RUNNING_ALLOCATED)
# A container with a peak always has an allocation, so pairing one side is enough, and reads fewer series.
PEAK = {
    resource: replace(signal, formula=Ratio.together(peak, resource.of(facts.CONTAINER_ALLOCATED).only(peak)))
    for resource, signal in nodes.PEAK.items()
    for peak in [resource.of(facts.CONTAINER_PEAK)]
}
