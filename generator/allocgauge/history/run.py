"""One reading of a period, over every pack."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

from allocgauge.alerting.routes import claims
from allocgauge.backends.base import Connection
from allocgauge.config.model import Config
from allocgauge.errors import UsageError, nearest
from allocgauge.history.slices import SlicedArchive
from allocgauge.kit.history.archive import Historian, Period, Question, Reads
from allocgauge.kit.history.owners import Owners
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.pack import Pack

_AnswerT = TypeVar("_AnswerT")
Ask = Callable[[Historian[PackConfig], Question[PackConfig]], _AnswerT | None]


@dataclass(frozen=True)
class Run:
    config: Config
    connection: Connection
    historians: Mapping[Pack, Historian[PackConfig]]
    team: str | None
    cautions: list[str] = field(default_factory=list)

    def read(
        self, period: Period, ask: Ask[_AnswerT], reads: Callable[[Historian[PackConfig]], Reads], checked: bool = True
    ) -> dict[Pack, _AnswerT]:
        """The answers of the packs that have one. If it is `checked`, faults in their telemetry become cautions."""
        # A reply is hundreds of thousands of small lists. At its usual pace, the collector would take half of the time.
        gc.set_threshold(200_000)
        answers, console = {}, Console(stderr=True)
        teams_seen, team_exists = set(self.config.teams), self.team is None
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            # Every pack is planned before any is read, so that the number of calls is told first.
            planned = []
            for pack, historian in self.historians.items():
                reader = self.connection.history(pack, self.config, period)
                bar = progress.add_task(f"Reading {pack.title}'s history, {period}", total=period.seconds)
                archive = SlicedArchive(reader, period, reads(historian), partial(progress.advance, bar))
                planned.append((pack, historian, reader, archive))
            for pack, historian, reader, archive in planned:
                owned = claims(pack, self.config, [dimension.name for dimension in pack.dimensions])
                teams = Owners(owned, self.team, reader.as_stored, teams_seen)
                if answer := ask(historian, Question(archive, self.config, teams, currency=self.config.currency)):
                    answers[pack] = answer
                    self.cautions.extend(reader.cautions() if checked else ())
                team_exists |= any(map(teams.is_asked_about, teams_seen))
        if checked and not team_exists and (known := sorted(teams_seen - {""})):
            raise UsageError(
                f"--team: no team {self.team!r} in the config or the period; {nearest(self.team or '', known)}"
            )
        return answers
