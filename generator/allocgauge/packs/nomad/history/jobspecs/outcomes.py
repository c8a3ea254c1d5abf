"""What becomes of each task's advice, and the diff that carries it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from allocgauge.kit.diff import Splice, file_diff
from allocgauge.packs.nomad.history.jobspecs.changes import SizeChange
from allocgauge.packs.nomad.history.jobspecs.jobs import job_files
from allocgauge.packs.nomad.history.jobspecs.matching import Definition, JobIndex
from allocgauge.packs.nomad.history.jobspecs.resources import SIZES, TaskSpec
from allocgauge.packs.nomad.history.jobspecs.sizes import safe_sizes


@dataclass
class TaskOutcome:
    change: SizeChange
    paths: list[str]  # of the files that may define it
    reason: str  # why some of the advice, or all of it, is not in the diff
    before: dict[str, int] = field(default_factory=dict)  # the file's sizes that the diff replaces
    written: dict[str, int] = field(default_factory=dict)
    adds_sidecar_task: bool = False


class JobEdits:
    def __init__(self, files: Mapping[str, str], changes: Sequence[SizeChange]) -> None:
        jobs = [job for path, text in sorted(files.items()) for job in job_files(path, text)]
        self.faults = {job.path: job.fault for job in jobs if job.fault}
        self.outcomes: list[TaskOutcome] = []
        index = JobIndex(jobs, changes)
        served: dict[Definition, list[TaskOutcome]] = defaultdict(list)
        maybe_served: dict[Definition, list[SizeChange]] = defaultdict(list)
        for change in changes:
            definitions, refusal = index.origin(change)
            self.outcomes.append(outcome := TaskOutcome(change, [file.path for file, _ in definitions], refusal))
            for definition in definitions:
                if refusal:
                    maybe_served[definition].append(change)
                else:
                    served[definition].append(outcome)
        splices: dict[str, list[Splice]] = defaultdict(list)
        for (file, spec), outcomes in served.items():
            if spec and (sizes := _decide(spec, outcomes, maybe_served[Definition(file, spec)])):
                splices[file.path].append(spec.edit(files[file.path], sizes, file.step))
        self.diff = "".join(file_diff(path, files[path], splices[path]) for path in sorted(splices))


def _decide(spec: TaskSpec, outcomes: Sequence[TaskOutcome], maybe_served: Sequence[SizeChange]) -> dict[str, int]:
    """The sizes to write for the tasks that run from one definition. Each task's outcome is filled in."""
    served = [outcome.change for outcome in outcomes]
    if all(change.is_asked_about for change in served):
        sizes, reasons = safe_sizes(spec, served, maybe_served)
    else:
        sizes, reasons = {}, dict.fromkeys(SIZES, "The file also serves another team's task.")
    for outcome in outcomes:
        outcome.before, outcome.written = {key: spec.size(key) or 0 for key in sizes}, sizes
        outcome.adds_sidecar_task = bool(sizes) and spec.is_implicit_proxy
        unmet = (key for key, size in outcome.change.advised.items() if size != sizes.get(key, spec.size(key)))
        outcome.reason = " ".join(dict.fromkeys(reasons[key] for key in unmet))
    return sizes
