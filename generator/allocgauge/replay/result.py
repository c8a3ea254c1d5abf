"""What `replay` says, in each format."""

from collections.abc import Iterator, Sequence
from functools import partial

from allocgauge.backends.firings import Firing, Replayed
from allocgauge.kit.history.archive import Period, moment
from allocgauge.kit.history.stretches import length
from allocgauge.replay import tables
from allocgauge.replay.comparison import changes
from allocgauge.replay.tables import firing_record
from allocgauge.tables.table import Mark, Result, ResultTable, Row
from allocgauge.tables.text import counted, lasting

_WHAT_A_PAGE_IS = "A page is a firing above info, after inhibition."


def result(replays: Sequence[Replayed], names: Sequence[str], only: Sequence[str], period: Period, form: str) -> Result:
    """`replays` and `names` have this config's, and then with `--against` the other's. `form` may also be "html"."""
    own, *others = replays
    pages, notes = _pages(own), [f"Only these alerts are counted: {', '.join(only)}."] if only else []
    notes += _doubts(own, period)
    # In CSV a label has a column beside the firing's own, which may have the same name.
    record = partial(firing_record, label_prefix="label_" if form == "csv" else "")
    listed = tables.firings_table(own.firings, record)
    compared: list[ResultTable] = []
    for other in others:
        changed = changes(pages, _pages(other))
        notes += [f"With {names[1]}: {doubt}" for doubt in _doubts(other, period) if doubt not in notes]
        lead = (
            f"{names[0]} would have sent {counted(len(pages), 'page')}, and {names[1]} {len(_pages(other)):,}. "
            f"Moving from {names[1]} to {names[0]} gains {len(changed.gained):,} and loses {len(changed.lost):,}."
        )
        compared = [tables.teams_table(pages, changed, names, [lead, *notes]), tables.changes_table(changed)]
        rows = [
            Row(cells=[], record={"change": change, **record(page)})
            for change, found in changed._asdict().items()
            for page in found
        ]
        listed = ResultTable(key="changed_pages", columns=[], rows=rows)

    quiet = len(own.firings) - len(pages)
    lead = f"{counted(len(pages), 'page')}, and {counted(quiet, 'other firing')}. {_WHAT_A_PAGE_IS}"
    summary = [
        tables.pages_table(pages, [lead, *([] if compared else notes)]),
        tables.subjects_table(pages),
        tables.firings_table(own.firings, record) if compared else listed,
    ]
    gaps = tables.gaps_table(own.gaps)
    if form == "csv":
        shown = [listed]
    elif form == "json":
        shown = [*compared, *([listed] if compared else []), *summary, gaps]
    else:
        first, *rest = compared if compared and form == "text" else [*compared, *summary]
        shown = [first, *(table for table in (*rest, gaps) if table.rows)]
    title = "Replay of alerts" if not compared else f"Replay of {names[0]} against {names[1]}"
    return Result(
        tables=shown if any(replayed.reporting for replayed in replays) else [],
        heading=f"{title}, {period} ({lasting(period.seconds)})",
        title=title,
        time=str(period),
        span=(period.start, period.end),
        cautions=notes if form == "csv" else [],
        gaps=[Mark(gap.start, gap.end, "gap", f"No data from {gap.pack.title}") for gap in own.gaps if not gap.subject],
        json_fields={
            "start": moment(period.start),
            "end": moment(period.end),
            "notes": notes,
            "inexact": {alert: why for replayed in replays for alert, why in replayed.inexact.items()},
            "not_replayed": {alert: why for replayed in replays for alert, why in replayed.failed.items()},
        },
    )


def _pages(replayed: Replayed) -> list[Firing]:
    return [firing for firing in replayed.firings if firing.is_page]


def _doubts(replayed: Replayed, period: Period) -> Iterator[str]:
    """A sentence for each reason why the live rules might have paged more, or less."""
    for pack in replayed.reporting:
        gaps = [gap for gap in replayed.gaps if gap.pack is pack]
        if missing := length((gap.start, gap.end) for gap in gaps if not gap.subject):
            yield (
                f"{pack.title} has no data for {lasting(missing)}, {missing / period.seconds:.1%} of the period. "
                "What happened then is unknown, and is not counted as calm."
            )
        if partial_gaps := sum(bool(gap.subject) for gap in gaps):
            yield f"Single clusters or nodes of {pack.title} have {counted(partial_gaps, 'gap')} in their data."
    for pack in replayed.silent:
        yield f"{pack.title} has no telemetry here, so nothing is known of it."
    for why in dict.fromkeys(replayed.inexact.values()):
        yield f"Not exact: {', '.join(alert for alert in replayed.inexact if replayed.inexact[alert] == why)}. {why}"
    for alert, why in replayed.failed.items():
        yield f"Not replayed: {alert}, since {why}"
