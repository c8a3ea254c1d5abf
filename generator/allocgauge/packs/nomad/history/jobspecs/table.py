"""Which tasks the diff changes, and why it leaves the others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from allocgauge.packs.nomad.history.allocations import Task
from allocgauge.packs.nomad.history.jobspecs.changes import SizeChange
from allocgauge.packs.nomad.history.jobspecs.outcomes import JobEdits, TaskOutcome
from allocgauge.tables.table import Column, ResultTable, Row
from allocgauge.tables.text import listing, shown

_COLUMNS = Column("task", "name"), Column("file", "name"), Column("outcome"), Column("")
_OUTCOMES = "not edited", "partly edited", "edited", "no file"  # in the order of the rows
_FIELDS = {"cpu": "cpu_mhz", "memory": "memory_mib", "memory_max": "memory_max_mib"}


def files_table(files: Mapping[str, str], changes: Sequence[SizeChange]) -> ResultTable:
    edits = JobEdits(files, changes)
    listed = [
        outcome
        for outcome in edits.outcomes
        if outcome.change.is_asked_about and (outcome.written or _unmet(outcome) or not outcome.paths)
    ]
    listed.sort(key=lambda task: (_OUTCOMES.index(_verdict(task)), not task.change.advised, task.change.task))
    return ResultTable(
        key="nomad_files",
        title="Nomad: job files",
        lead=list(_lead(listed)),
        columns=_COLUMNS,
        rows=[*(_file_row(path, fault) for path, fault in edits.faults.items()), *map(_task_row, listed)],
        diff=edits.diff,
    )


def _unmet(outcome: TaskOutcome) -> dict[str, int]:
    """The advised sizes that the file will not have."""
    advised = outcome.change.advised.items()
    return {key: size for key, size in advised if outcome.reason and size != outcome.written.get(key)}


def _verdict(outcome: TaskOutcome) -> str:
    if outcome.written:
        return "partly edited" if outcome.reason else "edited"
    return "not edited" if outcome.paths else "no file"


def _lead(outcomes: Sequence[TaskOutcome]) -> Iterator[str]:
    def total(key: str, sign: int) -> str:
        moved = (
            (task.written[key] - task.before[key]) * task.change.allocations for task in edited if key in task.written
        )
        return shown(sum(max(0, sign * amount) for amount in moved))

    edited, counts = [outcome for outcome in outcomes if outcome.written], Counter(map(_verdict, outcomes))
    effect = (
        f"The diff frees {total('cpu', -1)} MHz and {total('memory', -1)} MiB, "
        f"and adds {total('cpu', 1)} MHz and {total('memory', 1)} MiB. "
        f"Files changed: {len({outcome.paths[0] for outcome in edited})}."
    )
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _OUTCOMES[:-1])
    yield f"{effect if edited else 'The diff is empty.'} Tasks: {tally}, and {counts['no file']} with no file."
    if any(outcome.adds_sidecar_task for outcome in edited):
        yield "A new sidecar_task repeats its proxy's shutdown_delay and logs, which it would otherwise reset."


def _file_row(path: str, fault: str) -> Row:
    record = dict.fromkeys((*Task._fields, "file", "outcome", *_FIELDS.values()))
    record |= {"file": path, "outcome": "unusable", "reason": fault}
    return Row(cells=[["", path, "unusable", fault]], record=record, urgent=True)


def _task_row(outcome: TaskOutcome) -> Row:
    task, verdict, paths = outcome.change.task, _verdict(outcome), listing(outcome.paths)
    written = ", ".join(f"{key} {outcome.before[key] or 'none'} to {size}" for key, size in outcome.written.items())
    unmet = ", ".join(f"{key} = {size}" for key, size in _unmet(outcome).items())
    reason = outcome.reason + (f" Advised: {unmet}." if unmet else "")
    record = {
        **task._asdict(),
        "file": paths or None,
        "outcome": verdict,
        **{name: outcome.written.get(key) for key, name in _FIELDS.items()},
        "reason": reason or None,
    }
    said = f"{written}. {reason}".strip() if written else reason
    return Row(cells=[["/".join(filter(None, task)), paths, verdict, said]], record=record, urgent=bool(reason))
