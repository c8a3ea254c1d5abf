"""What `lint` lets pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

from allocgauge.config.section import InvalidKey, Section
from allocgauge.errors import nearest

if TYPE_CHECKING:
    from allocgauge.config.fields import Names


class Waiver(NamedTuple):
    check: str
    pattern: str

    @classmethod
    def parse(cls, text: str) -> Self:
        from allocgauge.lint.catalogue import CHECKS  # it imports the packs, which import the config

        check, _, pattern = (part.strip() for part in text.partition(":"))
        if check not in CHECKS:
            raise ValueError(f"unknown check '{check}'; {nearest(check, CHECKS)}")
        return cls(check, pattern or "*")


@dataclass(frozen=True, kw_only=True)
class LintSettings(Section):
    waive: Names = ()
    """Checks not to report: an id, or `ID:PATTERN` for matching files and folders only."""
    exclude: Names = ()
    """Patterns for files and folders not to read, such as `charts/*/templates`."""

    def __post_init__(self) -> None:
        for index, text in enumerate(self.waive):
            try:
                Waiver.parse(text)
            except ValueError as error:
                raise InvalidKey(str(error), "waive", index) from None
