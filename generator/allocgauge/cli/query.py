import sys
from enum import StrEnum
from typing import Annotated

import typer

from allocgauge.cli.options import ConfigFile, load
from allocgauge.config.model import Config
from allocgauge.dialects.datadog import Unsupported
from allocgauge.errors import UsageError, nearest
from allocgauge.expr import Match, equal
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Approximate, Signal
from allocgauge.queries.datadog import DatadogQueries
from allocgauge.queries.prometheus import PrometheusQueries


class Backend(StrEnum):
    prometheus = "prometheus"
    datadog = "datadog"


def query(
    signal_id: Annotated[str, typer.Argument(metavar="SIGNAL", help="An id from `allocgauge signals`.")],
    config_file: ConfigFile = None,
    backend: Annotated[Backend, typer.Option(help="The query language.")] = Backend.prometheus,
    by: Annotated[list[str] | None, typer.Option(metavar="DIM,...", help="Give one series for each of these.")] = None,
    where: Annotated[list[str] | None, typer.Option(metavar="DIM=VALUE", help="Match literally. Repeatable.")] = None,
    recorded: Annotated[bool, typer.Option("--recorded", help="Read the recording rules.")] = False,
) -> None:
    """Print one signal's query, and nothing else."""

    config = load(config_file)
    pack, signal = config.find_signal(signal_id)
    grouping = [dim.strip() for dims in by or () for dim in dims.split(",") if dim.strip()]
    values = _conditions(where or [])
    for dim in (*grouping, *values):
        if dim not in signal.formula.dims:
            raise UsageError(f"{signal.id} has no dimension '{dim}'; {nearest(dim, sorted(signal.formula.dims))}")

    if backend == Backend.prometheus:
        if "cluster" in (*grouping, *values) and not pack.settings(config).prometheus.cluster_label:
            raise UsageError(f"set {pack.name}.prometheus.cluster_label in the config to tell clusters apart")
        print(PrometheusQueries(pack, config, recorded).query(signal, grouping, equal(**values)))
    elif recorded:
        raise UsageError("--recorded is for Prometheus; Datadog has no recording rules")
    else:
        _print_for_datadog(pack, config, signal, grouping, equal(**values))


def _print_for_datadog(pack: Pack, config: Config, signal: Signal, by: list[str], where: tuple[Match, ...]) -> None:

    queries = DatadogQueries(pack, config)
    try:
        compiled = queries.query(signal, by, where)
    except Unsupported as error:
        raise UsageError(f"{signal.id} on Datadog: {error}") from None
    print(compiled.inline)
    if isinstance(variant := queries.variant(signal), Approximate) and compiled.cases.keys() - compiled.exact:
        print(f"approximate: {variant.bound}", file=sys.stderr)


def _conditions(where: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for condition in where:
        dim, equals, value = condition.partition("=")
        if not equals:
            raise UsageError(f"--where {condition!r}: expected DIM=VALUE")
        if values.setdefault(dim, value) != value:
            raise UsageError(f"--where gives {dim} two values")
    return values
