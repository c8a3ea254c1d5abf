"""Whether YARN's own bookkeeping can be believed, and why a figure is withheld."""

from allocgauge.expr import Expr, OverTime, Ratio, Total, either
from allocgauge.model.signals import Signal
from allocgauge.packs.yarn import books, capacity, demand, queues
from allocgauge.packs.yarn import metrics as m
from allocgauge.packs.yarn.books import ACTIVE, at_root, every_partition
from allocgauge.packs.yarn.metrics import CLUSTER, CONTAINER_CPU, MEMORY, VCORES, Totals
from allocgauge.packs.yarn.node_signals import BRIDGED_SCRAPES, ONE_CONTAINER
from allocgauge.packs.yarn.queue_signals import ALL_QUEUES

RESTART = "Only a restart or failover of the ResourceManager resets its totals."


def _count(faulty: Expr, among: Expr) -> Total:
    """0 where all is well, and absent where there is nothing to look at."""
    return Total(faulty.reduce("count", among.dims) | among.reduce("count", among.dims) * 0)


def _negative(*totals: Totals) -> Expr:
    return either(*(total < 0 for one in totals for total in (one.allocated, one.reserved, one.pending)))


_NEGATIVE = every_partition(
    _negative(VCORES.default, MEMORY.default), _negative(VCORES.partitioned, MEMORY.partitioned)
)


NEGATIVE_TOTALS = Signal(
    id="yarn.trust.negative_totals",
    title="Queues with a negative total",
    formula=_count(_NEGATIVE.only(ACTIVE), ALL_QUEUES),
    definition="queues, parents included, whose allocated, reserved or pending total is below 0 in some partition",
    reading=f"A label was moved under running containers, or an old release met placement constraints. {RESTART}",
    per=("queue", "partition"),
)

# Past 100%, root's size in memory may be known only roughly.
_CHECKABLE = m.USED_FRACTION.only(ACTIVE).unless(at_root(m.USED_FRACTION) > 1)
DRIFTED_QUEUES = Signal(
    id="yarn.trust.drifted_queues",
    title="Queues with drifted totals",
    formula=_count(books.DRIFTED.only(_CHECKABLE), _CHECKABLE.only(MEMORY.guaranteed)),
    definition="queues, parents included, whose Allocated + Reserved disagrees with the scheduler's own share for them",
    reading=f"The same fault as a negative total, hidden by real load. A single scrape means nothing. {RESTART}",
    per=("queue",),
)

PHANTOM_PENDING = Signal(
    id="yarn.trust.phantom_pending",
    title="Queues with phantom demand",
    formula=_count((demand.BOOKED_CONTAINERS > 0).only(demand.IDLE).only(ACTIVE), ALL_QUEUES),
    definition="queues that have containers pending and no application",
    reading=f"Old releases leave these behind when unlabelled work runs on a non-exclusive label. {RESTART}",
    per=("queue", "partition"),
)

_KNOWN = queues.GUARANTEE[MEMORY].only(either(queues.GUARANTEE[VCORES], ALL_QUEUES.only(queues.MEMORY_ONLY)))
WITHHELD_QUEUES = Signal(
    id="yarn.trust.withheld_queues",
    title="Queues whose guarantee is unknown",
    formula=_count(queues.USED_UP.unless(_KNOWN), ALL_QUEUES),
    definition="queues that have used up a guarantee which no current series holds, or which is 0",
    reading="Their percentage is withheld. Load the recording rules, or give the guarantee in `yarn.guarantees`.",
    per=("queue", "partition"),
)

NODES_GAP = Signal(
    id="yarn.trust.nodes_gap",
    title="Vcores on the books but on no node",
    formula=Ratio(
        capacity.on_the_books(VCORES).only(ACTIVE).reduce("sum", CLUSTER)
        - capacity.of_nodes(VCORES, VCORES.node_allocated),
        capacity.of_nodes(VCORES, VCORES.node_allocated + VCORES.node_available),
    ),
    definition="(root's allocated vcores in all partitions - the NodeManagers') / vcores of all nodes",
    reading="A little above 0 while containers start. A steady gap is drift, or labelled nodes on an old release.",
)

_LOWEST = OverTime("last", CONTAINER_CPU.lowest, BRIDGED_SCRAPES)
SENTINEL_READINGS = Signal(
    id="yarn.trust.sentinel_readings",
    title="Containers with a sentinel reading",
    formula=_count((_LOWEST < 0).reduce("max", m.CONTAINER), _LOWEST.reduce("max", m.CONTAINER)),
    definition="containers whose lowest CPU sample is negative",
    reading="Old releases average in -1 while they have no reading, so the mean is slightly low. Current ones skip it.",
    per=ONE_CONTAINER,
)

ACTIVE_RESOURCEMANAGERS = Signal(
    id="yarn.trust.active_resourcemanagers",
    title="Active ResourceManagers",
    formula=_count(ACTIVE, m.ACTIVE_NODES),
    definition="ResourceManagers that report at least one active node",
    reading="At 0, figures are withheld. Above 1, clusters are being summed: set `cluster_label`.",
)

SIGNALS = (
    NEGATIVE_TOTALS,
    DRIFTED_QUEUES,
    PHANTOM_PENDING,
    NODES_GAP,
    WITHHELD_QUEUES,
    SENTINEL_READINGS,
    ACTIVE_RESOURCEMANAGERS,
)
