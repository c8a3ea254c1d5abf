"""What readers find in a document."""

from dataclasses import dataclass

from allocgauge.kit.lint.checks import Check, Query


@dataclass(frozen=True)
class Flaw:
    """A fault of structure, which a reader can see with no pack's help."""

    check: Check
    line: int
    place: str
    detail: str = ""


@dataclass(frozen=True)
class Identity:
    """The id under which a server stores a dashboard."""

    uid: str
    title: str
    line: int


@dataclass(frozen=True)
class Unread:
    """A part of a file that could not be read."""

    line: int
    reason: str
    broken: bool = False  # it is at fault, and not just beyond lint


Item = Query | Flaw | Identity | Unread
