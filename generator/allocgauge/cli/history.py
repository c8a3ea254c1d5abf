"""`advise` and `usage`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from allocgauge.cli.options import CaFile, ConfigFile, Datadog, PackOption, listed, load, turned_off
from allocgauge.cli.probing import Form, Html, PrometheusUrl, TableFormat, connect, show
from allocgauge.errors import UsageError, nearest
from allocgauge.kit.settings.pack import BackendName
from allocgauge.pack import Pack
from allocgauge.tables.table import Result

MOST_DAYS_OF_ADVICE, MOST_DAYS_OF_USAGE = 92, 366

Since = Annotated[
    str, typer.Option(metavar="PERIOD", help="A length (14d, 36h), a month (2026-03, last-month), or the start time.")
]
End = Annotated[str | None, typer.Option(metavar="TIME", help="The end of the period: ISO 8601 or Unix seconds.")]
Team = Annotated[str | None, typer.Option(metavar="NAME", help="Show only what this team owns.")]


class AdviceFormat(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    diff = "diff"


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
    team: Team = None,
    paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--files", metavar="PATH", help="A job file, or a folder of them, to make a diff for. Repeatable."
        ),
    ] = None,
    form: Annotated[
        AdviceFormat, typer.Option("--format", help="json and csv list every row. diff is for `git apply`.")
    ] = AdviceFormat.text,
    html: Html = None,
    ca_file: CaFile = None,
    **switches: bool,
) -> None:
    """Advise sizes for tasks and queues, from their history."""
    from allocgauge.history import commands
    from allocgauge.history.files import read_files
    from allocgauge.history.periods import period
    from allocgauge.history.run import Run

    if form == AdviceFormat.diff and not paths:
        raise UsageError("--format diff needs --files PATH: a job file, or a folder of them")
    config = load(config_file)
    backend: BackendName = "datadog" if datadog else "prometheus"
    if cause := turned_off(config, backend):
        raise UsageError(cause)
    suffixes = [suffix for pack in config.packs if pack.uses(config, backend) for suffix in pack.advised_suffixes]
    cautions: list[str] = []
    files = read_files(paths, suffixes, cautions.append) if paths else None
    connection, packs = connect(config, prometheus, datadog, ca_file, at)
    if form == AdviceFormat.diff and not html:
        packs = [pack for pack in packs if pack.advised_suffixes]
    run = Run(config, connection, {pack: pack.history() for pack in packs if pack.history}, team, cautions)
    given = frozenset(name.replace("_", "-") for name, is_on in switches.items() if is_on)
    result = commands.advice(run, period(since, connection.at, MOST_DAYS_OF_ADVICE), given, files)
    show(result, _nothing_found(result, team), config.top, form, html)


def usage(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    since: Since = "30d",
    at: End = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="DIM,...", help="Such as team, cluster, pool, namespace, job, queue, partition or user."),
    ] = None,
    team: Team = None,
    share_idle: Annotated[
        bool, typer.Option("--share-idle", help="Share the cost of idle capacity among the teams, in proportion.")
    ] = False,
    no_compare: Annotated[
        bool, typer.Option("--no-compare", help="Do not read the period before, which a bill is compared with.")
    ] = False,
    form: Form = TableFormat.text,
    html: Html = None,
    ca_file: CaFile = None,
) -> None:
    """Add up what was reserved and used over a period, and with prices, what each team owes."""
    from allocgauge.history import commands
    from allocgauge.history.periods import period
    from allocgauge.history.run import Run

    config = load(config_file)
    historians = {pack: pack.history() for pack in config.packs if pack.history}
    dims = [*dict.fromkeys(listed(by))]
    known = [dim for historian in historians.values() for dim in historian.usage_dims]
    if unknown := next((dim for dim in dims if dim not in known), None):
        raise UsageError(f"--by: no dimension '{unknown}'; {nearest(unknown, known)}")
    connection, packs = connect(config, prometheus, datadog, ca_file, at)
    run = Run(config, connection, {pack: historians[pack] for pack in packs if pack in historians}, team)
    result = commands.usage(run, period(since, connection.at, MOST_DAYS_OF_USAGE), dims, share_idle, not no_compare)
    show(result, _nothing_found(result, team), config.top, form, html)


def _nothing_found(result: Result, team: str | None) -> str:
    return f"There is no telemetry{'' if team is None else f' of the team {team!r}'} from {result.time}."
