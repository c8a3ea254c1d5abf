"""One run of `advise` or `usage`, over every pack."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from rich.console import Console
from rich.progress import Progress

from allocgauge.backends.history import HistoryReader
from allocgauge.backends.prometheus.history import PrometheusHistory
from allocgauge.config.model import Config
from allocgauge.history.slices import SlicedArchive
from allocgauge.history.teams import team_finder
from allocgauge.kit.history.archive import Period, Question
from allocgauge.pack import Pack
from allocgauge.tables.formats import Result
from allocgauge.tables.table import ResultTable


def run(
    title: str,
    config: Config,
    period: Period,
    backends: Mapping[Pack, HistoryReader],
    ask: Callable[[Pack, Question], list[ResultTable]],
) -> Result:
    result, console = Result(title, period, [pack.name for pack in config.packs], [], []), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        for pack, backend in backends.items():
            bar = progress.add_task(f"Reading {pack.title}'s history", total=period.seconds)
            archive = SlicedArchive(backend, period, partial(progress.advance, bar))
            team_of = team_finder(pack, config, lower_case=not isinstance(backend, PrometheusHistory))
            tables = ask(pack, Question(archive, config, team_of=team_of))
            result = replace(
                result,
                period=archive.period,
                tables=[*result.tables, *tables],
                cautions=[*result.cautions, *(backend.cautions() if tables else ())],
            )
    return result
