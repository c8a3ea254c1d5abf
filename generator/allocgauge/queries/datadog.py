"""Signals as queries, for one pack on Datadog, as the config has it."""

from collections.abc import Iterable

from allocgauge.config.model import Config
from allocgauge.dialects.datadog import Datadog, DatadogQuery, Unsupported
from allocgauge.expr import Expr, Filter, Match, Scope, equal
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
        return self.source.variants.get(signal.id) or self.source.otherwise or Exact(signal.formula)

    def tree(
        self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = (), variant: Variant | None = None
    ) -> Expr:
        variant = variant or self.variant(signal)
        if isinstance(variant, Unavailable):
            raise Unsupported(variant.text)
        asked, dims = scope_of(signal, by, where), variant.formula.dims
        if needed := [dim for dim in variant.needs if dim not in asked.dims]:
            raise Unsupported(f"Datadog can give it only by {' and '.join(needed)}.")
        # A source without some dimension has only that dimension's default to show, and nothing to leave out.
        implied = equal(**signal.defaults)
        kept = [one for one in asked.where if one.dim in dims or not (one in implied or _leaves_out(one))]
        scope = Scope(asked.by - (signal.defaults.keys() - dims), tuple(kept))
        if lacking := sorted(scope.dims - dims):
            raise Unsupported(f"{self.source.title} cannot give it by {', '.join(lacking)}.")
        return variant.formula.build(scope)

    def query(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> DatadogQuery:
        return self.dialect.compile(self.tree(signal, by, where))


def _leaves_out(one: Filter) -> bool:
    return isinstance(one, Match) and one.negate and "" not in one.values
