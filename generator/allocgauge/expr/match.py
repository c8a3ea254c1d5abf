"""Filters on dimensions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from allocgauge.expr.wildcards import covers, is_pattern


@dataclass(frozen=True)
class Match:
    """The dimension has one of these values, or with `negate` none of them. They are literal, unless `wildcards`."""

    dim: str
    values: tuple[str, ...]
    negate: bool = False
    wildcards: bool = False

    @classmethod
    def of_patterns(cls, dim: str, names: Iterable[str], negate: bool = False) -> Self:
        values = tuple(names)
        return cls(dim, values, negate, any(map(is_pattern, values)))

    @property
    def lists_all(self) -> bool:
        """Whether `values` lists everything that it accepts: it has no wildcard and no negation."""
        return not (self.negate or self.wildcards)

    def accepts(self, value: str) -> bool:
        listed = any(covers(pattern, value) for pattern in self.values) if self.wildcards else value in self.values
        return listed != self.negate


@dataclass(frozen=True)
class Chosen:
    """The dimension has a value that the viewer chose in a dashboard variable, by default named as the dimension is."""

    dim: str
    variable: str = ""
    # Filter the result once, and not every selector. The query is shorter, but reads the series of all values.
    afterwards: bool = False


Filter = Match | Chosen
# A series that meets all of these matches is left out. For a single dimension, a negated Match does the same.
Exclusion = tuple[Match, ...]


def equal(**values: str) -> tuple[Match, ...]:
    return tuple(Match(dim, (value,)) for dim, value in values.items())


def conjunction(filters: Iterable[Filter]) -> tuple[Filter, ...] | None:
    """The same condition with as few matches as can say it, or None if nothing can meet it."""
    merged: dict[object, Filter] = {}
    for new in filters:
        key = new.dim if isinstance(new, Match) and not new.wildcards else new
        old = merged.get(key)
        merged[key] = _both(old, new) if isinstance(old, Match) and isinstance(new, Match) and old != new else new
    for pattern in [key for key in merged if isinstance(key, Match)]:
        if isinstance(listing := merged.get(pattern.dim), Match) and listing.lists_all:
            merged[pattern.dim] = _both(listing, pattern)
            del merged[pattern]
    impossible = any(isinstance(match, Match) and not match.values and not match.negate for match in merged.values())
    return None if impossible else tuple(merged.values())


def _both(first: Match, second: Match) -> Match:
    if first.negate and second.negate:
        return Match(first.dim, tuple(dict.fromkeys(first.values + second.values)), negate=True)
    listing, other = (second, first) if first.negate else (first, second)
    return Match(first.dim, tuple(filter(other.accepts, listing.values)))
