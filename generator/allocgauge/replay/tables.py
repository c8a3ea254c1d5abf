"""Firings, gaps and changes, as tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from allocgauge.backends.firings import DataGap, Firing
from allocgauge.kit.history.archive import moment
from allocgauge.model.dimensions import NO_TEAM
from allocgauge.replay.comparison import Changes
from allocgauge.tables.table import Column, Lane, Mark, Record, ResultTable, Row, numbers
from allocgauge.tables.text import counted, lasting, listing

_MOST_SUBJECTS, _MOST_PAGES = 10, 0.8  # subjects are listed until they have this share of the pages

_KeyT = TypeVar("_KeyT", bound=Hashable)
_TEAM, _SUBJECT = Column("team", "name"), Column("subject")


def pages_table(pages: Sequence[Firing], lead: Sequence[str]) -> ResultTable:
    """A row for each team and alert. The team with the most pages comes first."""
    of_team = Counter(page.team for page in pages)
    groups = sorted(
        _grouped(pages, lambda page: (page.team, page.alert)), key=lambda of: (-of_team[of[0][0]], of[0][0])
    )

    def row(team: str, alert: str, own: Sequence[Firing], name: str) -> Row:
        critical = sum(page.severity == "critical" for page in own)
        counts = {"pages": len(own), "critical": critical, "warning": len(own) - critical}
        counts["subjects"] = len({_owned(page) for page in own})
        seconds = sum(page.end - page.start for page in own)
        return Row(
            cells=[[name, alert, *(f"{count:,}" for count in counts.values()), lasting(seconds)]],
            record={"team": team, "alert": alert, **counts, "seconds": seconds},
        )

    return ResultTable(
        key="pages",
        all_rows_in="json",
        title="Pages for each team and alert",
        lead=lead,
        columns=[_TEAM, Column("alert"), *numbers("pages", "critical", "warning", "subjects", "time firing")],
        rows=[row(team, alert, own, team or NO_TEAM) for (team, alert), own in groups],
        total=row("", "", pages, "total"),
        lanes=[Lane(team or NO_TEAM, alert, _marks(own)) for (team, alert), own in groups],
    )


def subjects_table(pages: Sequence[Firing]) -> ResultTable:
    groups, rows, lanes, covered = _grouped(pages, _owned), [], [], 0
    for subject, own in groups[:_MOST_SUBJECTS]:
        if covered >= _MOST_PAGES * len(pages):
            break
        covered += len(own)
        teams = listing(page.team or NO_TEAM for page in own)
        alerts = listing(alert for alert, _ in _grouped(own, lambda page: page.alert))
        cells = [f"{len(own):,}", f"{len(own) / len(pages):.0%}", teams, subject, alerts]
        rows.append(Row(cells=[cells], record={"subject": subject, "pages": len(own)}))
        lanes.append(Lane(teams, subject, _marks(own)))
    lead = f"{len(rows)} of {counted(len(groups), 'subject')} caused {covered:,} of {counted(len(pages), 'page')}."
    return ResultTable(
        key="subjects",
        title="What pages most",
        lead=[lead],
        columns=[*numbers("pages", "share"), _TEAM, _SUBJECT, Column("alerts")],
        rows=rows,
        lanes=lanes,
    )


def firings_table(firings: Sequence[Firing], records: Callable[[Firing], Record]) -> ResultTable:
    """Pages come before the other firings."""

    def row(firing: Firing) -> Row:
        start = ("by " if firing.began_before else "") + _time(firing.start)
        length = ("over " if firing.began_before or firing.still_firing else "") + lasting(firing.end - firing.start)
        cells = [start, length, firing.severity, firing.team or NO_TEAM, firing.alert, _subject(firing)]
        note = "Still firing at the end of the period." if firing.still_firing else ""
        return Row(cells=[cells], record=records(firing), footnote=note)

    return ResultTable(
        key="firings",
        title="Firings",
        columns=[*numbers("start, UTC", "length"), Column("severity"), _TEAM, Column("alert"), _SUBJECT],
        rows=[row(firing) for firing in sorted(firings, key=lambda firing: not firing.is_page)],
    )


def firing_record(firing: Firing, label_prefix: str = "") -> Record:
    return {
        "alert": firing.alert,
        "severity": firing.severity,
        "team": firing.team,
        "subject": _subject(firing),
        "start": moment(firing.start),
        "end": moment(firing.end),
        "seconds": firing.end - firing.start,
        "page": firing.is_page,
        "began_before": firing.began_before,
        "still_firing": firing.still_firing,
        "labels": {label_prefix + name: value for name, value in firing.labels.items()},
    }


def teams_table(pages: Sequence[Firing], changes: Changes, names: Sequence[str], lead: Sequence[str]) -> ResultTable:
    """`names` are those of this config and of the other."""
    own, gained, lost = (Counter(page.team for page in found) for found in (pages, *changes))

    def row(team: str, name: str, own: int, gained: int, lost: int) -> Row:
        other = own - gained + lost
        return Row(
            cells=[[name, f"{other:,}", f"{own:,}", f"+{gained:,}" if gained else "", f"-{lost:,}" if lost else ""]],
            record={"team": team, "pages": own, "pages_against": other, "gained": gained, "lost": lost},
        )

    teams = sorted(own | lost, key=lambda team: (-gained[team] - lost[team], -own[team], team))
    return ResultTable(
        key="teams",
        all_rows_in="json",
        title="Pages gained and lost",
        lead=lead,
        columns=[_TEAM, *numbers(names[1], names[0], "gained", "lost")],
        rows=[row(team, team or NO_TEAM, own[team], gained[team], lost[team]) for team in teams],
        total=row("", "total", own.total(), gained.total(), lost.total()),
    )


def changes_table(changes: Changes) -> ResultTable:
    """Each line starts with + or -, which a `diff` code block colours."""
    groups = [
        (kind, *key, own)
        for kind, pages in changes._asdict().items()
        for key, own in _grouped(pages, lambda page: (page.team, page.alert, page.severity, _owned(page)))
    ]
    rows, lanes = [], []
    for kind, team, alert, severity, subject, own in sorted(groups, key=lambda group: -len(group[-1])):
        cells = [f"{len(own) if kind == 'gained' else -len(own):+,}", team or NO_TEAM, alert, severity, subject]
        about = {"team": team, "alert": alert, "severity": severity, "subject": subject}
        rows.append(Row(cells=[cells], record={"change": kind, "pages": len(own), **about}))
        lanes.append(Lane(team or NO_TEAM, subject, _marks(own, kind)))
    columns = [Column("pages"), _TEAM, Column("alert"), Column("severity"), _SUBJECT]
    return ResultTable(key="changes", all_rows_in="json", title="What changes", columns=columns, rows=rows, lanes=lanes)


def gaps_table(gaps: Sequence[DataGap]) -> ResultTable:
    def row(gap: DataGap) -> Row:
        subject, seconds = _named(gap.subject), gap.end - gap.start
        times = {"start": moment(gap.start), "end": moment(gap.end)}
        return Row(
            cells=[[_time(gap.start), lasting(seconds), gap.pack.title, subject or "everything"]],
            record={"pack": gap.pack.name, "subject": subject, **times, "seconds": seconds},
        )

    return ResultTable(
        key="gaps",
        all_rows_in="json",
        title="Gaps in the data",
        columns=[*numbers("start, UTC", "length"), Column("of"), Column("no data from")],
        rows=[row(gap) for gap in sorted(gaps, key=lambda gap: (len(gap.subject), gap.start - gap.end))],
    )


def _grouped(firings: Iterable[Firing], key: Callable[[Firing], _KeyT]) -> list[tuple[_KeyT, list[Firing]]]:
    """The largest group comes first."""
    groups = defaultdict(list)
    for firing in firings:
        groups[key(firing)].append(firing)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _marks(firings: Sequence[Firing], kind: str = "") -> list[Mark]:
    return [
        Mark(
            firing.start,
            firing.end,
            kind or firing.severity,
            f"{firing.alert}, {_subject(firing)}: {_time(firing.start)}, for {lasting(firing.end - firing.start)}",
        )
        for firing in firings
    ]


def _subject(firing: Firing) -> str:
    """A long id is shortened, as it is on a board. The firing's labels have all of it."""

    def shortened(dim: str, value: str) -> str:
        found = re.fullmatch(firing.pack.dimension(dim).drawn.shortened or "(.*)", value)
        return found[1] if found else value

    return _named({dim: shortened(dim, value) for dim, value in firing.subject.items()}) or firing.pack.title


def _owned(firing: Firing) -> str:
    """The part of the subject that a team can own, such as the job. It outlasts the allocations of that job."""
    owned = {dim: value for dim, value in firing.subject.items() if firing.pack.dimension(dim).owned}
    return _named({"cluster": firing.subject.get("cluster", ""), **owned}) if owned else _subject(firing)


def _named(subject: Mapping[str, str]) -> str:
    return ", ".join(f"{dim} {value}" for dim, value in subject.items() if value)


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%a %d %b %H:%M}"
