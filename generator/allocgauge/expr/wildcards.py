"""Names in which `*` stands for any text. No other character has a meaning."""

import re
from fnmatch import fnmatchcase

ANY = "*"


def is_pattern(name: str) -> bool:
    return ANY in name


def covers(pattern: str, name: str) -> bool:
    """If `name` is a pattern too, then all that it matches."""
    return fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def overlap(first: str, second: str) -> bool:
    """Whether some name matches both."""
    if not (is_pattern(first) and is_pattern(second)):
        return covers(first, second) or covers(second, first)
    starts = sorted((one.partition(ANY)[0] for one in (first, second)), key=len)
    ends = sorted((one.rpartition(ANY)[2] for one in (first, second)), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
