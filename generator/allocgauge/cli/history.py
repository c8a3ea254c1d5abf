"""`advise` and `usage`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from allocgauge.cli.options import CaFile, ConfigFile, Datadog, PackOption, listed, load
from allocgauge.cli.probing import Form, Html, PrometheusUrl, TableFormat, connect, show
from allocgauge.errors import UsageError, nearest
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.pack import Pack
from allocgauge.tables.table import ResultTable

if TYPE_CHECKING:
    from allocgauge.kit.history.archive import Question

MOST_DAYS_OF_ADVICE, MOST_DAYS_OF_USAGE = 92, 366

Since = Annotated[
    str, typer.Option(metavar="PERIOD", help="A length (14d, 36h), a month (2026-03, last-month), or the start time.")
]
End = Annotated[str | None, typer.Option(metavar="TIME", help="The end of the period: ISO 8601 or Unix seconds.")]


def switch_options(packs: Sequence[Pack]) -> list[PackOption]:
    switches = {name: about for pack in packs for name, about in pack.advice_switches.items()}
    return [
        PackOption(name.replace("-", "_"), Annotated[bool, typer.Option(f"--{name}", help=about)], False)
        for name, about in switches.items()
    ]


def advise(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    since: Since = "14d",
    at: End = None,
    form: Form = TableFormat.text,
    html: Html = None,
    ca_file: CaFile = None,
    **switches: bool,
) -> None:
    """Advise sizes for tasks and queues, from their history."""
    from allocgauge.history.periods import period
    from allocgauge.history.run import run

    config = load(config_file)
    connection, packs = connect(config, prometheus, datadog, ca_file, at)
    historians = {pack: pack.history() for pack in packs if pack.history}
    given = frozenset(name.replace("_", "-") for name, is_on in switches.items() if is_on)

    def ask(pack: Pack, question: "Question[PackConfig]") -> list[ResultTable]:
        return historians[pack].advise(replace(question, switches=given))

    during = period(since, connection.at, MOST_DAYS_OF_ADVICE)
    result = run("Sizing advice", config, connection, [*historians], during, ask)
    show(result, f"There is no telemetry from {result.time}.", config.top, form, html)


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
    form: Form = TableFormat.text,
    html: Html = None,
    ca_file: CaFile = None,
) -> None:
    """Add up what was reserved and used over a period, for showback."""
    from allocgauge.history.periods import period
    from allocgauge.history.run import run

    config = load(config_file)
    connection, packs = connect(config, prometheus, datadog, ca_file, at)
    historians = {pack: pack.history() for pack in packs if pack.history}
    dims = dict.fromkeys(listed(by))
    known = [dim for historian in historians.values() for dim in historian.usage_dims]
    if unknown := next((dim for dim in dims if dim not in known), None):
        raise UsageError(f"--by: no dimension '{unknown}'; {nearest(unknown, known)}")

    def ask(pack: Pack, question: "Question[PackConfig]") -> list[ResultTable]:
        own = tuple(dim for dim in dims if dim in historians[pack].usage_dims)
        return historians[pack].usage(replace(question, by=own if dims else None))

    during = period(since, connection.at, MOST_DAYS_OF_USAGE)
    result = run("Usage", config, connection, [*historians], during, ask)
    show(result, f"There is no telemetry from {result.time}.", config.top, form, html)
