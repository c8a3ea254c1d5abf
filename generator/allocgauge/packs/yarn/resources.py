"""Which resources YARN schedules. Those besides vcores and memory keep YARN's own names, such as `yarn.io/gpu`."""

from allocgauge.expr import Expr, Fact, Match, Unit
from allocgauge.packs.yarn.facts import CLUSTER, PARTITION_QUEUE, RESOURCES

GPU = "yarn.io/gpu"
IS_OTHER = Match("resource", tuple(resource.name for resource in RESOURCES), negate=True)
# Any value, for each other resource that is allocated, from a source that may not know how much of it there is.
OTHERS_IN_USE = Fact("other resources in use", Unit.COUNT, CLUSTER | {"resource"})
MEMORY_ONLY = Fact("memory only", Unit.COUNT, CLUSTER)  # any value, under the default calculator
# The GPUs that each queue holds, from a source that has not been told to read them, and so has no figures for them.
UNREAD_GPUS = Fact("unread GPUs", Unit.COUNT, PARTITION_QUEUE)


def others(stacked: Expr) -> Expr:
    """An amount that has the dimension `resource`, without vcores and memory."""
    return stacked.where(IS_OTHER)
