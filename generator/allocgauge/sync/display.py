"""Plans as text."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from allocgauge.sync import marker
from allocgauge.sync.diff import Difference
from allocgauge.sync.planner import Action, Change, Plan

SIGNS = {Action.CREATE: "+", Action.UPDATE: "~", Action.DELETE: "-"}
CONTEXT = 40  # characters kept on each side of the part of a query that changed
LONGEST_VALUE = 400


def named(noun: str, change: Change) -> str:
    return f"{noun} {_json(change.body.get('title') or change.body.get('name'))}"


def change_lines(noun: str, change: Change) -> Iterator[str]:
    yield f"{SIGNS[change.action]} {named(noun, change)}" + (f"  {change.live.url}" if change.live else "")
    for difference in [d for d in change.differences if not _only_the_digest(d)] or change.differences:
        yield f"    {_json(difference.path)[1:-1]}".replace('\\"', '"')
        for sign, value in zip("-+", _trimmed(difference.live, difference.wanted), strict=True):
            if value is not None:
                text = _json(value)
                yield f"      {sign} {text[:LONGEST_VALUE]}{'...' if len(text) > LONGEST_VALUE else ''}"


def summary(plans: Collection[Plan], tense: str) -> str:
    """`tense` wraps each verb: "to {}" or "{}d"."""
    counts = Counter(change.action for plan in plans for change in plan.changes)
    done = ", ".join(f"{counts[action]} {tense.format(action)}" for action in Action)
    return f"{done}, {sum(plan.unchanged for plan in plans)} unchanged."


def _only_the_digest(difference: Difference) -> bool:
    if difference.path != "description":
        return False
    live, wanted = (marker.LINE.sub(r"\1/\2 \4", text or "") for text in (difference.live, difference.wanted))
    return live == wanted


def _trimmed(old: Any, new: Any) -> Sequence[Any]:
    if not (isinstance(old, str) and isinstance(new, str)):
        return old, new
    same_start = _shared(old, new)
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    start, end = max(same_start - CONTEXT, 0), max(same_end - CONTEXT, 0)
    return [f"{'...' if start else ''}{text[start : len(text) - end]}{'...' if end else ''}" for text in (old, new)]


def _shared(old: str, new: str) -> int:
    """The length of the start that both have."""
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
