"""Thousands of queries that differ only in their names need only be compiled once."""

import re
from collections.abc import Container

from allocgauge.expr import Match

_PLACEHOLDER = "allocgauge_placeholder_"
# Every dialect spells such a name as it is.
_PLAIN = re.compile(rf"(?=.{{1,100}}\Z)(?!.*{_PLACEHOLDER})[a-z0-9]+([._-][a-z0-9]+)*")


class Blanks:
    """Filters with a placeholder for each name, if all are plain. Compile `where` through a cache, then `fill` it."""

    def __init__(self, where: tuple[Match, ...], singled_out: Container[str] = ()) -> None:
        self.where = where
        self._names: dict[str, str] = {}
        if all(_is_plain(one) and one.values[0] not in singled_out for one in where):
            self.where = tuple(map(self._blank, where))

    def fill(self, query: str) -> str:
        for placeholder, name in self._names.items():
            query = query.replace(placeholder, name)
        return query

    def _blank(self, one: Match) -> Match:
        """A path keeps all but its last step, since its depth can decide which label it is in."""
        parents, dot, name = one.values[0].rpartition(".")
        placeholder = f"{_PLACEHOLDER}{len(self._names):02}"
        self._names[placeholder] = name
        return Match(one.dim, (parents + dot + placeholder,))


def _is_plain(one: Match) -> bool:
    return not one.negate and len(one.values) == 1 and _PLAIN.fullmatch(one.values[0]) is not None
