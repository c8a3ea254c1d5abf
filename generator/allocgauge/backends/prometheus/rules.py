"""Prometheus rule files: alerts, and the recording rules for every named part."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from itertools import chain, filterfalse, groupby
from pathlib import PurePosixPath
from typing import Literal

from allocgauge.alerting.instances import AlertInstance
from allocgauge.backends.prometheus.annotations import Annotations
from allocgauge.backends.prometheus.owners import OwnerLookUp
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.labels import filter_afterwards
from allocgauge.backends.prometheus.promql.layout import comment, explained
from allocgauge.backends.prometheus.promql.text import ATOM, Text, binary, union, with_label
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prometheus.records import records
from allocgauge.backends.prose import amount, suffix
from allocgauge.backends.scope import scope_of
from allocgauge.config.model import Config
from allocgauge.documents import GENERATED, Document, Json, Kind
from allocgauge.expr import Call, Exclusion, Expr, InAnyCluster, Match, OverTime, Scope, Top
from allocgauge.expr.numbers import duration, number
from allocgauge.model.alerts import Alert
from allocgauge.model.prometheus import Label
from allocgauge.pack import Pack

# A failed scrape makes every series stale at once, which would restart the clock of every pending alert.
BRIDGED_SCRAPES = 4
# How long a cluster that has fallen silent is still missed while others report, unless the config expects it.
MISSED_FOR = timedelta(days=1)
_RELABELLING_STEP = timedelta(minutes=5)  # a new label is noticed within this time, before the alert fires
# Without recording rules, an alert repeats its figure in each override, up to this many.
SELF_CONTAINED_OVERRIDES = 10
_MOST_REPEATED_NAMES = 1_000


def recording_rules(pack: Pack, config: Config, queries: PrometheusQueries) -> Iterator[Document]:
    if rules := _records_of_parts(pack, queries):
        about = f"Recording rules for {pack.title}. With `recording_rules: true`, dashboards and alerts read them."
        yield _rule_file(f"queries/recording-rules/{pack.name}-records.yaml", about, config, rules)


def alerting_rules(
    pack: Pack, config: Config, queries: PrometheusQueries, instances: Sequence[AlertInstance]
) -> Iterator[Document]:
    queries = queries.for_alerts()
    by_alert = groupby(instances, lambda instance: instance.alert)
    rules: list[Json] = []
    records_read: set[str] = set()
    of_owners: list[tuple[str, str, str]] = []
    for alert, group in by_alert:
        of_alert = list(group)
        owners = _owners(pack, queries.dialect, of_alert)
        writer = _AlertRules(pack, config, queries, alert, owners)
        rules += writer.of(of_alert)
        records_read |= writer.records_read
        of_owners += owners.records() if owners else ()
    own_records = _records_of_parts(pack, queries, records_read) if queries.dialect.for_alerts else []
    own_records += (_record(*record, queries.dialect) for record in dict.fromkeys(of_owners))
    about = f"Alerts for {pack.title}."
    if own_records:
        about += " The file records what they read, under names of its own, so it needs no other."
    if rules:
        yield _rule_file(f"monitors/prometheus/{pack.name}-alerts.yaml", about, config, [*own_records, *rules])


def _owners(pack: Pack, dialect: PromQL, instances: Sequence[AlertInstance]) -> OwnerLookUp | None:
    """The look-up for one alert, if a team or an override names a dimension that the alert's signal lacks."""
    alert = instances[0].alert
    named = (match.dim for instance in instances for match in instance.selection.matches)
    dimension = pack.looked_up(alert)
    return OwnerLookUp(dialect, pack.name, dimension, alert) if dimension and dimension.name in named else None


def _rule_file(path: str, about: str, config: Config, rules: list[Json]) -> Document:
    key = PurePosixPath(path).stem
    group = {"name": f"{config.name}-{key}", "interval": duration(config.scrape_interval), "rules": rules}
    return Document(path, {"groups": [group]}, Kind.PROMETHEUS_RULES, key, comment(about) + comment(GENERATED))


def _records_of_parts(pack: Pack, queries: PrometheusQueries, wanted: Collection[str] | None = None) -> list[Json]:
    return [
        _record(record.name, record.part.about, record.rule, member)
        for member in queries.dialect.members
        for record in records(pack, member, wanted)
    ]


def _record(name: str, about: str, expr: str, dialect: PromQL) -> Json:
    labels = dialect.record_labels
    return {"record": name, "expr": explained(f"{about or name}.", expr), **({"labels": labels} if labels else {})}


