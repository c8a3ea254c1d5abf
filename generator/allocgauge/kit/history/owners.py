"""Whose a task or a queue is, and whether the command was asked about that team."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from allocgauge.expr.wildcards import covers
from allocgauge.model.dimensions import TEAM


@dataclass(frozen=True)
class Owners:
    claims: Sequence[tuple[str, str, Sequence[str]]] = ()  # a team, a dimension and its patterns; the first match wins
    only: str | None = None  # the team that `--team` names
    as_stored: Callable[[str], str] = str  # gives a name from the config as the backend has it
    seen: set[str] = field(default_factory=set)

    def claimant(self, names: Mapping[str, str]) -> str | None:
        """The team in the config that owns the subject, and so would get its alerts."""
        for team, dim, patterns in self.claims:
            if dim in names and any(covers(self.as_stored(pattern), names[dim]) for pattern in patterns):
                return team
        return None

    def owner(self, names: Mapping[str, str]) -> str:
        """The claimant, or else the team that the subject's own label names."""
        self.seen.add(team := self.claimant(names) or names.get(TEAM, ""))
        return team

    def is_asked_about(self, team: str) -> bool:
        return self.only is None or self.as_stored(team) == self.as_stored(self.only)

    def shows(self, names: Mapping[str, str]) -> bool:
        return self.is_asked_about(self.owner(names))

    def knows(self, label: str) -> bool:
        """Whether the config has a team of that name, or one that claims that value of the team label."""
        return bool(self.claimant({TEAM: label})) or any(self.as_stored(team) == label for team, *_ in self.claims)

    def owns_any(self, dim: str) -> bool:
        return any(claimed == dim for _, claimed, _ in self.claims)
