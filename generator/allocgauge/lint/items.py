"""What readers find in a document."""

from dataclasses import dataclass

from allocgauge.kit.lint.checks import Check, Query


@dataclass(frozen=True)
class Flaw:
    """A fault of structure, such as a duplicate id. A reader finds it with no help from a pack."""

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
    broken: bool = False  # the text is invalid, as opposed to valid but beyond what lint can read


Item = Query | Flaw | Identity | Unread