class _AlertRules:
    def __init__(
        self, pack: Pack, config: Config, queries: PrometheusQueries, alert: Alert, owners: OwnerLookUp | None
    ) -> None:
        self.queries, self.dialect, self.alert, self.owners = queries, queries.dialect, alert, owners
        self.by = ("cluster", *alert.by)
        self.figure = self._figure((), ())
        self.labels = self.dialect.labels(dim for dim in self.by if dim in self.figure.dims)
        self.settings = pack.settings(config).prometheus.whole
        self.is_mentioned = pack.is_mentioned(config)
        self.record = f"alert:{alert.name}:figure"
        self.remainders: dict[Match, str] = {}  # by the filter, the name of its record
        self.annotations = Annotations(pack, config, queries, alert)
        self.records_read: set[str] = set()  # by the rules that have been written so far, and by their annotations

    def _compile(self, tree: Expr) -> str:
        self.records_read |= self.dialect.records_read_by(tree)
        return self.dialect.compile(tree)

    def of(self, instances: Sequence[AlertInstance]) -> Iterator[Json]:
        if self.alert.op == "missing":
            if silent := self._silent_clusters():
                yield from (
                    self._rule(instance, self._among(silent, instance), instance.severity, "no data")
                    for instance in instances
                )
            return
        # Recorded, the figure is computed once an interval, not once for each threshold, override and bridged scrape.
        copies = sum(1 + len(instance.selection.without) for instance in instances)
        # A filter on an owner does not reach the figure's selectors, so each team would compute all of the figure.
        shared = self.dialect.recorded or copies > 1 + SELF_CONTAINED_OVERRIDES or self.owners is not None
        if shared and any(self._only_picks_series(instance.selection.matches) for instance in instances):
            signal = self.alert.signal
            yield _record(self.record, f"{signal.title}: {signal.definition}", self._compile(self.figure), self.dialect)
            yield from self._remainders(instances)
        # A team that owns things in several dimensions still gets one rule.
        alike = defaultdict(list)
        for instance in instances:
            alike[instance.override, *instance.labels.items()].append(instance)
        for same in alike.values():
            parts = (self._selected(instance.selection.where, instance.selection.without, shared) for instance in same)
            yield from self._thresholds(same[0], union(part.within(ATOM) for part in parts).within(ATOM))

    def _remainders(self, instances: Sequence[AlertInstance]) -> Iterator[Json]:
        """Records the figure less a list of names that many rules leave out, so that each need not repeat the list.

        Every team that owns a namespace leaves out all the jobs that teams own.
        """
        reading = (instance.selection for instance in instances if self._only_picks_series(instance.selection.matches))
        uses = Counter(match for selection in reading for match in selection.where if match.negate)
        for match, count in uses.items():
            repeats = (count - 1) * len(match.values)
            if repeats > _MOST_REPEATED_NAMES and not self._is_of_owner(match):
                name = self.remainders[match] = f"{self.record}_rest_{len(self.remainders) + 1}"
                about = f"The figure, less each {match.dim} that has a rule of its own"
                yield _record(name, about, self.dialect.recorded_now(self.record, (match,)).text, self.dialect)

    def _selected(self, where: Sequence[Match], without: Sequence[Exclusion], shared: bool) -> Text:
        """The figure for these series. Filters on an owner apply to the finished figure, and the rest within it."""
        if not self.owners:
            return self._latest(where, without, shared)
        of_owners = [exclusion for exclusion in without if any(map(self._is_of_owner, exclusion))]
        others = [exclusion for exclusion in without if exclusion not in of_owners]
        kept = self._latest([*filterfalse(self._is_of_owner, where)], others, shared)
        kept = self.owners.narrowed(kept, filter(self._is_of_owner, where))
        for exclusion in of_owners:
            kept = binary(kept, "unless", self._selected(exclusion, (), shared))
        return kept

    def _is_of_owner(self, match: Match) -> bool:
        return self.owners is not None and match.dim == self.owners.dim

    def _latest(self, where: Sequence[Match], without: Sequence[Exclusion], shared: bool) -> Text:
        if shared and self._only_picks_series([*where, *chain.from_iterable(without)]):
            left_out = next((match for match in where if match in self.remainders), None)
            record = self.remainders[left_out] if left_out else self.record
            others = tuple(match for match in where if match is not left_out)
            return Text(self.dialect.latest_recorded(record, others, without, BRIDGED_SCRAPES))
        return Text(self._compile(OverTime("last", self._figure(where, without), BRIDGED_SCRAPES)))

    def _figure(self, where: Sequence[Match], without: Sequence[Exclusion]) -> Expr:
        scope = scope_of(self.alert.signal, self.by, where, without)
        figure, exempt = self.alert.signal.formula.build(scope), self.alert.except_for
        return figure.unless(scope.roll_up(exempt, "max")) if exempt else figure

    def _only_picks_series(self, matches: Sequence[Match]) -> bool:
        """Whether the filters only pick among the alert's own series, so that they can filter their record.

        A filter on any other dimension, or on one run of a job, changes what is summed.
        """
        picking = (match.dim in self.labels or self._is_of_owner(match) for match in matches)
        return all(picking) and not self.dialect.names_a_child(matches)

    def _among(self, silent: str, instance: AlertInstance) -> str:
        for match in instance.selection.where:
            silent = filter_afterwards(silent, Label(self.labels[match.dim]), match)
        return silent

    def _silent_clusters(self) -> str | None:
        assert self.alert.heartbeat
        heartbeat, settings = self.alert.heartbeat, self.settings

        def clusters(series: Expr) -> str:
            return self._compile(Scope(frozenset({"cluster"})).roll_up(series, "count"))

        now, lately = (clusters(OverTime("last", heartbeat, window)) for window in (BRIDGED_SCRAPES, MISSED_FOR))
        label = settings.named_cluster_label
        if not (label or self.dialect.grouped.clusters):
            return None if settings.transient_clusters else f"absent({now})"
        awaited = [with_label("vector(1)", label, name) for name in settings.expected_clusters] if label else []
        awaited += [] if settings.transient_clusters else [lately]
        if not awaited:
            return None
        silent = f"({' or '.join(awaited)}) unless {now}"
        if not label:
            silent += f" unless {clusters(_relabelled(heartbeat))}"
        # After MISSED_FOR no cluster's name is left, and one alert without a name takes over. Few sites run every
        # scheduler, so that alert is only for a pack that the config mentions.
        return f"{silent} or absent({lately})" if self.is_mentioned and not settings.expected_clusters else silent

    def _thresholds(self, instance: AlertInstance, latest: str) -> Iterator[Json]:
        op, unit = self.alert.op, self.figure.unit
        value = '{{ $value | printf "%.4g" }}' + suffix(unit)
        for severity, level, judged in (
            (instance.severity, instance.critical, self._if_critical(latest)),
            (instance.milder_severity, instance.warning, latest),
        ):
            if level is not None:
                finding = f"{value} ({op} {amount(level, unit)})"
                yield self._rule(instance, f"{judged} {op} {number(level)}", severity, finding)

    def _if_critical(self, latest: str) -> str:
        if not self.alert.critical_if:
            return latest
        holds = scope_of(self.alert.signal, self.by).roll_up(self.alert.critical_if, "max")
        return binary(Text(latest), "and", Text(self._compile(OverTime("last", holds, BRIDGED_SCRAPES)))).within(ATOM)

    def _rule(self, instance: AlertInstance, expr: str, severity: str, finding: str) -> Json:
        alert = self.alert
        self.records_read |= self.annotations.records_read
        return {
            "alert": alert.name,
            "expr": explained(f"{alert.summary}.", expr),
            "for": duration(instance.seconds),
            "labels": {
                "severity": severity,
                **({"override": instance.override} if instance.override else {}),
                **{name: _literal(value) for name, value in instance.labels.items()},
            },
            "annotations": self.annotations.for_finding(finding)
            | {name: _literal(text) for name, text in instance.annotations.items()},
        }


def _relabelled(heartbeat: Expr) -> Expr:
    """The clusters that only seem silent: the last target to report in each went on under other cluster labels."""

    def sample_time(reducer: Literal["min", "max"]) -> Expr:
        times = OverTime(reducer, Call("timestamp", heartbeat), MISSED_FOR, step=_RELABELLING_STEP)
        return times.reduce(reducer, heartbeat.dims)

    return Top(1, sample_time("max"), per=frozenset({"cluster"})) < InAnyCluster("max", sample_time("min"))


def _literal(text: str) -> str:
    """Prometheus expands labels and annotations as Go templates."""
    return text.replace("{{", '{{ "{{" }}')
