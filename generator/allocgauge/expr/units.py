"""Units, and which of them may be combined."""

from enum import Enum


class ExpressionError(Exception):
    """A formula that makes no sense. It is raised when the pack is imported, so users never meet one."""


class Unit(Enum):
    NUMBER = "number"  # a literal, which takes the unit of whatever it meets
    STACKED = "stacked"  # each value of some dimension has a unit of its own
    COUNT = "count"
    EVENTS = "events"
    FRACTION = "fraction"
    PERCENT = "percent"
    CORE_PERCENT = "percent of one core"
    MHZ = "MHz"
    VCORES = "vcores"
    MILLIVCORES = "millivcores"
    BYTES = "bytes"
    MIB = "MiB"
    GIB = "GiB"
    SECONDS = "seconds"
    NANOSECONDS = "ns"
    NANOSECONDS_PER_SECOND = "ns/s"


# unit -> (the unit that it is a multiple of, that multiple)
_SCALES = {
    Unit.FRACTION: (Unit.PERCENT, 100),
    Unit.NANOSECONDS_PER_SECOND: (Unit.PERCENT, 1e-7),
    Unit.VCORES: (Unit.MILLIVCORES, 1000),
    Unit.MIB: (Unit.BYTES, 2**20),
    Unit.GIB: (Unit.BYTES, 2**30),
}
_WEIGHTS = (Unit.NUMBER, Unit.FRACTION, Unit.COUNT)


def factor(source: Unit, target: Unit) -> float:
    source_base, source_scale = _SCALES.get(source, (source, 1))
    target_base, target_scale = _SCALES.get(target, (target, 1))
    if source_base != target_base:
        raise ExpressionError(f"cannot convert {source.value} to {target.value}")
    return source_scale / target_scale


def common(left: Unit, right: Unit) -> Unit:
    if left != right and Unit.NUMBER not in (left, right):
        raise ExpressionError(f"{left.value} and {right.value} do not mix")
    return right if left == Unit.NUMBER else left


def product(left: Unit, right: Unit) -> Unit:
    if left == Unit.NUMBER or (left in _WEIGHTS and right not in _WEIGHTS):
        return right
    if right in _WEIGHTS:
        return left
    raise ExpressionError(f"cannot multiply {left.value} by {right.value}")


def quotient(left: Unit, right: Unit) -> Unit:
    if left == right:
        return Unit.FRACTION
    if right in _WEIGHTS:
        return left
    raise ExpressionError(f"cannot divide {left.value} by {right.value}")


def per_second(unit: Unit) -> Unit:
    if unit != Unit.NANOSECONDS:
        raise ExpressionError(f"{unit.value} is no running total, so it has no rate")
    return Unit.NANOSECONDS_PER_SECOND
