import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated

import typer

from allocgauge.backends.prose import suffix
from allocgauge.backends.request import QueryRequest, answer
from allocgauge.backends.telemetry import Subject
from allocgauge.backends.vendors import BACKENDS, connections
from allocgauge.cli.options import CaFile, ConfigFile, listed, load, warn
from allocgauge.cli.probing import At, moment
from allocgauge.errors import UsageError
from allocgauge.model.signals import Signal
from allocgauge.tables.table import Column, Result, ResultTable, Row
from allocgauge.tables.terminal import as_text
from allocgauge.tables.text import rounded


class Language(StrEnum):
    prometheus = "prometheus"
    datadog = "datadog"


def query(
    signal_id: Annotated[str, typer.Argument(metavar="SIGNAL", help="An id from `allocgauge signals`.")],
    config_file: ConfigFile = None,
    backend: Annotated[Language, typer.Option(help="The query language.")] = Language.prometheus,
    by: Annotated[list[str] | None, typer.Option(metavar="DIM,...", help="Give one series for each of these.")] = None,
    where: Annotated[list[str] | None, typer.Option(metavar="DIM=VALUE", help="Match literally. Repeatable.")] = None,
    match: Annotated[
        list[str] | None, typer.Option(metavar="DIM=PATTERN", help="Match with * as a wildcard. Repeatable.")
    ] = None,
    variable: Annotated[
        list[str] | None, typer.Option(metavar="DIM[=NAME],...", help="Match the dashboard variable $DIM, or $NAME.")
    ] = None,
    recorded: Annotated[bool, typer.Option("--recorded", help="Read the recording rules.")] = False,
    pretty: Annotated[bool, typer.Option("--pretty", help="Lay PromQL out over indented lines.")] = False,
    prometheus: Annotated[
        str | None, typer.Option(metavar="URL", help="Run the query there, and print its result instead.")
    ] = None,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Print one signal's query, and nothing else; or run it."""

    config = load(config_file)
    request = QueryRequest.of(
        signal=signal_id,
        by=listed(by),
        where=_one_value_each(_pairs("--where", where or [])),
        match=_pairs("--match", match or []),
        variables={dim: name.removeprefix("$") for dim, _, name in (item.partition("=") for item in listed(variable))},
        backend=backend.value,
        recorded=recorded,
    )
    if pretty and prometheus is not None:
        raise UsageError("--pretty lays out PromQL that is printed; leave out --prometheus")
    if prometheus is None:
        if at or ca_file:
            raise UsageError("--at and --ca-file are for running the query; give --prometheus URL")
        text = answer(request, config, warn)
        print(
            BACKENDS[request.backend].pretty(config.find_signal(signal_id)[1], text) if pretty else text + "\n", end=""
        )
        return
    if backend != Language.prometheus:
        raise UsageError("--prometheus runs PromQL, so leave --backend out")
    if request.variables:
        raise UsageError("only a dashboard can fill in --variable; to run the query, use --where or --match")
    text, (pack, signal) = answer(request, config, warn), config.find_signal(signal_id)
    [connection] = connections(prometheus, False, ca_file, moment(at))
    telemetry = connection.telemetry(pack, config)
    dims = connection.backend.queries(pack, config).grouping(signal, request.grouping(signal), request.filters)
    if not (figures := telemetry.run(text, dims)):
        why = "" if request.recorded else telemetry.why_empty
        print(
            f"No data. Check the filters; allocgauge doctor says why a signal has none. {why}".strip(), file=sys.stderr
        )
        raise typer.Exit(1)
    if "cluster" not in dims and len({dict(subject).get("cluster") for subject in figures}) > 1:
        dims = ["cluster", *dims]
    print(_as_table(signal, dims, figures), end="")


def _pairs(option: str, conditions: list[str]) -> dict[str, list[str]]:
    values = defaultdict(list)
    for condition in conditions:
        dim, equals, value = condition.partition("=")
        if not equals:
            raise UsageError(f"{option} {condition!r}: expected DIM=VALUE")
        values[dim].append(value)
    return values


def _one_value_each(values: dict[str, list[str]]) -> dict[str, str]:
    for dim, given in values.items():
        if len(set(given)) > 1:
            raise UsageError(f"--where gives {dim} two values; --match takes several")
    return {dim: given[0] for dim, given in values.items()}


def _as_table(signal: Signal, dims: Sequence[str], figures: Mapping[Subject, float]) -> str:
    """A line for each subject, with the largest figure first. With no dimensions there is no header."""
    unnamed = {dim: "(default)" if dim in signal.defaults else "(none)" for dim in dims}
    rows = [
        Row(cells=[[*(dict(subject).get(dim, unnamed[dim]) for dim in dims), rounded(value) + suffix(signal.unit)]])
        for subject, value in sorted(figures.items(), key=lambda figure: (-figure[1], sorted(figure[0])))
    ]
    columns = [*(Column(dim, "name") for dim in dims), Column(signal.title)]
    return as_text(Result(tables=[ResultTable(columns=columns, rows=rows, text_intro=None if dims else "")]))
