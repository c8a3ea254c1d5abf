"""Signals as queries, for one pack on Datadog, as the config has it."""

from collections.abc import Iterable, Sequence

from allocgauge.backends.datadog.dialect import DatadogDialect, DatadogQuery, Unsupported
from allocgauge.backends.datadog.text import term
from allocgauge.backends.scope import scope_of
from allocgauge.config.model import Config
from allocgauge.expr import Aggregate, Exclusion, Expr, Filter, Match, Scope, equal, unlocated, walk
from allocgauge.expr.wildcards import ANY
from allocgauge.model.signals import Exact, Signal, Unavailable, Variant
from allocgauge.pack import Pack


class DatadogQueries:
    def __init__(self, pack: Pack, config: Config) -> None:
        if not pack.datadog:
            raise Unsupported(f"The {pack.title} pack has no source for Datadog.")
        self.source = pack.datadog(config)
        self._settings = pack.settings(config).datadog
        self.dialect = DatadogDialect(self.source, self._settings.selector)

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

    def may_mix_environments(self, where: Iterable[Filter]) -> bool:
        cluster_is_env = self.source.tags["cluster"].keys == ("env",)
        return not (self._settings.has_one_env or (cluster_is_env and any(match.dim == "cluster" for match in where)))

    def of_one_environment(self, signal: Signal, where: Sequence[Filter]) -> str:
        """One series, or none while the filters pick series of several environments."""
        [figure] = self.query(signal, (), where).cases.values()
        if self.may_mix_environments(where):
            *_, last_sum = (
                node for node in walk([self.tree(signal, ("cluster",), where)]) if isinstance(node, Aggregate)
            )
            [of_each] = self.dialect.compile(last_sum).cases.values()
            figure = term("*", figure, term("cutoff_max", term("count_not_null", of_each), 1))
        return figure.print(str)

    def filter_values(self, signal: Signal, dim: str, name: str) -> list[str]:
        """The tags for a name or pattern from the config. None match if this source cannot pick the signal by it."""
        variant = self.variant(signal)
        if name == ANY:
            return [ANY]
        if isinstance(variant, Unavailable) or dim not in variant.formula.dims:
            # All that such a source shows is of the dimension's default.
            return [ANY] if signal.defaults.get(dim) == name else []
        return self.source.tags[dim].tags_for(name, wildcards=True)

    def name_warning(self, signal: Signal, dim: str, name: str) -> str:
        """Why a name or pattern does not pick here what it picks in Prometheus."""
        spelling, spelt = self.source.tags.get(dim), self.filter_values(signal, dim, name)
        if isinstance(self.variant(signal), Unavailable) or spelt == [ANY]:
            return ""
        cause = spelling.name_warning(name) if spelling else ""
        if spelt:
            return cause and f"on Datadog, {dim} {name!r} may miss some: {cause}"
        if ANY in name.strip(ANY):
            cause = cause or "a wildcard works there only at the start or the end"
        return f"on Datadog, {dim} {name!r} matches nothing: {cause or f'{self.source.title} does not report it'}"


def _leaves_out(one: Filter) -> bool:
    return isinstance(one, Match) and one.negate and "" not in one.values
