"""Signals as queries, for one pack on Prometheus, as the config has it."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Self

from allocgauge.config.model import Config
from allocgauge.dialects.promql import PromQL
from allocgauge.dialects.promql_estate import Estate, combined
from allocgauge.expr import Exclusion, Expr, Filter
from allocgauge.expr.wildcards import ANY
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Signal
from allocgauge.queries.scope import scope_of


def dialect_of(pack: Pack, config: Config, recorded: bool = False) -> PromQL:
    """For the config as one source sees it."""
    settings = pack.settings(config).prometheus
    return PromQL(
        pack.prometheus(config),
        config.scrape_interval,
        settings.matchers,
        settings.cluster_label,
        settings.replica_label,
        owner="" if config.name == Config.model_fields["name"].default else config.name,
        recorded=recorded or config.recording_rules,
    )


def each_dialect(pack: Pack, config: Config, recorded: bool = False) -> list[PromQL]:
    found = [dialect_of(pack, one, recorded) for one in pack.for_each_source(config)]
    if len(found) == 1:
        return found
    return [replace(one, owner=f"{config.name}/{number}") for number, one in enumerate(found, start=1)]


def _estate(pack: Pack, config: Config, members: list[PromQL]) -> Estate:
    label = pack.settings(config).prometheus.whole.cluster_label
    return Estate(
        combined([one.source for one in members]),
        config.scrape_interval,
        cluster_label=label,
        owner=config.name,
        recorded=members[0].recorded,
        # A source without a cluster label has one cluster, whose name is empty.
        sources=tuple(replace(one, cluster_label=one.cluster_label or label) for one in members),
    )


class PrometheusQueries:
    def __init__(self, pack: Pack, config: Config, recorded: bool = False) -> None:
        self._section = f"{pack.name}.prometheus"
        first, *others = members = each_dialect(pack, config, recorded)
        self.dialect = _estate(pack, config, members) if others else first
        self.source_ids = [one.source.id for one in members]
        self.works_facts_out = any(one.source.works_facts_out for one in members)

    def for_alerts(self) -> Self:
        """Where facts must be worked out, alerts read them from records, even if no dashboard does."""
        queries = copy(self)
        if self.works_facts_out and not self.dialect.recorded:
            queries.dialect = replace(self.dialect, recorded=True, for_alerts=True)
        return queries

    def has(self, signal: Signal) -> bool:
        return signal.id not in self.dialect.source.lacking

    def tree(
        self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = (), without: Iterable[Exclusion] = ()
    ) -> Expr:
        return signal.formula.build(scope_of(signal, by, where, without))

    def query(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> str:
        return self.dialect.compile(self.tree(signal, by, where))

    def spelt(self, signal: Signal, dim: str, name: str) -> list[str]:
        """A name or pattern from the config, as it stands. It matches nothing if the dimension has no label."""
        return [name] if name == ANY or self.dialect.spelling(dim) else []

    def doubt(self, signal: Signal, dim: str, name: str) -> str:
        if self.spelt(signal, dim, name):
            return ""
        return f"in Prometheus, {dim} {name!r} matches nothing: set {self._section}.cluster_label"
