"""Numbers and durations as every query language reads them."""

from decimal import Decimal


def number(value: float) -> str:
    """The number with no exponent and no trailing zeros."""
    return format(Decimal(repr(value)).normalize(), "f").replace("Infinity", "Inf")


def duration(seconds: int) -> str:
    for unit, length in (("h", 3600), ("m", 60)):
        if seconds and seconds % length == 0:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"
