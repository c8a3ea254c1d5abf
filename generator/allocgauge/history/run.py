"""One run of `advise` or `usage`, over every pack."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rich.console import Console
from rich.progress import Progress

from allocgauge.alerting.routes import claims
from allocgauge.backends.base import Connection
from allocgauge.config.model import Config
from allocgauge.expr.wildcards import covers
from allocgauge.history.slices import SlicedArchive
from allocgauge.kit.history.archive import Period, Question, period_result
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.model.dimensions import TEAM
from allocgauge.pack import Pack
from allocgauge.tables.table import Result, ResultTable


def run(
    title: str,
    config: Config,
    connection: Connection,
    packs: Sequence[Pack],
    period: Period,
    ask: Callable[[Pack, Question[PackConfig]], list[ResultTable]],
) -> Result:
    tables: list[ResultTable] = []
    cautions: list[str] = []
    period_read, console = period, Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        for pack in packs:
            reader = connection.history(pack, config, period)
            bar = progress.add_task(f"Reading {pack.title}'s history", total=period.seconds)
            archive = SlicedArchive(reader, period, partial(progress.advance, bar))
            team_of = _team_finder(pack, config, reader.lowercases_names)
            if of_pack := ask(pack, Question(archive, config, team_of=team_of)):
                tables += of_pack
                cautions += reader.cautions()
            period_read = archive.period
    return period_result(title, period_read, [pack.name for pack in config.packs], tables, cautions)


def _team_finder(pack: Pack, config: Config, lower_case: bool) -> Callable[[Mapping[str, str]], str]:
    """A row of usage belongs to the team that would get its alerts."""
    owned = [
        (team, dim, pattern.lower() if lower_case else pattern)
        for team, dim, patterns in claims(pack, config, [dimension.name for dimension in pack.dimensions])
        for pattern in patterns
    ]

    def team_of(subject: Mapping[str, str]) -> str:
        owners = (team for team, dim, pattern in owned if dim in subject and covers(pattern, subject[dim]))
        return next(owners, subject.get(TEAM, ""))

    return team_of
