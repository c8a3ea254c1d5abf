"""Names and numbers from a server, made fit to show."""

import math
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal, localcontext

_NAMES_SHOWN = 6


def printable(text: str) -> str:
    """The text, with line breaks and a terminal's control codes written as escapes, such as `\\x1b`."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def listing(names: Iterable[str]) -> str:
    """The first few distinct names, and a count of the rest: "a, b, c, d, e, f and 2 more"."""
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rounded(value: float, places: int = 1) -> str:
    """A number with no trailing zeros. Halves go up, as in the schedulers' own pages: 206.25 gives 206.3."""
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(repr(value)), f"z.{places}f").rstrip("0").rstrip(".")


def shown(value: float | None, unit: str = "", signed: bool = False) -> str:
    """A number for people to read: 1,235 or 12.3 or 1.23. An unknown number is a dash."""
    if value is None or not math.isfinite(value):
        return "-"
    places = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    text = f"{value:{'+' if signed and value else ''}z,.{places}f}"
    return (text.rstrip("0").rstrip(".") if places else text) + unit


def exact(value: float, places: int) -> str:
    """A number with up to so many decimals, for a reader who will multiply it."""
    return f"{value:z,.{places}f}".rstrip("0").rstrip(".") if math.isfinite(value) else "-"


def money(value: float, signed: bool = False) -> str:
    return f"{value:{'+' * signed}z,.2f}" if math.isfinite(value) else "-"


def in_currency(title: str, currency: str) -> str:
    return f"{title}, {currency}" if currency else title


def lasting(seconds: float) -> str:
    """A length of time in words, such as "36 hours" or "2.5 days"."""
    unit, length = ("day", 86400) if seconds >= 172800 else ("hour", 3600) if seconds >= 7200 else ("minute", 60)
    count = f"{seconds / length:.1f}".removesuffix(".0")
    return f"{count} {unit}{'' if count == '1' else 's'}"
