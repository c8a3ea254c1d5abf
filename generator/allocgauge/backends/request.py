"""One signal's query, as a person asks for it: on the command line, from Python or in a patch."""

import re
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError

from allocgauge.backends.base import Unsupported
from allocgauge.backends.vendors import BACKENDS
from allocgauge.config.model import Config
from allocgauge.config.read import explain
from allocgauge.errors import UsageError, dotted, nearest
from allocgauge.expr import Chosen, Filter, Match, equal
from allocgauge.expr.wildcards import ANY, is_pattern
from allocgauge.kit.settings.fields import matching, one_or_more
from allocgauge.kit.settings.pack import BackendName
from allocgauge.kit.settings.section import Section
from allocgauge.model.signals import Signal

_VARIABLE = re.compile(r"\$\{?\w|\[\[\w+\]\]")
_REGULAR_EXPRESSION = re.compile(r"^~|\.\+|\|")
_VariableName = Annotated[str, matching(r"[A-Za-z0-9_]*", "a variable's name (letters, digits and _)")]
_Texts = Annotated[tuple[str, ...], one_or_more(str)]


def _as_mapping(variables: object) -> object:
    """A dimension that is only listed gets the empty name, which stands for a variable named after it."""
    if isinstance(variables, str):
        return {variables: ""}
    return dict.fromkeys(variables, "") if isinstance(variables, list | tuple) else variables


class QueryRequest(Section):
    signal: str
    by: _Texts = ()
    where: dict[str, str] = {}  # literal values
    match: dict[str, Annotated[_Texts, Field(min_length=1)]] = {}  # patterns, of which one must match
    variables: Annotated[dict[str, _VariableName], BeforeValidator(_as_mapping)] = {}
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
        """A filter that can pick several values of a dimension that must never be summed over also groups by it."""
        several = (dim for dim in signal.defaults if dim in self.match or dim in self.variables)
        return list(dict.fromkeys((*self.by, *several)))

    @property
    def filters(self) -> tuple[Filter, ...]:
        patterns = (Match.of_patterns(dim, names) for dim, names in self.match.items() if ANY not in names)
        return *equal(**self.where), *patterns, *(Chosen(dim, name) for dim, name in self.variables.items())


def answer(request: QueryRequest, config: Config, warn: Callable[[str], None]) -> str:
    pack, signal = config.find_signal(request.signal)
    backend, asked = BACKENDS[request.backend], request.grouping(signal)
    if request.recorded:
        if not backend.has_recording_rules:
            raise UsageError(f"--recorded is for Prometheus; {backend.title} has no recording rules")
        config = config.model_copy(update={"recording_rules": True})
    for dim in request.dims:
        if dim not in signal.formula.dims:
            raise UsageError(f"{signal.id} has no dimension '{dim}'; {nearest(dim, sorted(signal.formula.dims))}")
    for dim, value in request.where.items():
        if _VARIABLE.search(value):
            warn(f"warning: {dim}={value} is matched literally; for a dashboard variable, use --variable {dim}")
        elif is_pattern(value) or _REGULAR_EXPRESSION.search(value):
            warn(f"warning: {dim}={value} is matched literally; --match takes patterns, in which * is a wildcard")
    try:
        queries = backend.queries(pack, config)
        by = queries.grouping(signal, asked, request.filters)
        if by != asked:
            warn(f"note: grouped by {', '.join(by)}, since {signal.id} has no overall figure on {backend.title}")
        for note in pack.query_notes(config, signal, by, [*request.dims, *by]):
            warn(f"note: {note}")
        query = queries.for_user(signal, by, request.filters, warn)
    except Unsupported as error:
        raise UsageError(f"{signal.id} on {backend.title}: {error}") from None
    for dim, names in request.match.items():
        for warning in filter(None, (queries.name_warning(signal, dim, name) for name in names)):
            warn(f"warning: {warning}")
    return query
