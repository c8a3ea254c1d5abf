"""The usual figures beside the right ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from allocgauge.backends.prose import suffix
from allocgauge.backends.telemetry import Subject, Telemetry
from allocgauge.expr import Arithmetic, Convert, Expr, Keep, Restrict, Unit
from allocgauge.expr.switches import Amount, Cases
from allocgauge.model.diagnosis import Comparison, Usual
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack
from allocgauge.tables.text import rounded

NOTICEABLE = 0.05  # a smaller gap is lost in rounding


class Parts(NamedTuple):
    used: float
    of: float
    unit: Unit


@dataclass(frozen=True)
class Row:
    pack: Pack
    signal: Signal
    subject: dict[str, str]
    right: float | None  # None: withheld
    parts: Parts | None
    note: str  # why it is withheld, or how far off it can be
    usual: float | None = None
    usual_says: str = ""

    @property
    def gap(self) -> float | None:
        return None if self.right is None or self.usual is None else self.usual - self.right

    @property
    def name(self) -> str:
        return " / ".join(self.subject.values()) or "the cluster"

    @property
    def sum(self) -> str:
        if self.right is None:
            return "withheld"
        if not self.parts:
            return self.shown(self.right)
        used, of, unit = self.parts
        return f"{rounded(used, 2 if abs(used) < 10 else 1)} of {rounded(of)}{suffix(unit)} = {self.shown(self.right)}"

    @property
    def arithmetic(self) -> str:
        return self.sum if self.usual is None else f"{self.sum}; {self.usual_says} {self.shown(self.usual)}"

    def shown(self, value: float) -> str:
        return rounded(value) + suffix(self.signal.unit)


@dataclass(frozen=True)
class Report:
    at: float
    rows: Sequence[Row]  # worst gap first
    cautions: Sequence[str]  # faults that put the figures in doubt

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(int(self.at), UTC).isoformat().replace("+00:00", "Z")

    @property
    def given(self) -> list[Row]:
        return [row for row in self.rows if row.right is not None]

    @property
    def withheld(self) -> list[Row]:
        return [row for row in self.rows if row.right is None]


def compare(sources: Sequence[Telemetry]) -> list[Row]:
    rows = [row for source in sources for one in source.diagnosis.comparisons for row in _rows(source, one)]
    return sorted(rows, key=lambda row: (row.gap is None, row.right is None, -round(abs(row.gap or 0), 6), row.name))


def _rows(source: Telemetry, comparison: Comparison) -> Iterator[Row]:
    signal, by = comparison.signal, ("cluster", *comparison.by)
    if not (tree := source.tree(signal, by)):
        return
    usuals = {usual: _read_usual(source, signal, usual, by) for usual in comparison.usual}
    if comparison.only_beside_usual and not any(usuals.values()):
        return
    right, parts = source.read(tree), _parts(source, tree)
    standing = [values for usual, values in usuals.items() if usual.always]
    for subject in set(right).union(*standing):
        value, values = right.get(subject), dict(subject)
        note = source.why_absent(signal, subject, by) if value is None else source.caveat(signal)
        order = dict.fromkeys((*by, *sorted(values)))
        named = {dim: values[dim] for dim in order if dim in values}
        alone = Row(source.pack, signal, named, value, None if value is None else parts.get(subject), note)
        beside = [
            replace(alone, usual=found[subject], usual_says=usual.says)
            for usual, found in usuals.items()
            if subject in found and (usual.always or (value is None or abs(found[subject] - value) >= NOTICEABLE))
        ]
        yield from beside or ([alone] if (standing or not usuals) and not comparison.only_beside_usual else [])


def _read_usual(source: Telemetry, signal: Signal, usual: Usual, by: Sequence[str]) -> dict[Subject, float]:
    figure = usual.figure or signal.instead_of
    assert figure, f"{signal.id} corrects no figure"
    tree = source.tree(figure if isinstance(figure, Signal) else replace(signal, id=usual.says, formula=figure), by)
    return source.read(tree) if tree else {}


def _parts(source: Telemetry, tree: Expr) -> dict[Subject, Parts]:
    """The two sides of a percentage, if that is what the tree is."""
    match tree:
        case Cases(cases):
            return {subject: parts for case in cases.values() for subject, parts in _parts(source, case).items()}
        case Restrict(left=inner) | Keep(left=inner):
            return _parts(source, inner)
        case Convert(Arithmetic("/", used, of), Unit.PERCENT) if used.unit == of.unit:
            unit = Unit.MIB if used.unit == Unit.BYTES else used.unit
            numerators = source.read(used if used.unit == unit else used.to(unit))
            # A guarantee from the config is a bare number, which Datadog does not take as a query.
            if isinstance(given := of.left if isinstance(of, Keep) else of, Amount):
                denominators = dict.fromkeys(numerators, given.value)
            else:
                denominators = source.read(of if of.unit == unit else of.to(unit))
            return {key: Parts(numerators[key], denominators[key], unit) for key in numerators.keys() & denominators}
    return {}
