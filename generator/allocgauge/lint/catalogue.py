"""Every check, and the user's waivers of them."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from allocgauge.errors import nearest
from allocgauge.kit.lint.checks import Knowledge
from allocgauge.lint import structure
from allocgauge.pack import Pack


def knowledge_of(packs: Iterable[Pack]) -> dict[Pack, Knowledge]:
    return {pack: pack.lint for pack in packs if pack.lint}


class Waiver(NamedTuple):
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
