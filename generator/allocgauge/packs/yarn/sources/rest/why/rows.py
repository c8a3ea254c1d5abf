"""The rows of `why`'s two tables, as text and as JSON."""

import textwrap
from collections.abc import Sequence

from allocgauge.packs.yarn.sources.rest.exporter.cluster import LeafQueue, SchedulerQueue
from allocgauge.packs.yarn.sources.rest.exporter.waiting import Wait
from allocgauge.packs.yarn.sources.rest.why.explanation import Explanation, partition_named, size
from allocgauge.tables.table import Column, Record, ResultTable, Row
from allocgauge.tables.text import counted, lasting, printable

_LONGEST_QUOTE = 500  # diagnostics can hold a whole stack trace


def applications(rows: Sequence[Row], intro: str = "", notes: Sequence[str] = ()) -> ResultTable:
    return ResultTable(key="applications", columns=[Column()], rows=rows, text_intro=intro, notes=notes)


def queues(rows: Sequence[Row]) -> ResultTable:
    intro = "These queues reject new applications:" if rows else ""
    return ResultTable(key="queues", columns=[Column()], rows=rows, text_intro=intro)


def of_wait(wait: Wait, queue: str, cause: Explanation) -> Row:
    application, ask = wait.application, wait.ask
    waited = f"{'has waited' if application.has_never_run else 'has waited at most'} {lasting(application.seconds)}"
    containers = "an ApplicationMaster" if application.accepted else counted(ask.containers, "container")
    wanted = f" for {containers} of {size(ask.size)}" if ask.containers else ""
    record = _identity(application.id, application.name, application.user, queue) | {
        "partition": ask.partition,
        "waited_seconds": application.waited_seconds,
    }
    line = f"user {application.user}, queue {queue}, {partition_named(ask.partition)}; {waited}{wanted}"
    return _row(_title(application.id, application.name), line, wait.limit.value, cause, record)


def not_waiting(application: str, name: str, user: str, queue: str, state: str, diagnostics: str) -> Row:
    record = _identity(application, name, user, queue) | {"partition": None, "waited_seconds": None}
    cause = Explanation(f"It {state}. {as_yarn_says(diagnostics)}")
    return _row(_title(application, name), f"user {user}, queue {queue}", None, cause, record)


def of_queue(queue: SchedulerQueue, limit: str, cause: Explanation) -> Row:
    held = sum(leaf.submitted for leaf, _ in queue.walk() if isinstance(leaf, LeafQueue))
    return _row(queue.path, f"holds {counted(held, 'application')}", limit, cause, {"queue": queue.path})


def as_yarn_says(diagnostics: str) -> str:
    return f"YARN says: {textwrap.shorten(diagnostics, _LONGEST_QUOTE)}" if diagnostics.strip() else ""


def _identity(application: str, name: str, user: str, queue: str) -> dict[str, str | float | None]:
    return {"application": application, "name": name, "user": user, "queue": queue}


def _title(application: str, name: str) -> str:
    return application if name in ("", "N/A") else f"{application}  {name}"


def _row(title: str, line: str, limit: str | None, cause: Explanation, record: Record) -> Row:
    excess, changed = cause.excess, cause.property
    set_in = ", ".join(filter(None, (changed.file, changed.element))) if changed else None
    now = f"now {changed.value}, " if changed and changed.value is not None else ""
    return Row(
        name=title,
        verdict=limit or "",
        cells=[[line]],
        explanation=cause.text.strip(),
        snippet=printable(f"{changed.name}  ({now}in {set_in})") if changed else "",
        record={
            **record,
            "limit": limit,
            "resource": excess.resource if excess else None,
            "wanted": excess.wanted if excess else None,
            "allowed": excess.allowed if excess else None,
            "property": changed.name if changed else None,
            "value": changed.value if changed else None,
            "set_in": set_in,
            "explanation": cause.text.strip(),
        },
    )
