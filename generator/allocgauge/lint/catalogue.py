"""What the packs contribute to lint, and the user's waivers of checks."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from allocgauge.errors import nearest
from allocgauge.kit.lint.checks import Knowledge
from allocgauge.lint import structure
from allocgauge.pack import Pack


def knowledge_of(packs: Iterable[Pack]) -> dict[Pack, Knowledge]:
    return {pack: pack.lint for pack in packs if pack.lint}


def hcl_suffixes(packs: Iterable[Pack]) -> set[str]:
    return {suffix for knowledge in knowledge_of(packs).values() for suffix in knowledge.hcl_suffixes}


class Waiver(NamedTuple):
    """A check that is not reported in the files that match `pattern`. It is written `ID` or `ID:PATTERN`."""

    check: str
    pattern: str

    @classmethod
    def parse(cls, text: str, packs: Iterable[Pack]) -> Self:
        mistakes = (mistake for knowledge in knowledge_of(packs).values() for mistake in knowledge.mistakes)
        ids = [check.id for check in (*structure.FAULTS, *structure.HOUSE_RULES, *mistakes)]
        check, _, pattern = (part.strip() for part in text.partition(":"))
        if check not in ids:
            raise ValueError(f"unknown check '{check}'; {nearest(check, ids)}")
        return cls(check, pattern or "*")
