"""What each team owes over all packs, beside the period before, and the gaps in what it is worked out from."""

from collections.abc import Mapping
from dataclasses import replace
from math import isnan, nan

from allocgauge.kit.history.archive import Period, Statement
from allocgauge.kit.history.costs import added
from allocgauge.model.dimensions import NO_TEAM
from allocgauge.pack import Pack
from allocgauge.tables.table import ResultTable, Row, figure, numbers, percent_of
from allocgauge.tables.text import in_currency, money, shown

Statements = Mapping[Pack, Statement]
_COMPARABLE = 1  # the most percentage points by which two periods' coverage may differ


def gaps_table(statements: Statements) -> list[ResultTable]:
    rows = [row for statement in statements.values() for row in statement.gaps]
    table = ResultTable(key="gaps", title="What is missing", columns=numbers("from", "to", "length"), rows=rows)
    return [table] if rows else []


def priced(statements: Statements) -> Statements:
    return {pack: statement for pack, statement in statements.items() if statement.costs is not None}


def why_not_comparable(statements: Statements, earlier: Statements, before: Period) -> str:
    """A change in how much of a period has data would read as a change in cost."""
    for pack in dict.fromkeys((*statements, *earlier)):
        now, then = (found[pack].coverage if pack in found else 0 for found in (statements, earlier))
        if abs(now - then) > _COMPARABLE:
            return (
                f"{pack.title} has data for {shown(then, '%')} of {before}, and for {shown(now, '%')} of this period."
            )
    return ""


def bill_table(
    statements: Statements, earlier: Statements | None, comparison: str, currency: str, shares_idle: bool
) -> ResultTable:
    """All statements have prices. `earlier` is of the period before, and `comparison` is a sentence on it."""
    costs = {f"{pack.name}_cost": statement.costs or {} for pack, statement in statements.items()}
    titles = [pack.title for pack in statements]
    if shares_idle:
        costs["idle_share"] = added(statement.idle_shares for statement in statements.values())
        titles.append("share of idle")
    totals = added(costs.values())
    before = added(part for found in (earlier or {}).values() for part in (found.costs or {}, found.idle_shares))

    def row(name: str, teams: list[str]) -> Row:
        parts = {key: sum(by_team.get(team, 0) for team in teams) for key, by_team in costs.items()}
        total = sum(parts.values())
        previous = nan if earlier is None else sum(before.get(team, 0) for team in teams)
        percent = percent_of(total - previous, previous)
        amounts = parts | {"total": total, "previous_total": previous, "change": total - previous}
        record = {key: figure(value, 6) for key, value in amounts.items()}
        cells = [*map(money, (*parts.values(), total))]
        if not isnan(previous):
            cells += money(previous), money(total - previous, signed=True), shown(percent, "%", signed=True)
        return Row(record={**record, "change_percent": percent, "currency": currency or None}, name=name, cells=[cells])

    teams = sorted({*totals, *before}, key=lambda team: (-totals.get(team, 0), team))
    incomplete = (f"{pack.title} has gaps, which are not billed." for pack, found in statements.items() if found.gaps)
    remarks = [comparison, *incomplete, "" if currency else "The config names no currency."]
    rows = [row(team or NO_TEAM, [team]) for team in teams]
    return ResultTable(
        key="bill",
        title=in_currency("Cost by team", currency),
        columns=numbers(*titles, "total", *(() if earlier is None else ("period before", "change", ""))),
        rows=[replace(found, record={"team": team, **found.record}) for team, found in zip(teams, rows, strict=True)],
        total=row("all", teams),
        notes=[" ".join([*filter(None, remarks), "Amounts are rounded after they are added up."])],
    )
