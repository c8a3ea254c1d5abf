"""The Capacity Scheduler under DefaultResourceCalculator. It schedules only memory, and a container is 1 vcore."""

from allocgauge.expr import Expr, Switch, Trait, either
from allocgauge.packs.yarn.sources.gauges import fair_scheduler
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.metrics import MEMORY, VCORES
from allocgauge.packs.yarn.sources.gauges.shapes import as_resource, at_root

# The default calculator gives every queue a guarantee of one vcore, root too.
SEEN = at_root(VCORES.guaranteed.equals(1))
DEFAULT_CALCULATOR = Trait(SEEN)

# Evidence against the default calculator. Without GuaranteedVCores, only a container with several vcores gives any.
SEVERAL_VCORES = at_root(either(VCORES.guaranteed > 1, VCORES.default.allocated / m.CONTAINERS > 1))
NOT_RULED_OUT = m.ACTIVE_NODES.unless(SEVERAL_VCORES).unless(fair_scheduler.SEEN)


def where_scheduled(limits: Expr) -> Expr:
    """Keeps the limits on memory, and the limits on vcores only where the scheduler is known to apply them."""
    return Switch(
        DEFAULT_CALCULATOR,
        yes=as_resource(MEMORY, MEMORY.of(limits)),
        no=limits,
        unknown=limits.unless(as_resource(VCORES, NOT_RULED_OUT)),
    )
