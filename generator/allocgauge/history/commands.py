"""`advise` and `usage`, from a run to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from allocgauge.errors import AllocgaugeError
from allocgauge.history import bill
from allocgauge.history.periods import period_before
from allocgauge.history.run import Ask, Run
from allocgauge.kit.history.archive import Historian, Period, Question, Statement, moment
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.model.dimensions import NO_TEAM
from allocgauge.tables.table import Result, ResultTable
from allocgauge.tables.text import lasting


def advice(run: Run, period: Period, switches: frozenset[str], files: Mapping[str, str] | None = None) -> Result:
    def ask(historian: Historian[PackConfig], question: Question[PackConfig]) -> list[ResultTable]:
        return historian.advise(replace(question, switches=switches, files=files))

    found = run.read(period, ask, lambda historian: historian.advice_reads)
    tables = [table for tables in found.values() for table in tables]
    return _result("Sizing advice", run, period, sorted(tables, key=lambda table: table.is_method))


def usage(run: Run, period: Period, by: Sequence[str], shares_idle: bool, compares: bool) -> Result:
    def ask(historian: Historian[PackConfig], question: Question[PackConfig]) -> Statement | None:
        own = tuple(dim for dim in by if dim in historian.usage_dims) if by else None
        return historian.usage(replace(question, by=own, shares_idle=shares_idle))

    statements = run.read(period, ask, lambda historian: historian.usage_reads)
    tables = [table for statement in statements.values() for table in statement.tables]
    if tables and (priced := bill.priced(statements)):
        earlier, comparison = _earlier(run, ask, priced, period_before(period)) if compares else (None, "")
        tables.insert(0, bill.bill_table(priced, earlier, comparison, run.config.currency, shares_idle))
    elif tables and shares_idle:
        run.cautions.append("--share-idle has nothing to share, since the config has no prices.")
    return _result("Usage", run, period, [*tables, *bill.gaps_table(statements)] if tables else [])


def _earlier(
    run: Run, ask: Ask[Statement], statements: bill.Statements, before: Period
) -> tuple[bill.Statements | None, str]:
    """The statements of the period before, if they can be compared, and a sentence that says so."""
    try:
        earlier = bill.priced(run.read(before, ask, lambda historian: historian.usage_reads, checked=False))
        if not (obstacle := bill.why_not_comparable(statements, earlier, before)):
            return earlier, f"The period before is {before}, at today's prices."
    except AllocgaugeError as error:
        obstacle = str(error)
    return None, f"The period before is not compared. {obstacle}"


def _result(title: str, run: Run, period: Period, tables: Sequence[ResultTable]) -> Result:
    """The packs' tables, ready for any format. In JSON every pack has a list, even if it is empty."""
    title += "" if run.team is None else f" for {run.team or NO_TEAM}"
    return Result(
        tables=tables,
        heading=f"{title}, {period} ({lasting(period.seconds)})",
        title=title,
        time=str(period),
        span=(period.start, period.end),
        cautions=run.cautions,
        json_fields={
            "start": moment(period.start),
            "end": moment(period.end),
            "notes": [*run.cautions, *(note for table in tables for note in (*table.lead, *table.notes))],
            **{pack.name: [] for pack in run.config.packs},
        },
        csv_names_tables=True,
    )
