"""Signals as queries, for one pack on Datadog, as the config has it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from allocgauge.backends.base import Queries, Unsupported
from allocgauge.backends.datadog.dialect import DatadogDialect, DatadogQuery
from allocgauge.backends.datadog.text import term
from allocgauge.backends.scope import scope_of
from allocgauge.config.model import Config
from allocgauge.expr import Aggregate, Exclusion, Expr, Filter, Match, Scope, equal, unlocated, walk
from allocgauge.expr.wildcards import ANY
from allocgauge.model.alerts import Alert
from allocgauge.model.signals import Approximate, Exact, Signal, Unavailable, Variant
from allocgauge.pack import Pack


class DatadogQueries(Queries):
    def __init__(self, pack: Pack, config: Config) -> None:
        if not pack.datadog:
            raise Unsupported(f"The {pack.title} pack has no source for Datadog.")
        self.source = pack.datadog(config)
        self.source_ids = [self.source.id]
        self._settings = pack.settings(config).datadog
        self.dialect = DatadogDialect(self.source, self._settings.selector)

    def variant(self, signal: Signal) -> Variant:
        return self.source.variants.get(signal.id) or self.source.otherwise or Exact(unlocated(signal.formula))

    def needs(self, signal: Signal) -> Sequence[str]:
        variant = self.variant(signal)
        return () if isinstance(variant, Unavailable) else variant.needs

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
        by, dims = set(by), variant.formula.dims
        asked = scope_of(signal, by, where, without)
        # A variant can need a dimension that the signal itself lacks.
        asked = replace(asked, by=asked.by | by.intersection(variant.needs))
        if needed := [dim for dim in variant.needs if dim not in asked.kept_apart]:
            raise Unsupported(f"Datadog can give it only by {' and '.join(needed)}.")
        # A source that lacks a dimension shows only its default value. A filter for that value, or against any
        # other value, then changes nothing and is dropped.
        implied = equal(**signal.defaults)
        kept = [
            condition
            for condition in asked.where
            if condition.dim in dims or not (condition in implied or _excludes_named_values(condition))
        ]
        scope = Scope(asked.by - (signal.defaults.keys() - dims), tuple(kept), asked.without)
        if lacking := sorted(scope.dims - dims):
            raise Unsupported(f"{self.source.title} cannot give it by {', '.join(lacking)}.")
        return variant.formula.build(scope)

    def query(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> DatadogQuery:
        return self.dialect.compile(self.tree(signal, by, where))

    def for_user(self, signal: Signal, by: Sequence[str], where: Sequence[Filter], warn: Callable[[str], None]) -> str:
        query = self.query(signal, by, where)
        if isinstance(variant := self.variant(signal), Approximate) and query.cases.keys() - query.exact:
            warn(f"approximate: {variant.bound}")
        return query.inline

    def subject(self, tags: Mapping[str, str], dims: Iterable[str]) -> dict[str, str]:
        """What a series in a result is about: its value for each dimension that has one.

        A dimension that has several tags is called by all their values, such as `prod/east` for `env` and `cluster`.
        """
        values = {}
        for dim in dims:
            if tag := self.source.tags.get(dim):
                empty = tag.tags_for("") if tag.for_empty else []
                values[dim] = "/".join(
                    tags[key] for key in tag.keys if key in tags and f"{key}:{tags[key]}" not in empty
                )
        return {dim: value for dim, value in values.items() if value}

    def can_alert_on(self, signal: Signal) -> bool:
        """Always, so that the alert gets its runbook. A signal that the source lacks then gets no monitor."""
        return True

    def own_alert_warnings(self, alert: Alert) -> Iterator[tuple[str, str]]:
        variant = self.variant(alert.signal)
        if isinstance(variant, Unavailable):
            yield "signal", f"there is no Datadog monitor for it. {variant.text}"
        elif lacking := [dim for dim in alert.by if dim not in (*variant.formula.dims, *alert.signal.defaults)]:
            yield "by", f"on Datadog, {self.source.title} cannot give it by {', '.join(lacking)}"

    def may_mix_environments(self, where: Iterable[Filter]) -> bool:
        cluster_is_env = self.source.tags["cluster"].keys == ("env",)
        return not (self._settings.has_one_env or (cluster_is_env and any(match.dim == "cluster" for match in where)))

    def of_one_environment(self, signal: Signal, where: Sequence[Filter]) -> str:
        """A query for one series, which has no value while the filters pick series of several environments."""
        [figure] = self.query(signal, (), where).cases.values()
        if self.may_mix_environments(where):
            *_, last_sum = (
                node for node in walk([self.tree(signal, ("cluster",), where)]) if isinstance(node, Aggregate)
            )
            [of_each] = self.dialect.compile(last_sum).cases.values()
            figure = term("*", figure, term("cutoff_max", term("count_not_null", of_each), 1))
        return figure.print(str)

    def filter_values(self, signal: Signal, dim: str, name: str) -> list[str]:
        """There are no tags if this source cannot pick the signal by that name."""
        variant = self.variant(signal)
        if name == ANY:
            return [ANY]
        if isinstance(variant, Unavailable) or dim not in variant.formula.dims:
            # A source that lacks the dimension shows only its default value.
            return [ANY] if signal.defaults.get(dim) == name else []
        return self.source.tags[dim].tags_for(name, wildcards=True)

    def name_warning(self, signal: Signal, dim: str, name: str) -> str:
        """Why a name or pattern does not pick here what it picks in Prometheus."""
        spelling, tags = self.source.tags.get(dim), self.filter_values(signal, dim, name)
        if isinstance(variant := self.variant(signal), Unavailable) or tags == [ANY]:
            return ""
        if spelling and dim != "cluster" and variant.formula.dims == {"cluster"}:
            return ""  # the name is fine for other signals, and this one's bound says that it is for a whole cluster
        cause = spelling.name_warning(name) if spelling else ""
        if tags:
            return cause and f"on Datadog, {dim} {name!r} may miss some: {cause}"
        if ANY in name.strip(ANY):
            cause = cause or "a wildcard works there only at the start or the end"
        return f"on Datadog, {dim} {name!r} matches nothing: {cause or f'{self.source.title} does not report it'}"


def _excludes_named_values(condition: Filter) -> bool:
    return isinstance(condition, Match) and condition.negate and "" not in condition.values
