"""Signals as queries, for one pack on Prometheus, as the config has it."""

from collections.abc import Iterable

from allocgauge.config.model import Config
from allocgauge.dialects.promql import PromQL
from allocgauge.expr import Expr, Filter
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Signal
from allocgauge.queries.scope import scope_of


class PrometheusQueries:
    def __init__(self, pack: Pack, config: Config, recorded: bool = False) -> None:
        settings = pack.settings(config).prometheus
        self.dialect = PromQL(
            pack.prometheus(config),
            config.scrape_interval,
            settings.matchers,
            settings.cluster_label,
            settings.replica_label,
            recorded or config.recording_rules,
        )

    def tree(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> Expr:
        return signal.formula.build(scope_of(signal, by, where))

    def query(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> str:
        return self.dialect.compile(self.tree(signal, by, where))
