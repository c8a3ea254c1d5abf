"""What advice asks of a job file."""

from collections.abc import Mapping
from dataclasses import dataclass

from allocgauge.packs.nomad.history.allocations import Task


@dataclass(frozen=True)
class SizeChange:
    """One task on one cluster. Sizes are in MHz and MiB, by their keys in a `resources` block."""

    task: Task
    running: Mapping[str, int]  # as its telemetry has them; a size that is not reported is left out
    advised: Mapping[str, int]  # only the sizes that should change, so it is empty for a task that is to stay as it is
    allocations: float
    is_asked_about: bool  # False if `--team` names another team, so that the task is neither edited nor listed
