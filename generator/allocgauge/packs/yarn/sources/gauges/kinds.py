"""The config's `kind`: which formulas it rules out, how `init` finds each key, and what shows one to be untrue."""

from collections.abc import Mapping

from allocgauge.expr import Expr, Tagged, Trait, either
from allocgauge.model.diagnosis import Declaration
from allocgauge.packs.yarn.facts import RM
from allocgauge.packs.yarn.settings import ClusterKind
from allocgauge.packs.yarn.sources.gauges import absolute_capacities as absolute
from allocgauge.packs.yarn.sources.gauges import capacity_scheduler as capacity
from allocgauge.packs.yarn.sources.gauges import default_calculator, node_labels, old_releases, relative_capacities
from allocgauge.packs.yarn.sources.gauges import fair_scheduler as fair
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED
from allocgauge.packs.yarn.sources.gauges.metrics import ACTIVE_NODES, MEMORY, VCORES
from allocgauge.packs.yarn.sources.gauges.resourcemanagers import SEEM_ACTIVE
from allocgauge.packs.yarn.sources.gauges.shapes import LABELS_PUBLISHED, at_root


def traits(kind: ClusterKind) -> dict[Trait, bool]:
    """The traits that the declared kind settles, as true or false. A trait that it leaves open is not in the result."""
    is_fair, is_capacity = kind.scheduler == "fair", kind.scheduler == "capacity"
    is_old, is_current = kind.release == "old", kind.release == "current"
    memory_only, no_labels = kind.calculator == "default", kind.node_labels is False or is_fair
    gauges_right = kind.capacities == "relative" or memory_only
    # For each trait: whether the kind proves it, and whether the kind rules it out.
    proofs = {
        fair.FAIR: (is_fair, is_capacity),
        default_calculator.DEFAULT_CALCULATOR: (memory_only, kind.calculator == "dominant" or is_fair),
        absolute.ABSOLUTE: (kind.capacities == "absolute" and not memory_only, gauges_right),
        relative_capacities.GAUGES_SUFFICE: (is_capacity and is_current and gauges_right, False),
        old_releases.OLD_RELEASE: (is_old, is_current),
        old_releases.AVAILABLE_IS_SOUND: (is_current or no_labels, False),
        node_labels.GUARANTEED_GAUGES: (False, is_old or is_fair),
        node_labels.ONE_PARTITION: (is_current and no_labels, kind.node_labels is True),
        LABELS_PUBLISHED: (False, is_old or no_labels),
    }
    return {trait: holds for trait, (holds, ruled_out) in proofs.items() if holds or ruled_out}


# Evidence in the telemetry: each has a series for the ResourceManagers that show it.
_DOMINANT = default_calculator.SEVERAL_VCORES.only(capacity.SEEN)
_DEFAULT = either(default_calculator.SEEN, old_releases.DEFAULT_CALCULATOR_SEEN.only(old_releases.SEEN))
_WRONG_GAUGE = absolute.OFF_ITS_GAUGE.unless(DRIFTED).reduce("count", RM).only(at_root(VCORES.guaranteed) > 1)
_RELATIVE = (at_root(VCORES.guaranteed) > 1).unless(absolute.SEEN).unless(_WRONG_GAUGE)
_CURRENT_CAPACITY = capacity.SEEN.only(MEMORY.capability)
# An old release shows labels only by the room that they add to root's Available.
_HIDDEN_LABELS = capacity.SEEN.only(old_releases.SEEN).unless(old_releases.ROOT_ADDS_UP)

# `absolute` and `node_labels: true` are right for any cluster: they only leave the queries more to find out.
DECLARATIONS = (
    Declaration(
        "scheduler",
        "capacity or fair",
        shown_by={"capacity": capacity.SEEN, "fair": fair.SEEN},
        refuted_by={"capacity": fair.SEEN, "fair": capacity.SEEN},
    ),
    Declaration(
        "calculator",
        "dominant, or default if only memory is scheduled",
        shown_by={"dominant": _DOMINANT, "default": _DEFAULT},
        refuted_by={"dominant": _DEFAULT, "default": _DOMINANT},
    ),
    Declaration(
        "capacities",
        "relative for percentages and weights; absolute if any queue's is in resources",
        shown_by={"relative": _RELATIVE, "absolute": absolute.SEEN},
        refuted_by={"relative": _WRONG_GAUGE},
    ),
    Declaration(
        "node_labels",
        "whether any node has a label",
        shown_by={"false": _CURRENT_CAPACITY.unless(node_labels.SEEN), "true": node_labels.SEEN},
        refuted_by={"false": either(node_labels.SEEN, _HIDDEN_LABELS)},
    ),
    Declaration(
        "release",
        "current from Hadoop 3.3.1 on; old if it has no Guaranteed gauges, as 3.1",
        shown_by={"current": MEMORY.capability, "old": old_releases.SEEN},
        refuted_by={"current": SEEM_ACTIVE.unless(MEMORY.capability), "old": SEEM_ACTIVE.unless(old_releases.SEEN)},
    ),
)


def contradicted(declared: Mapping[str, str]) -> Expr:
    """For each ResourceManager, a 1 for each declared key that its gauges disprove, and a 0 so that it has a series."""
    refutations = [
        Tagged(declaration.refuted_by[value].reduce("count", RM), "declaration", f"{declaration.key}: {value}")
        for declaration in DECLARATIONS
        if (value := declared.get(declaration.key, "")) in declaration.refuted_by
    ]
    zero = Tagged(ACTIVE_NODES.reduce("count", RM) * 0, "declaration", "")
    # A cluster that has drained to its last vcore looks as if it had the default calculator.
    return either(zero, *(refuted.only(ACTIVE_NODES > 0) for refuted in refutations)).only(SEEM_ACTIVE)
