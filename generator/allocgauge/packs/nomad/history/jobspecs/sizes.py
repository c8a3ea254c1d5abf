"""Which of the advised sizes are safe to write into one task of a file."""

from collections.abc import Sequence

from allocgauge.packs.nomad.history.jobspecs.changes import SizeChange
from allocgauge.packs.nomad.history.jobspecs.resources import NO_LIMIT, SIZES, TaskSpec


def safe_sizes(
    spec: TaskSpec, served: Sequence[SizeChange], maybe_served: Sequence[SizeChange]
) -> tuple[dict[str, int], dict[str, str]]:
    """The sizes to write, and for each other advised size, why not. No size falls below what any of the tasks needs."""
    sizes, reasons = {}, {}
    for key in SIZES:
        if not (advised := [change.advised[key] for change in served if key in change.advised]):
            continue
        if reason := _obstacle(spec, key, served):
            reasons[key] = reason
            continue
        present = spec.size(key) or 0
        needs = [(change.advised.get(key, present), change) for change in served]
        needs += [(min(present, _need(spec, key, change) or present), change) for change in maybe_served]
        size, neediest = max(needs, key=lambda need: need[0])
        if size != present:
            sizes[key] = size
        if size > min(advised):
            place = "/".join(filter(None, neediest.task[:2]))
            reasons[key] = f"{key} is held at {size} for {place}, which the file may also serve."
    lacks_limit = any("memory_max" in change.advised for change in served) and _obstacle(spec, "memory_max", served)
    if conflict := _conflict(spec, sizes, served):
        reasons |= {key: conflict for key in ("memory", "memory_max") if sizes.pop(key, None)}
    elif lacks_limit and 0 < sizes.get("memory", 0) < (spec.size("memory") or 0):
        del sizes["memory"]
        reasons["memory"] = "memory is not lowered without the advised memory_max."
    return sizes, reasons


def _need(spec: TaskSpec, key: str, change: SizeChange) -> int:
    """What a task that runs with other sizes needs of this file. Without a `memory_max`, `memory` is its limit."""
    keys = ("memory", "memory_max") if key == "memory" and spec.size("memory_max") == 0 else (key,)
    needed = {**change.running, **(change.advised if change.is_asked_about else {})}
    return max(needed.get(key, 0) for key in keys)


def _obstacle(spec: TaskSpec, key: str, served: Sequence[SizeChange]) -> str:
    size, is_reported = spec.size(key), all(key in change.running for change in served)
    if key == "cpu" and "cores" in spec.attributes:
        return "It sets cores, so it gets no cpu."
    if size is None:
        return f"{key} is an expression: {spec.attributes[key].source[:60]}."
    if key != "cpu" and spec.size("secrets") is None:
        return "secrets is an expression, so the file's memory cannot be checked against what runs."
    if key != "memory_max":
        return "" if is_reported else f"The {key} that runs is not reported, so the file cannot be checked against it."
    if size == NO_LIMIT:
        return "memory_max = -1 is kept."
    return "" if is_reported or not size else "The file's memory_max is not in force: oversubscription may be off."


def _conflict(spec: TaskSpec, sizes: dict[str, int], served: Sequence[SizeChange]) -> str:
    """Why Nomad would refuse the new sizes of memory. An expression counts as what runs."""
    secrets = spec.size("secrets") or 0
    memory, limit = (sizes.get(key, spec.size(key)) for key in ("memory", "memory_max"))
    if memory is None:
        memory = max(change.running.get("memory", 0) for change in served) or None
    if limit is None:
        limit = min(change.running.get("memory_max", 0) for change in served) - secrets
        # Lower memory is within any limit that the present memory is within.
        limit = max(limit, spec.size("memory") or 1)
    if memory is None or 0 < limit < memory:
        return "memory could end up above memory_max, which Nomad refuses."
    return "memory would be below secrets, which Nomad refuses." if memory < secrets else ""
