"""Prometheus rule files: alerts, and the recording rules for every named part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain, groupby
from pathlib import PurePosixPath

from allocgauge.alerting.instances import MILDER, AlertInstance
from allocgauge.alerting.selections import Selection
from allocgauge.config.model import Config
from allocgauge.dialects.numbers import duration, number
from allocgauge.dialects.promql import PromQL
from allocgauge.dialects.promql_labels import filter_afterwards
from allocgauge.dialects.promql_layout import comment, explained
from allocgauge.dialects.promql_text import ATOM, union, with_label
from allocgauge.documents import GENERATED, Document, Json, Kind
from allocgauge.expr import OverTime, Scope, Span
from allocgauge.model.alerts import Alert
from allocgauge.model.pack import Pack
from allocgauge.model.prometheus import Label
from allocgauge.queries.prometheus import PrometheusQueries
from allocgauge.queries.records import records
from allocgauge.render.prometheus_page import Page
from allocgauge.render.prose import amount, suffix

# A failed scrape makes every series stale at once, which would restart the clock of every pending alert.
BRIDGED_SCRAPES = 4
# How long a cluster that has fallen silent is still missed while others report, unless the config expects it.
MISSED_FOR = timedelta(days=1)
# Without recording rules, an alert repeats its figure in each override, up to this many.
SELF_CONTAINED_OVERRIDES = 10


def recording_rules(pack: Pack, config: Config, queries: PrometheusQueries) -> Iterator[Document]:
    if rules := _records_of_parts(pack, queries):
        about = f"Recording rules for {pack.title}. With `recording_rules: true`, dashboards and alerts read them."
        yield _rule_file(f"queries/recording-rules/{pack.name}-records.yaml", about, config, rules)


def alerting_rules(
    pack: Pack, config: Config, queries: PrometheusQueries, instances: Sequence[AlertInstance]
) -> Iterator[Document]:
    queries = queries.for_alerts()
    by_alert = groupby(instances, lambda instance: instance.alert)
    rules = [rule for alert, own in by_alert for rule in _AlertRules(pack, config, queries, alert).of(list(own))]
    about = f"Alerts for {pack.title}."
    if queries.dialect.for_alerts:
        texts = [text for rule in rules for text in (rule["expr"], rule.get("annotations", {}).get("description", ""))]
        rules = [*_records_of_parts(pack, queries, texts), *rules]
        about += " The file records what they read, under names of its own, so it needs no other."
    if rules:
        yield _rule_file(f"monitors/prometheus/{pack.name}-alerts.yaml", about, config, rules)


def _rule_file(path: str, about: str, config: Config, rules: list[Json]) -> Document:
    key = PurePosixPath(path).stem
    group = {"name": f"{config.name}-{key}", "interval": duration(config.scrape_interval), "rules": rules}
    return Document(path, {"groups": [group]}, Kind.PROMETHEUS_RULES, key, comment(about) + comment(GENERATED))


def _records_of_parts(pack: Pack, queries: PrometheusQueries, readers: Sequence[str] | None = None) -> list[Json]:
    return [
        _record(one.name, one.part.about, one.rule, member)
        for member in queries.dialect.members
        for one in records(pack, member, readers)
    ]


def _record(name: str, about: str, expr: str, dialect: PromQL) -> Json:
    labels = dialect.record_labels
    return {"record": name, "expr": explained(f"{about or name}.", expr), **({"labels": labels} if labels else {})}


class _AlertRules:
    def __init__(self, pack: Pack, config: Config, queries: PrometheusQueries, alert: Alert) -> None:
        self.queries, self.dialect, self.alert = queries, queries.dialect, alert
        self.by = ("cluster", *alert.by)
        self.figure = queries.tree(alert.signal, self.by)
        self.labels = self.dialect.labels(dim for dim in self.by if dim in self.figure.dims)
        self.settings = pack.settings(config).prometheus.whole
        self.record = f"alert:{alert.name}:figure"
        self.page = Page(pack, config, queries, alert)

    def of(self, instances: Sequence[AlertInstance]) -> Iterator[Json]:
        if self.alert.op == "missing":
            if silent := self._silent_clusters():
                yield from (self._rule(one, self._among(silent, one), one.severity, "no data") for one in instances)
            return
        # Recorded, the figure is computed once an interval, not once for each threshold, override and bridged scrape.
        copies = sum(1 + len(one.selection.without) for one in instances)
        shared = self.dialect.recorded or copies > 1 + SELF_CONTAINED_OVERRIDES
        if shared and any(self._only_picks_series(one.selection) for one in instances):
            signal = self.alert.signal
            yield _record(
                self.record, f"{signal.title}: {signal.definition}", self.dialect.compile(self.figure), self.dialect
            )
        # A team that owns things in several dimensions still gets one rule.
        alike = defaultdict(list)
        for instance in instances:
            alike[instance.override, *instance.labels.items()].append(instance)
        for same in alike.values():
            yield from self._thresholds(
                same[0], union(self._latest(one.selection, shared) for one in same).within(ATOM)
            )

    def _latest(self, selection: Selection, shared: bool) -> str:
        if shared and self._only_picks_series(selection):
            return self.dialect.latest_recorded(self.record, selection.where, selection.without, BRIDGED_SCRAPES)
        figure = self.queries.tree(self.alert.signal, self.by, selection.where, selection.without)
        return self.dialect.compile(OverTime("last", figure, BRIDGED_SCRAPES))

    def _only_picks_series(self, selection: Selection) -> bool:
        """A filter on any other dimension, or on one run of a job, changes what is summed."""
        matches = [*selection.where, *chain.from_iterable(selection.without)]
        return all(match.dim in self.labels for match in matches) and not self.dialect.names_a_child(matches)

    def _among(self, silent: str, instance: AlertInstance) -> str:
        for match in instance.selection.where:
            silent = filter_afterwards(silent, Label(self.labels[match.dim]), match)
        return silent

    def _silent_clusters(self) -> str | None:
        def reporting(window: Span) -> str:
            assert self.alert.heartbeat
            heard = OverTime("last", self.alert.heartbeat, window)
            return self.dialect.compile(Scope(frozenset({"cluster"})).roll_up(heard, "count"))

        now, lately, settings = reporting(BRIDGED_SCRAPES), reporting(MISSED_FOR), self.settings
        if not (label := settings.cluster_label):
            return None if settings.transient_clusters else f"absent({now})"
        awaited = [with_label("vector(1)", label, name) for name in settings.expected_clusters]
        awaited += [] if settings.transient_clusters else [lately]
        if not awaited:
            return None
        silent = f"({' or '.join(awaited)}) unless {now}"
        # One more alert, with no cluster's name, only when there is no name left to give.
        return silent if settings.expected_clusters else f"{silent} or absent({lately})"

    def _thresholds(self, instance: AlertInstance, latest: str) -> Iterator[Json]:
        op, unit = self.alert.op, self.figure.unit
        value = '{{ $value | printf "%.4g" }}' + suffix(unit)
        for severity, level in ((instance.severity, instance.critical), (MILDER[instance.severity], instance.warning)):
            if level is not None:
                finding = f"{value} ({op} {amount(level, unit)})"
                yield self._rule(instance, f"{latest} {op} {number(level)}", severity, finding)

    def _rule(self, instance: AlertInstance, expr: str, severity: str, finding: str) -> Json:
        alert = self.alert
        return {
            "alert": alert.name,
            "expr": explained(f"{alert.summary}.", expr),
            "for": duration(instance.seconds),
            "labels": {
                "severity": severity,
                **({"override": instance.override} if instance.override else {}),
                **{name: _literal(value) for name, value in instance.labels.items()},
            },
            "annotations": self.page.annotations(finding)
            | {name: _literal(text) for name, text in instance.annotations.items()},
        }


def _literal(text: str) -> str:
    """Prometheus expands labels and annotations as Go templates."""
    return text.replace("{{", '{{ "{{" }}')
