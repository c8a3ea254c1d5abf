"""A figure, and how well each source can give it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from allocgauge.expr import Formula, Scope, Unit


@dataclass(frozen=True, eq=False)
class Signal:
    id: str
    title: str
    formula: Formula
    definition: str  # the formula in words
    reading: str  # what a value means, and what to do about it
    per: tuple[str, ...] = ()  # the grouping in which it is usually read
    defaults: Mapping[str, str] = field(default_factory=dict)  # values of dimensions that must never be summed over
    instead_of: "Signal | None" = None  # the usual figure that it corrects
    needs: tuple[str, ...] = ()  # those of `per` without which it means nothing, so a query groups by or fixes them

    @cached_property
    def unit(self) -> Unit:
        return self.formula.build(Scope()).unit


@dataclass(frozen=True)
class Exact:
    formula: Formula
    needs: tuple[str, ...] = ()  # dimensions that a query must group by or fix
    gaps: str = ""  # where it differs from the figure in Prometheus


@dataclass(frozen=True)
class Approximate:
    formula: Formula
    bound: str  # how far off it can be, and when; shown wherever the figure is
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unavailable:
    reason: str
    remedy: str = ""  # the setting that makes it available

    @property
    def text(self) -> str:
        return f"{self.reason} {self.remedy}".strip()


Variant = Exact | Approximate | Unavailable
