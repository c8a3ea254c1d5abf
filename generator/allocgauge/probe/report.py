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
from allocgauge.tables.table import Bar, BarChart, Column, Result, ResultTable, Row
from allocgauge.tables.text import rounded

_NOTICEABLE = 0.05  # a smaller gap is lost in rounding
_LEAST_GAP_SHOWN = 1
_CHARTED = 5  # gaps, for each pack
_COLUMNS = (
    Column("Gap", "number", width=6),
    Column("Figure"),
    Column("Of", "name"),
    Column("Right", "right"),
    Column("Usual", "usual", joined_by="; "),
)


class Parts(NamedTuple):
    used: float
    of: float
    unit: Unit


@dataclass(frozen=True)
class Compared:
    """One subject's right figure, and a usual figure if there is one to set beside it."""

    pack: Pack
    signal: Signal
    subject: dict[str, str]
    right: float | None  # None: withheld
    parts: Parts | None
    note: str  # why the right figure is withheld, or how far off it can be
    usual: float | None = None
    usual_says: str = ""

    @property
    def gap(self) -> float | None:
        return None if self.right is None or self.usual is None else self.usual - self.right

    @property
    def is_close(self) -> bool:
        return self.gap is not None and round(abs(self.gap), 6) < _LEAST_GAP_SHOWN

    @property
    def name(self) -> str:
        return " / ".join(self.subject.values()) or "the cluster"

    @property
    def right_text(self) -> str:
        """The right figure with its arithmetic, such as "11 of 5 vcores = 220%"."""
        if self.right is None:
            return "withheld"
        if not self.parts:
            return self.shown(self.right)
        used, of, unit = self.parts
        return f"{rounded(used, 2 if abs(used) < 10 else 1)} of {rounded(of)}{suffix(unit)} = {self.shown(self.right)}"

    @property
    def usual_text(self) -> str:
        return "" if self.usual is None else f"{self.usual_says} {self.shown(self.usual)}"

    def shown(self, value: float) -> str:
        return rounded(value) + suffix(self.signal.unit)


def report_of(sources: Sequence[Telemetry], at: float, cautions: Sequence[str]) -> Result:
    """The report, worst gap first. It has no tables if there is no figure to report."""
    figures = [
        figure
        for source in sources
        for comparison in source.diagnosis.comparisons
        for figure in _compare(source, comparison)
    ]
    figures.sort(key=_worst_first)
    given = [_row(figure) for figure in figures if figure.right is not None]
    withheld = [_row(figure) for figure in figures if figure.right is None]
    why = "Withheld, because any figure would be wrong"
    tables = [
        ResultTable(
            title="Every figure, worst gap first",
            text_intro="",
            columns=_COLUMNS,
            rows=given,
            why_folded="with a gap under a point",
        ),
        ResultTable(title=why, text_intro=f"{why}:", columns=_COLUMNS, rows=withheld),
    ]
    packs = sorted({figure.pack for figure in figures}, key=lambda pack: pack.name)
    time = datetime.fromtimestamp(int(at), UTC).isoformat().replace("+00:00", "Z")
    return Result(
        tables=[table for table in tables if table.rows],
        heading=f"The usual figure beside the right one at {time}, worst gap first. Gaps are in points.",
        title="The right figure beside the usual one",
        time=time,
        cautions=cautions,
        bar_charts=[_worst_gaps(pack, figures) for pack in packs],
        json_fields={"time": time, "cautions": cautions},
    )


def _worst_first(figure: Compared) -> tuple[bool, bool, float, str]:
    return figure.gap is None, figure.right is None, -round(abs(figure.gap or 0), 6), figure.name


def _row(figure: Compared) -> Row:
    used, of, unit = figure.parts or (None, None, None)
    gap = "" if figure.gap is None else rounded(abs(figure.gap))
    return Row(
        cells=[[gap, f"{figure.pack.title}: {figure.signal.title}", figure.name, figure.right_text, figure.usual_text]],
        footnote=figure.note,
        folded=figure.is_close,
        record={
            "signal": figure.signal.id,
            "subject": figure.subject,
            "right": figure.right,
            "usual": figure.usual,
            "gap": figure.gap,
            "used": used,
            "of": of,
            "unit": None if unit is None else unit.value,
            "arithmetic": "; ".join(filter(None, (figure.right_text, figure.usual_text))),
            "note": figure.note,
        },
    )


def _worst_gaps(pack: Pack, figures: Sequence[Compared]) -> BarChart:
    pairs = [
        (
            Bar(figure.name, figure.right or 0, figure.right_text),
            Bar(figure.signal.title, figure.usual or 0, figure.usual_text),
        )
        for figure in figures
        if figure.pack is pack and figure.signal.unit == Unit.PERCENT and figure.gap and not figure.is_close
    ]
    return BarChart(pack.title, pairs[:_CHARTED])


def _compare(source: Telemetry, comparison: Comparison) -> Iterator[Compared]:
    signal, by = comparison.signal, ("cluster", *comparison.by)
    if not (tree := source.tree(signal, by)):
        return
    usuals = {usual: _read_usual(source, signal, usual, by) for usual in comparison.usual}
    if comparison.only_beside_usual and not any(usuals.values()):
        return
    right, parts = source.read(tree), _parts(source, tree)
    always_shown = [values for usual, values in usuals.items() if usual.always]
    for subject in set(right).union(*always_shown):
        value, values = right.get(subject), dict(subject)
        note = source.why_absent(signal, subject, by) if value is None else source.caveat(signal)
        order = dict.fromkeys((*by, *sorted(values)))
        named = {dim: values[dim] for dim in order if dim in values}
        alone = Compared(source.pack, signal, named, value, None if value is None else parts.get(subject), note)
        beside = [
            replace(alone, usual=readings[subject], usual_says=usual.says)
            for usual, readings in usuals.items()
            if subject in readings
            and (usual.always or (value is None or abs(readings[subject] - value) >= _NOTICEABLE))
        ]
        yield from beside or ([alone] if (always_shown or not usuals) and not comparison.only_beside_usual else [])


def _read_usual(source: Telemetry, signal: Signal, usual: Usual, by: Sequence[str]) -> dict[Subject, float]:
    figure = usual.figure or signal.instead_of
    assert figure, f"{signal.id} corrects no figure"
    tree = source.tree(figure if isinstance(figure, Signal) else replace(signal, id=usual.says, formula=figure), by)
    return source.read(tree) if tree else {}


def _parts(source: Telemetry, tree: Expr) -> dict[Subject, Parts]:
    """Each subject's numerator and denominator, if the tree is a percentage of two amounts in the same unit."""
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
