"""`advise` and `usage`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from allocgauge import atomic
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.cli.options import CaFile, ConfigFile, Datadog, listed, load, warn
from allocgauge.cli.probing import Form, Format, Html, PrometheusUrl, moment, packs_on
from allocgauge.config.model import Config
from allocgauge.errors import UsageError, nearest
from allocgauge.pack import Pack
from allocgauge.tables.text import printable

if TYPE_CHECKING:
    from allocgauge.backends.history import HistoryReader
    from allocgauge.kit.history.archive import Historian, Period, Question
    from allocgauge.tables.formats import Result
    from allocgauge.tables.table import ResultTable

MOST_DAYS_OF_ADVICE, MOST_DAYS_OF_USAGE = 92, 366

Since = Annotated[
    str, typer.Option(metavar="PERIOD", help="A length (14d, 36h), a month (2026-03, last-month), or the start time.")
]
End = Annotated[str | None, typer.Option(metavar="TIME", help="The end of the period: ISO 8601 or Unix seconds.")]


def advise(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    since: Since = "14d",
    at: End = None,
    memory_max: Annotated[
        bool, typer.Option("--memory-max", help="Advise memory with memory_max for every Nomad task.")
    ] = False,
    form: Form = Format.text,
    html: Html = None,
    ca_file: CaFile = None,
) -> None:
    """Advise sizes for Nomad's tasks and YARN's queues, from their history."""
    from allocgauge.history.run import run

    config = load(config_file)
    historians = _historians(config, prometheus, datadog)
    period, backends = _connect(config, [*historians], prometheus, ca_file, since, at, MOST_DAYS_OF_ADVICE)

    def ask(pack: Pack, question: "Question") -> "list[ResultTable]":
        return historians[pack].advise(replace(question, memory_max=memory_max))

    _write(run("Sizing advice", config, period, backends, ask), config, form, html)


def usage(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    since: Since = "30d",
    at: End = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="DIM,...", help="Such as team, cluster, namespace, job, queue, partition or user."),
    ] = None,
    form: Form = Format.text,
    html: Html = None,
    ca_file: CaFile = None,
) -> None:
    """Add up what was reserved and used over a period, for showback."""
    from allocgauge.history.run import run

    config = load(config_file)
    historians = _historians(config, prometheus, datadog)
    dims = dict.fromkeys(listed(by))
    known = [dim for one in historians.values() for dim in one.usage_dims]
    if unknown := next((dim for dim in dims if dim not in known), None):
        raise UsageError(f"--by: no dimension '{unknown}'; {nearest(unknown, known)}")
    period, backends = _connect(config, [*historians], prometheus, ca_file, since, at, MOST_DAYS_OF_USAGE)

    def ask(pack: Pack, question: "Question") -> "list[ResultTable]":
        own = tuple(dim for dim in dims if dim in historians[pack].usage_dims)
        return historians[pack].usage(replace(question, by=own if dims else None))

    _write(run("Usage", config, period, backends, ask), config, form, html)


def _historians(config: Config, prometheus: str | None, datadog: bool) -> "dict[Pack, Historian]":
    return {pack: pack.history() for pack in packs_on(config, prometheus, datadog) if pack.history}


def _connect(
    config: Config, packs: list[Pack], url: str | None, ca_file: Path | None, since: str, at: str | None, most_days: int
) -> "tuple[Period, dict[Pack, HistoryReader]]":
    from allocgauge.backends.prometheus.history import PrometheusHistory
    from allocgauge.history.periods import period

    if url is None:
        from allocgauge.backends.datadog.api import DatadogApi
        from allocgauge.backends.datadog.history import DatadogHistory

        account = DatadogApi(ca_file, moment(at))
        return period(since, account.at, most_days), {pack: DatadogHistory(pack, config, account) for pack in packs}
    api = PrometheusApi(url, ca_file, moment(at))
    during = period(since, api.at, most_days)
    return during, {pack: PrometheusHistory(pack, config, api, during) for pack in packs}


def _write(result: "Result", config: Config, form: Format, html: Path | None) -> None:
    from allocgauge.tables import formats, page

    if not result.tables:
        warn(f"There is no telemetry from {result.period}. allocgauge doctor says why.")
        raise typer.Exit(1)
    for caution in result.cautions:
        warn(f"caution: {printable(caution)}")
    if html:
        atomic.write_text(html, page.page(result, config.top))
    if form == Format.text:
        print(formats.as_text(result, config.top), end="")
    else:
        print((formats.as_json if form == Format.json else formats.as_csv)(result), end="")
