"""Reading other people's documents, where any key may be missing or hold the wrong type."""

from collections.abc import Iterator
from typing import Any, Self

Object = dict[Any, Any]


class SourceText(str):
    """A string that knows where it stands in its file."""

    line: int
    verbatim: bool  # its own lines are lines of the file, as in a YAML block or a heredoc

    @classmethod
    def at(cls, value: str, line: int, verbatim: bool = False) -> Self:
        text = cls(value)
        text.line, text.verbatim = line, verbatim
        return text

    def part(self, value: str, offset: int, verbatim: bool = False) -> "SourceText":
        """A string parsed out of this one, `offset` lines down."""
        return SourceText.at(value, self.line + offset * self.verbatim, verbatim and self.verbatim)


class Unresolved(SourceText):
    """An HCL value that is known only when the file is applied. Its text is `${the expression}`."""


class Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: object, *keys: str) -> str:
    inner = dig(value, *keys)
    return inner if isinstance(inner, str) else ""


def objects(value: object, *keys: str) -> list[Object]:
    """The mappings under these keys, whether there is a list of them or a single one."""
    inner = dig(value, *keys)
    return [item for item in (inner if isinstance(inner, list) else [inner]) if isinstance(item, dict)]


def descend(value: object) -> Iterator[object]:
    """The value and everything in it, in the order written."""
    pending = [value]
    while pending:
        yield (value := pending.pop())
        if isinstance(value, dict | list):
            pending.extend(reversed(value.values() if isinstance(value, dict) else value))


def strings(value: object) -> Iterator[str]:
    return (inner for inner in descend(value) if isinstance(inner, str))


def line_of(*candidates: object) -> int:
    """The line of the first `SourceText` in any of the candidates, or 1 if there is none."""
    return next((inner.line for inner in descend(list(candidates)) if isinstance(inner, SourceText)), 1)
