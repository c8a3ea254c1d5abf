"""Sentences that several documents share."""

from collections.abc import Iterable

from allocgauge.expr import Unit
from allocgauge.expr.numbers import number
from allocgauge.model.boards import Figure

_OVER_RANGE = {
    "latest": "",
    "highest": "the highest in the time range of ",
    "lowest": "the lowest in the time range of ",
}


def describe_figures(figures: Iterable[Figure]) -> list[str]:
    return [
        f"**{figure.name[0].upper()}{figure.name[1:]}** = "
        f"{_OVER_RANGE[figure.at]}{figure.signal.definition}. {figure.signal.reading}"
        for figure in figures
    ]


def suffix(unit: Unit) -> str:
    if unit in (Unit.PERCENT, Unit.CORE_PERCENT):
        return "%"
    return "" if unit in (Unit.COUNT, Unit.EVENTS, Unit.NUMBER, Unit.FRACTION) else f" {unit.value}"


def amount(value: float, unit: Unit) -> str:
    return number(value) + suffix(unit)


def numbered(steps: Iterable[str]) -> str:
    return "\n".join(f"{index}. {step}" for index, step in enumerate(steps, start=1))
