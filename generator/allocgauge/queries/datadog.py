"""Signals as queries, for one pack on Datadog, as the config has it."""

from collections.abc import Iterable

from allocgauge.config.model import Config
from allocgauge.dialects.datadog import Datadog, DatadogQuery, Unsupported
from allocgauge.expr import Exclusion, Expr, Filter, Match, Scope, equal, unlocated
from allocgauge.expr.wildcards import ANY
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Exact, Signal, Unavailable, Variant
from allocgauge.queries.scope import scope_of


class DatadogQueries:
    def __init__(self, pack: Pack, config: Config) -> None:
        if not pack.datadog:
            raise Unsupported(f"The {pack.title} pack has no source for Datadog.")
        self.source = pack.datadog(config)
        self.dialect = Datadog(self.source, pack.settings(config).datadog.selector)

    def variant(self, signal: Signal) -> Variant:
        return self.source.variants.get(signal.id) or self.source.otherwise or Exact(unlocated(signal.formula))

    def tree(
        self,
        signal: Signal,
        by: Iterable[str] = (),
        where: Iterable[Filter] = (),
        without: Iterable[Exclusion] = (),
        variant: Variant | None = None,
    ) -> Expr:
        variant = variant or self.variant(signal)
        if isinstance(variant, Unavailable):
            raise Unsupported(variant.text)
        asked, dims = scope_of(signal, by, where, without), variant.formula.dims
        if needed := [dim for dim in variant.needs if dim not in asked.kept_apart]:
            raise Unsupported(f"Datadog can give it only by {' and '.join(needed)}.")
        # A source without some dimension has only that dimension's default to show, and nothing to leave out.
        implied = equal(**signal.defaults)
        kept = [one for one in asked.where if one.dim in dims or not (one in implied or _leaves_out(one))]
        scope = Scope(asked.by - (signal.defaults.keys() - dims), tuple(kept), asked.without)
        if lacking := sorted(scope.dims - dims):
            raise Unsupported(f"{self.source.title} cannot give it by {', '.join(lacking)}.")
        return variant.formula.build(scope)

    def query(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> DatadogQuery:
        return self.dialect.compile(self.tree(signal, by, where))

    def spelt(self, signal: Signal, dim: str, name: str) -> list[str]:
        """The tags for a name or pattern from the config. None match if this source cannot pick the signal by it."""
        variant = self.variant(signal)
        if name == ANY:
            return [ANY]
        if isinstance(variant, Unavailable) or dim not in variant.formula.dims:
            # All that such a source shows is of the dimension's default.
            return [ANY] if signal.defaults.get(dim) == name else []
        return self.source.tags[dim].tags_for(name, wildcards=True)

    def doubt(self, signal: Signal, dim: str, name: str) -> str:
        """Why a name or pattern does not pick here what it picks in Prometheus."""
        spelling, spelt = self.source.tags.get(dim), self.spelt(signal, dim, name)
        if isinstance(self.variant(signal), Unavailable) or spelt == [ANY]:
            return ""
        cause = spelling.doubt(name) if spelling else ""
        if spelt:
            return cause and f"on Datadog, {dim} {name!r} may miss some: {cause}"
        if ANY in name.strip(ANY):
            cause = cause or "a wildcard works there only at the start or the end"
        return f"on Datadog, {dim} {name!r} matches nothing: {cause or f'{self.source.title} does not report it'}"


def _leaves_out(one: Filter) -> bool:
    return isinstance(one, Match) and one.negate and "" not in one.values
