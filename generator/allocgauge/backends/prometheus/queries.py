"""Signals as queries, for one pack on Prometheus, as the config has it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from allocgauge.backends.base import Queries
from allocgauge.backends.prometheus.promql.claims import giving_way
from allocgauge.backends.prometheus.promql.combined import CombinedSources, combined
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.selectors import Guesses
from allocgauge.backends.scope import scope_of
from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.expr import Expr, Filter
from allocgauge.expr.wildcards import ANY
from allocgauge.kit.settings.pack import USUAL_CLUSTER_LABELS, USUAL_REPLICA_LABELS, PrometheusSettings
from allocgauge.model.alerts import Alert
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack


def dialect_of(pack: Pack, config: Config) -> PromQL:
    """`config` is the config as one of the pack's sources sees it."""
    settings, source = pack.settings(config).prometheus, pack.prometheus(config)
    return PromQL(
        source,
        config.scrape_interval,
        settings.matchers,
        settings.named_cluster_label,
        settings.named_replica_label,
        owner="" if config.name == Config.model_fields["name"].default else config.name,
        guesses=_guesses(settings, source),
        recorded=config.recording_rules,
    )


def _guesses(settings: PrometheusSettings, source: PrometheusSource) -> Guesses:
    """The usual cluster and replica labels, if the config names none. A label with another use is left out."""
    taken = {settings.cluster_label, settings.replica_label, *(spelling.name for spelling in source.labels.values())}
    return Guesses(
        tuple(label for label in USUAL_CLUSTER_LABELS if not (settings.cluster_label or label in taken)),
        tuple(label for label in USUAL_REPLICA_LABELS if not (settings.replica_label or label in taken)),
    )


def each_dialect(pack: Pack, config: Config) -> list[PromQL]:
    found = [dialect_of(pack, of_source) for of_source in pack.for_each_source(config)]
    if len(found) == 1:
        return found
    # Where one source names its clusters, a source without a cluster label has one cluster, whose name is empty.
    any_named = any(dialect.cluster_label for dialect in found)
    found = [dialect.adding_clusters if any_named else dialect.always_grouping for dialect in found]
    return [replace(dialect, owner=f"{config.name}/{number}") for number, dialect in enumerate(found, start=1)]


def _combined_dialect(pack: Pack, config: Config, members: list[PromQL]) -> CombinedSources:
    label = pack.settings(config).prometheus.whole.named_cluster_label
    return CombinedSources(
        combined([member.source for member in members]),
        config.scrape_interval,
        cluster_label=label,
        owner=config.name,
        guesses=Guesses(max((member.guesses.clusters for member in members), key=len)),
        recorded=members[0].recorded,
        sources=giving_way([replace(member, cluster_label=member.cluster_label or label) for member in members]),
    )


class PrometheusQueries(Queries):
    def __init__(self, pack: Pack, config: Config) -> None:
        self.section = f"{pack.name}.prometheus"
        first, *others = members = each_dialect(pack, config)
        self.dialect = _combined_dialect(pack, config, members) if others else first
        self.source_ids = [member.source.id for member in members]
        self.works_facts_out = any(member.source.works_facts_out for member in members)

    def with_dialect(self, dialect: PromQL) -> Self:
        queries = copy(self)
        queries.dialect = dialect
        return queries

    def for_alerts(self) -> Self:
        """The queries for alerts. Facts with long formulas are read from records, even if no dashboard reads any."""
        return self._reading_alerts_file(every_part=self.works_facts_out)

    def for_boards(self) -> Self:
        return self.with_dialect(replace(self.dialect, for_boards=True))

    def for_doctor(self) -> Self:
        """Queries that read `Logged` parts from their records. A large fleet's Prometheus would refuse them inline."""
        return self._reading_alerts_file(every_part=False)

    def _reading_alerts_file(self, every_part: bool) -> Self:
        if self.dialect.recorded:
            return self
        return self.with_dialect(replace(self.dialect, recorded=every_part, for_alerts=True))

    @property
    def keys_to_set(self) -> list[str]:
        """The unset keys that leave these queries empty whenever several clusters or replicas report."""
        unset = zip(("cluster_label", "replica_label"), self.dialect.guesses, strict=True)
        return [key for key, guesses in unset if guesses and self.dialect.needs_one_of_each]

    @property
    def why_empty(self) -> str:
        """A sentence that asks for `keys_to_set`, if there are any."""
        keys = self.keys_to_set
        several = " or ".join(key.replace("_label", "s") for key in keys)
        return f"It is empty if several {several} report: set {' and '.join(keys)} in {self.section}." if keys else ""

    def has(self, signal: Signal) -> bool:
        return signal.id not in self.dialect.source.lacking

    def can_alert_on(self, signal: Signal) -> bool:
        return self.has(signal)

    def own_alert_warnings(self, alert: Alert) -> Iterator[tuple[str, str]]:
        if gap := self.dialect.source.lacking.get(alert.signal.id):
            yield "signal", f"there is no Prometheus rule for it. {gap.text}"

    def for_user(self, signal: Signal, by: Sequence[str], where: Sequence[Filter], warn: Callable[[str], None]) -> str:
        if "cluster" in (*by, *(match.dim for match in where)) and not self.dialect.cluster_label:
            raise UsageError(f"set {self.section}.cluster_label in the config to tell clusters apart")
        if gap := self.dialect.source.lacking.get(signal.id):
            raise UsageError(f"{signal.id} with this config's exporter: {gap.text}")
        return self.query(signal, by, where)

    def tree(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> Expr:
        return signal.formula.build(scope_of(signal, by, where))

    def query(self, signal: Signal, by: Iterable[str] = (), where: Iterable[Filter] = ()) -> str:
        """Clusters that the config does not name always get a series each, since no filter could pick one of them."""
        unnamed = ["cluster"] if self.dialect.grouped.clusters else []
        return self.dialect.compile(self.tree(signal, (*by, *unnamed), where))

    def filter_values(self, signal: Signal, dim: str, name: str) -> list[str]:
        """A name is its own label value, but it matches nothing if the dimension has no label."""
        return [name] if name == ANY or self.dialect.spelling(dim) else []

    def name_warning(self, signal: Signal, dim: str, name: str) -> str:
        if self.filter_values(signal, dim, name):
            return ""
        return f"in Prometheus, {dim} {name!r} matches nothing: set {self.section}.cluster_label"
