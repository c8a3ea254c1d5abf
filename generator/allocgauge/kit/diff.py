"""Changes to a file, and their diff as `git apply` and `patch -p1` take it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from typing import NamedTuple

_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # str.splitlines would also break at a form feed, which git does not
_SPECIAL = re.compile(r'["\\\x00-\x1f\x7f]')
_CONTEXT = 3


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def file_diff(path: str, text: str, splices: Iterable[Splice]) -> str:
    """No two splices may touch the same line."""
    marked = list(_marked_lines(text, splices))
    changed = (place for place, line in enumerate(marked) if line[0] != " ")
    shown = {near for place in changed for near in range(place - _CONTEXT, place + _CONTEXT + 1)}
    # With a `diff --git` line, git would look for the path at the top of the repository.
    diff, old_start, new_start = [f"--- {_name(f'a/{path}')}\n", f"+++ {_name(f'b/{path}')}\n"], 1, 1
    for is_hunk, places in groupby(range(len(marked)), shown.__contains__):
        lines = [marked[place] for place in places]
        old_count, new_count = (sum(line[0] != other for line in lines) for other in "+-")
        if is_hunk:
            diff += [f"@@ -{old_start},{old_count} +{new_start},{new_count} @@\n", *lines]
        old_start, new_start = old_start + old_count, new_start + new_count
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in diff)


def _marked_lines(text: str, splices: Iterable[Splice]) -> Iterator[str]:
    """Every line, after a space, `-` or `+`. difflib gets one splice at a time, since its cost is quadratic."""
    done = 0
    for start, end, replacement in sorted(splices):
        last = text.find("\n", end) + 1 or len(text)
        old, new = _LINE.findall(text, done, last), _LINE.findall(text[done:start] + replacement + text[end:last])
        same = sum(takewhile(bool, map(str.__eq__, old, new)))
        yield from (f" {line}" for line in old[:same])
        yield from list(difflib.unified_diff(old[same:], new[same:], n=len(old)))[3:]  # after the three headers
        done = last
    yield from (f" {line}" for line in _LINE.findall(text, done))


def _name(path: str) -> str:
    if _SPECIAL.search(path):
        return '"' + _SPECIAL.sub(lambda special: f"\\{ord(special[0]):03o}", path) + '"'
    return f"{path}\t" if " " in path else path
