"""When the stock check's totals and shares are right. It reports neither the calculator nor the capacity mode."""

from allocgauge.expr import Call, Expr, Extreme, Metric, Number, OverTime, Ratio, Scope, Unit, percent
from allocgauge.expr.switches import Amount, AnyOf, Holds, near
from allocgauge.kit.datadog.cases import whole_cluster
from allocgauge.packs.yarn.sources.datadog.stock_check import metrics as m
from allocgauge.packs.yarn.sources.datadog.stock_check.metrics import MEMORY, VCORES, StockResource

FLOAT32_POINTS = 0.001
# YARN rounds a limit down by less than one vcore. From this size up, that is at most 2% of the rounded limit.
LEAST_VCORES = 51
SIBLINGS_TOLERANCE = 0.001
# The cluster's totals and the queues' figures come from two requests, between which containers start and end.
_ROOT_POINTS = 1
_VCORE_SLACK = 0.001  # for a share that is a 32-bit float


def fails(condition: Expr) -> Expr:
    return Holds(condition) < 1


def size(resource: StockResource, scope: Scope) -> Expr:
    return whole_cluster(scope).roll_up(resource.total, "max")


def has_one_size(resource: StockResource, scope: Scope) -> Expr:
    """Whether all the selected clusters have the same size."""
    return whole_cluster(scope).roll_up(resource.total, "min") >= size(resource, scope)


def totals_hold(scope: Scope) -> Expr:
    """Whether the cluster's totals agree with root's used share, which does not drift, in memory or in vcores."""

    def agrees(resource: StockResource) -> Expr:
        share = Ratio.together(resource.allocated + resource.reserved, resource.total).build(scope)
        return near(share, scope.roll_up(m.ROOT_USED_SHARE, "max"), _ROOT_POINTS)

    return AnyOf(agrees(MEMORY), agrees(VCORES))


def totals_have_drifted(scope: Scope) -> Expr:
    """Whether the cluster's totals are below what its queues hold, or above root's used share.

    Only drift can cause either. GPUs, labelled nodes and queues that the check leaves out cannot.
    """

    def is_high(resource: StockResource) -> Expr:
        share = (scope.roll_up(resource.allocated) / scope.roll_up(resource.total)).to(Unit.PERCENT)
        return share - scope.roll_up(m.ROOT_USED_SHARE, "max") > _ROOT_POINTS

    missed = scope.roll_up(m.TOP_LEVEL_MEMORY) - scope.roll_up(MEMORY.allocated + MEMORY.reserved)
    is_low = missed / scope.roll_up(MEMORY.total) > _ROOT_POINTS / 100
    return AnyOf(is_low, AnyOf(is_high(MEMORY), is_high(VCORES).only(has_multi_vcore_containers(scope))))


def leads(resource: StockResource, scope: Scope) -> Expr:
    """Whether the used share that YARN reports for a queue is its use of this resource over the cluster's size.

    If so, the cluster's size has not drifted, unless the share is 0, which agrees with any size.
    """

    def peak(metric: Metric) -> Expr:
        # Unlike means, the peaks over a rollup bucket still agree when the larger resource changes within it.
        return scope.roll_up(OverTime("max", metric, 1), "max")

    return near(percent(peak(resource.queue_used), size(resource, scope)), peak(m.USED_SHARE), FLOAT32_POINTS)


def siblings_off_by(scope: Scope) -> Expr:
    """The fraction by which the guaranteed shares of root's children miss 100%.

    A queue with absolute capacities reports the larger of its two shares, so they then add up to more than root's.
    """
    cluster = whole_cluster(scope)
    return Call("abs", cluster.roll_up(m.TOP_LEVEL_SHARE) / cluster.roll_up(m.ROOT_SHARE) - 1)


def siblings_add_up(scope: Scope) -> Expr:
    return siblings_off_by(scope) <= SIBLINGS_TOLERANCE


def has_multi_vcore_containers(scope: Scope) -> Expr:
    """The default calculator books every container as one vcore."""
    cluster = whole_cluster(scope)
    return cluster.roll_up(VCORES.allocated) / Extreme("max", cluster.roll_up(m.ALL_CONTAINERS), Number(1)) > 1


def has_multi_vcore_am_limit(scope: Scope) -> Expr:
    """The default calculator makes every leaf queue's limit on ApplicationMasters one vcore."""
    return scope.roll_up(VCORES.am_limit, "max") > 1


def schedules_vcores(scope: Scope) -> Expr:
    return AnyOf(has_multi_vcore_am_limit(whole_cluster(scope)), has_multi_vcore_containers(scope))


def unrounded_vcores(share: Metric, scope: Scope) -> Expr:
    return scope.roll_up(share, "max").to(Unit.FRACTION) * size(VCORES, scope)


def rounding_is_slight(share: Metric, scope: Scope) -> Expr:
    return AnyOf(unrounded_vcores(share, scope) >= LEAST_VCORES, scope.roll_up(share, "max") >= 100)


def room_for_a_vcore(limit: Expr, scheduled: Expr, scope: Scope) -> Expr:
    """A figure that is below 0 once the queue holds the last whole vcore of an unrounded limit, such as 7 of 7.6.

    `scheduled` is 1, or 0 under the default calculator, where a queue never runs out of vcores.
    """
    held = scope.roll_up(VCORES.queue_used, "max") * scheduled
    return Extreme("max", limit - Amount(1 - _VCORE_SLACK, Unit.VCORES), Number(_VCORE_SLACK)) - held
