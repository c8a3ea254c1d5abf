"""One signal's query, as a person asks for it: on the command line, from Python or in a patch."""

import re
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError

from allocgauge.backends.datadog.dialect import Unsupported
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.config.read import explain
from allocgauge.errors import UsageError, dotted, nearest
from allocgauge.expr import Chosen, Filter, Match, equal
from allocgauge.expr.wildcards import ANY, is_pattern
from allocgauge.kit.settings.fields import matching, one_or_more
from allocgauge.kit.settings.pack import BackendName
from allocgauge.kit.settings.section import Section
from allocgauge.model.signals import Approximate, Signal
from allocgauge.pack import Pack

_VARIABLE = re.compile(r"\$\{?\w|\[\[\w+\]\]")
_REGULAR_EXPRESSION = re.compile(r"^~|\.\+|\|")


_VariableName = Annotated[str, matching(r"[A-Za-z0-9_]*", "a variable's name (letters, digits and _)")]
_Texts = Annotated[tuple[str, ...], one_or_more(str)]


def _by_their_own_names(variables: object) -> object:
    if isinstance(variables, str):
        return {variables: ""}
    return dict.fromkeys(variables, "") if isinstance(variables, list | tuple) else variables


class QueryRequest(Section):
    signal: str
    by: _Texts = ()
    where: dict[str, str] = {}  # literal values
    match: dict[str, Annotated[_Texts, Field(min_length=1)]] = {}  # patterns, of which one must match
    variables: Annotated[dict[str, _VariableName], BeforeValidator(_by_their_own_names)] = {}
    backend: BackendName = "prometheus"
    recorded: bool = False

    @classmethod
    def of(cls, **arguments: object) -> Self:
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            key, cause = explain(error.errors()[0])
            raise UsageError(f"{dotted(key)}: {cause}") from None

    @property
    def dims(self) -> list[str]:
        return [*self.by, *self.where, *self.match, *self.variables]

    def grouping(self, signal: Signal) -> list[str]:
        """A filter that takes several queues, say, must not add a parent to its children."""
        several = (dim for dim in signal.defaults if dim in self.match or dim in self.variables)
        return list(dict.fromkeys((*self.by, *several)))

    @property
    def filters(self) -> tuple[Filter, ...]:
        patterns = (Match.of_patterns(dim, names) for dim, names in self.match.items() if ANY not in names)
        return *equal(**self.where), *patterns, *(Chosen(dim, name) for dim, name in self.variables.items())


def answer(request: QueryRequest, config: Config, warn: Callable[[str], None]) -> str:
    pack, signal = config.find_signal(request.signal)
    _check(request, signal)
    for dim, value in request.where.items():
        if _VARIABLE.search(value):
            warn(f"warning: {dim}={value} is matched literally; for a dashboard variable, use --variable {dim}")
        elif is_pattern(value) or _REGULAR_EXPRESSION.search(value):
            warn(f"warning: {dim}={value} is matched literally; --match takes patterns, in which * is a wildcard")
    for note in pack.query_notes(config, signal, request.grouping(signal), request.dims):
        warn(f"note: {note}")
    if request.backend == "datadog":
        return _for_datadog(request, pack, signal, config, warn)
    if "cluster" in request.dims and not pack.settings(config).prometheus.whole.named_cluster_label:
        raise UsageError(f"set {pack.name}.prometheus.cluster_label in the config to tell clusters apart")
    queries = PrometheusQueries(pack, config, request.recorded)
    if gap := queries.dialect.source.lacking.get(signal.id):
        raise UsageError(f"{signal.id} with this config's exporter: {gap.text}")
    return queries.query(signal, request.grouping(signal), request.filters)


def _check(request: QueryRequest, signal: Signal) -> None:
    if request.recorded and request.backend == "datadog":
        raise UsageError("--recorded is for Prometheus; Datadog has no recording rules")
    for dim in request.dims:
        if dim not in signal.formula.dims:
            raise UsageError(f"{signal.id} has no dimension '{dim}'; {nearest(dim, sorted(signal.formula.dims))}")


def _for_datadog(request: QueryRequest, pack: Pack, signal: Signal, config: Config, warn: Callable[[str], None]) -> str:
    try:
        queries = DatadogQueries(pack, config)
        compiled = queries.query(signal, request.grouping(signal), request.filters)
    except Unsupported as error:
        raise UsageError(f"{signal.id} on Datadog: {error}") from None
    for dim, names in request.match.items():
        for name in names:
            if doubt := queries.name_warning(signal, dim, name):
                warn(f"warning: {doubt}")
    if isinstance(variant := queries.variant(signal), Approximate) and compiled.cases.keys() - compiled.exact:
        warn(f"approximate: {variant.bound}")
    return compiled.inline
