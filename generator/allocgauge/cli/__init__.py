"""The command line.

Datadog's client, numpy and lint's parsers are slow to import, so only the commands that need them import them.
"""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from allocgauge.cli import doctor, export, generate, history, init, lint, query, replay, report, signals, sync, why
from allocgauge.cli.options import with_pack_options
from allocgauge.cli.servers import server_options
from allocgauge.errors import AllocgaugeError, UsageError
from allocgauge.plugins import installed_packs


def application() -> typer.Typer:
    """`advise`, `export` and `why` also take options that the installed packs declare."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    packs = installed_packs()
    about = f"Correct utilisation figures, for Grafana and Datadog. Packs: {', '.join(pack.title for pack in packs)}."
    exit_codes = "Exit codes: 0 clean; 1 findings, drift or stale files; 2 usage or config; 3 a remote failure."
    app.callback(help=f"{about}\n\n{exit_codes}")(_root)
    for command in (
        *(init.init, generate.generate, doctor.doctor, report.report),
        with_pack_options(history.advise, history.switch_options(packs)),
        *(history.usage, replay.replay, signals.signals, query.query, lint.lint, sync.plan, sync.push),
        with_pack_options(export.export, server_options(packs)),
        with_pack_options(why.why, server_options([pack for pack in packs if pack.why])),
    ):
        app.command()(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"allocgauge {version('allocgauge')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        application()(arguments, prog_name="allocgauge")
    except AllocgaugeError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"{error.filename2 or error.filename or 'allocgauge'}: {error.strerror}", file=sys.stderr)
        sys.exit(UsageError.exit_code)
