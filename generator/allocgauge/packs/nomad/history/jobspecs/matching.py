"""Which task of which file each running task comes from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from allocgauge.packs.nomad.history.jobspecs.changes import SizeChange
from allocgauge.packs.nomad.history.jobspecs.jobs import MARK, JobFile
from allocgauge.packs.nomad.history.jobspecs.resources import TaskSpec
from allocgauge.tables.text import listing


class Definition(NamedTuple):
    file: JobFile
    spec: TaskSpec | None  # None if the file may have the task in a form that cannot be read


class TaskOrigin(NamedTuple):
    """The definitions that a task may come from. Without a `refusal` there is just one, and it can be edited."""

    definitions: list[Definition]
    refusal: str


def _as_tag(name: str) -> str:
    """A name as Datadog has it. DogStatsD ends a tag at a comma."""
    return re.sub(r"(?:[^\w./-]|_)+", "_", name.partition(",")[0].lower()).rstrip("_")


class JobIndex:
    def __init__(self, files: Sequence[JobFile], changes: Sequence[SizeChange]) -> None:
        # No tag has a capital or a space. Telemetry that has either keeps names as they are written.
        names = "".join(name for change in changes for name in change.task[1:])
        self._key = _as_tag if names == names.lower() and " " not in names else str
        self._files: dict[str, dict[str, list[JobFile]]] = defaultdict(lambda: defaultdict(list))  # by job, namespace
        self._specs: dict[tuple[JobFile, str, str], list[TaskSpec | None]] = defaultdict(list)
        for file in files:
            self._files[self._key(file.name or "")][self._key(file.namespace or "")].append(file)
            for group, task, spec in file.tasks:
                self._specs[file, self._key(group), self._key(task)].append(spec)

    def origin(self, change: SizeChange) -> TaskOrigin:
        namespace, job, group, task = map(self._key, change.task[1:])
        if not job or not (by_namespace := self._files.get(job)):
            return TaskOrigin([], "No file that was read has this job.")
        files = by_namespace.get(namespace or "default", [])
        # A file that names no namespace can be run in any, but `default` is where it goes unless it is told.
        if not files or namespace == "default":
            files = files + by_namespace.get("", [])
        if not files:
            return TaskOrigin([], "The job's file names another namespace.")
        found = [
            Definition(file, spec)
            for file in files
            for spec in self._specs.get((file, group, task), [None] * bool(file.hidden))
        ]
        if not found:
            return TaskOrigin([], f"The job is in {listing(file.path for file in files)}, but without this task.")
        mismatches = [spec.mismatch(change.running) if spec else "" for _, spec in found]
        fitting = [definition for definition, mismatch in zip(found, mismatches, strict=True) if not mismatch]
        if len(fitting) > 1:
            return TaskOrigin(
                fitting, f"It is defined {len(fitting)} times; name only the file that runs with --files."
            )
        file, spec = (fitting or found)[0]
        if file.is_marked:
            return TaskOrigin(fitting or found, f"The file is marked `{MARK}`.")
        if not fitting:
            return TaskOrigin(found, mismatches[0])
        return TaskOrigin(fitting, spec.obstacle if spec else file.hidden)
