"""A change to a file, as `git apply` and `patch -p1` take it."""

import difflib
import re

_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # str.splitlines would also break at a form feed, which git does not
_SPECIAL = re.compile(r'["\\\x00-\x1f\x7f]')


def file_diff(path: str, old: str, new: str) -> str:
    """There is no `diff --git` line, with which git would look for the path at the top of the repository."""
    lines = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), _name(f"a/{path}"), _name(f"b/{path}"))
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _name(path: str) -> str:
    if _SPECIAL.search(path):
        return '"' + _SPECIAL.sub(lambda special: f"\\{ord(special[0]):03o}", path) + '"'
    return f"{path}\t" if " " in path else path
