"""Signals as queries, for one pack on Prometheus, as the config has it."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Self

from allocgauge.config.model import Config
from allocgauge.dialects.promql import PromQL
from allocgauge.expr import Exclusion, Expr, Filter
from allocgauge.expr.wildcards import ANY
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Signal
from allocgauge.queries.scope import scope_of


class PrometheusQueries:
    def __init__(self, pack: Pack, config: Config, recorded: bool = False) -> None:
        settings = pack.settings(config).prometheus
        self._section = f"{pack.name}.prometheus"
        self.dialect = PromQL(
            pack.prometheus(config),
            config.scrape_interval,
            settings.matchers,
            settings.cluster_label,
            settings.replica_label,
            recorded or config.recording_rules,
        )

    def for_alerts(self) -> Self:
        """Where facts must be worked out, alerts read them from records, even if no dashboard does."""
        queries = copy(self)
        if self.dialect.source.works_facts_out and not self.dialect.recorded:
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
