"""From the conditions of one or more configs to their firings. A query that several share is asked once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.firings import ConfiguredAlerts, DataGap, Firing, Progress, Replayed
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.inhibition import Inhibition, inhibitions
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prometheus.replay.alertmanager import LabelSet, uninhibited
from allocgauge.backends.prometheus.replay.conditions import COMPARISONS, Condition, conditions
from allocgauge.backends.prometheus.replay.coverage import first_stored, reported
from allocgauge.backends.prometheus.replay.inlined import inlined
from allocgauge.backends.prometheus.replay.screening import screened
from allocgauge.backends.prometheus.replay.slices import Advance, Evaluated, aligned, evaluate, runs
from allocgauge.backends.scope import scope_of
from allocgauge.expr import Remembered
from allocgauge.kit.history.archive import Period
from allocgauge.kit.history.stretches import Stretch, joined
from allocgauge.model.alerts import Alert
from allocgauge.pack import Pack

_Firing = dict[LabelSet, list[Stretch]]  # when each alert of one rule fires
_REMEMBERS = "Its rule reads a value that a recording rule remembers. The replay goes without that value."


@dataclass
class _Plan:
    """What to evaluate for one config."""

    alerts: ConfiguredAlerts
    conditions: list[Condition] = field(default_factory=list)
    inhibit_rules: list[Inhibition] = field(default_factory=list)
    first_telemetry: dict[Pack, float] = field(default_factory=dict)
    gaps: list[DataGap] = field(default_factory=list)
    inexact: dict[str, str] = field(default_factory=dict)


def replay(
    api: PrometheusApi, configs: Sequence[ConfiguredAlerts], period: Period, progress: Progress
) -> list[Replayed]:
    plans = [_plan(api, alerts, period, progress) for alerts in configs]
    # Before its history begins, the server cannot tell a silent cluster from one whose samples it has dropped.
    history_begins = min((time for plan in plans for time in plan.first_telemetry.values()), default=period.end)
    stored_from = min(history_begins, first_stored(api, period))  # a server lists no names for what it reads remotely
    sharing = defaultdict(list)
    for condition in (condition for plan in plans for condition in plan.conditions):
        sharing[condition.query, condition.op, condition.dialect.scrape_seconds].append(condition)

    firing: dict[Condition, _Firing] = {}
    failures: dict[Condition, str] = {}
    for number, ((*_, step), alike) in enumerate(sharing.items(), start=1):
        # An alert fires at the period's start if it has been active for its `for`. A step more shows if it did before.
        start: float = period.start - max(condition.pending for condition in alike) - 2 * step
        earliest = history_begins if alike[0].alert.op == "missing" else stored_from
        evaluations = aligned(max(start, earliest), period.end, step)
        advance = partial(progress, f"{alike[0].alert.name}, query {number} of {len(sharing)}")
        try:
            firing |= _firing(api, alike, evaluations, step, advance)
        except QueryFailed as error:
            failures |= dict.fromkeys(alike, str(error))
    return [
        Replayed(
            sorted(_firings(plan, firing, period), key=lambda found: (found.start, *found.labels.items())),
            sorted(plan.gaps, key=lambda gap: gap.start),
            plan.first_telemetry.keys(),
            [pack for pack in plan.alerts.instances if pack not in plan.first_telemetry],
            plan.inexact,
            {condition.alert.name: failures[condition] for condition in plan.conditions if condition in failures},
        )
        for plan in plans
    ]


def _plan(api: PrometheusApi, alerts: ConfiguredAlerts, period: Period, progress: Progress) -> _Plan:
    plan, config = _Plan(alerts), alerts.config
    for pack, instances in alerts.instances.items():
        advance = partial(progress, f"the gaps in {pack.title}'s telemetry")
        live = PrometheusQueries(pack, config)
        transient = pack.settings(config).prometheus.whole.transient_clusters
        first, gaps = reported(api, pack, inlined(live).dialect, period, transient, advance)
        if first is not None:
            plan.first_telemetry[pack] = first
        plan.gaps += gaps
        rules = [rule for rule in inhibitions(live, instances) if rule.target["alertname"] in alerts.wanted]
        plan.inhibit_rules += rules
        needed = {*alerts.wanted, *(rule.source["alertname"] for rule in rules)}
        # Without telemetry, only the alert for that can fire.
        chosen = [
            instance
            for instance in instances
            if instance.alert.name in needed and (first is not None or instance.alert.op == "missing")
        ]
        plan.conditions += conditions(pack, config, live, chosen)
        for alert in dict.fromkeys(instance.alert for instance in chosen):
            if config.recording_rules and _remembers(alert, live):
                plan.inexact[alert.name] = _REMEMBERS
    return plan


def _remembers(alert: Alert, live: PrometheusQueries) -> bool:
    figure = alert.heartbeat or alert.signal.formula.build(scope_of(alert.signal, alert.by))
    return any(
        isinstance(node, Remembered) and member.rule(node)
        for member in live.dialect.members
        for node in member.nodes([figure])
    )


def _firing(
    api: PrometheusApi, alike: Sequence[Condition], evaluations: Period, step: int, advance: Advance
) -> dict[Condition, _Firing]:
    """The conditions share a query. The server applies the mildest of their thresholds, and we apply the rest."""
    op = alike[0].op
    mildest = replace(
        min(alike, key=lambda condition: condition.pending),
        threshold=(max if op == "<" else min)(condition.threshold for condition in alike),
    )

    @cache
    def picking(labels: LabelSet) -> list[tuple[Condition, LabelSet]]:
        return [
            (condition, tuple(condition.alert_labels(dict(labels)).items()))
            for condition in alike
            if condition.picks(dict(labels))
        ]

    def digest(series: Evaluated) -> Iterator[tuple[Condition, LabelSet, Stretch]]:
        for condition, labels in picking(tuple(series.labels.items())):
            times = series.times[COMPARISONS[op](series.values, condition.threshold)] if op else series.times
            for start, end in runs(times, step):
                # A short run matters only if it may go on in another slice, or in the series of another owner.
                may_go_on = condition.owner or start == series.part.start or end == series.part.end
                if may_go_on or end - start > condition.pending:
                    yield condition, labels, (start, end)

    active = defaultdict(list)
    for query, part, advance_in_part in _parts(api, mildest, evaluations, advance):
        past = f"({query}) {op} {mildest.threshold!r}" if op else query
        for condition, labels, stretch in evaluate(api, past, part, step, digest, advance_in_part):
            active[condition, labels].append(stretch)
    firing: dict[Condition, _Firing] = defaultdict(dict)
    for (condition, labels), stretches in active.items():
        after_pending = ((start + condition.pending, end) for start, end in joined(stretches, bridging=False))
        if lasting := [(start, end) for start, end in after_pending if start < end]:
            firing[condition][labels] = lasting
    return firing


def _parts(
    api: PrometheusApi, condition: Condition, evaluations: Period, advance: Advance
) -> Iterator[tuple[str, Period, Advance]]:
    """The queries to evaluate in full, each with its period. Screening counts as the first half of the progress."""
    narrower = screened(api, condition, evaluations, lambda share: advance(share / 2))
    if narrower is None:
        yield condition.query, evaluations, advance
        return
    for number, (query, part) in enumerate(narrower, start=1):
        yield query, part, lambda share: None
        advance(0.5 + 0.5 * number / len(narrower))


def _firings(plan: _Plan, firing: Mapping[Condition, _Firing], period: Period) -> Iterator[Firing]:
    by_labels: _Firing = defaultdict(list)
    rule_of = {}
    for condition in plan.conditions:
        for label_set, stretches in firing.get(condition, {}).items():
            by_labels[label_set] += stretches
            rule_of[label_set] = condition
    whole = {labels: joined(stretches, bridging=False) for labels, stretches in by_labels.items()}
    for label_set, stretches in uninhibited(whole, plan.inhibit_rules).items():
        condition, labels = rule_of[label_set], dict(label_set)
        for start, end in stretches if condition.alert.name in plan.alerts.wanted else ():
            if end > period.start:
                yield Firing(
                    alert=condition.alert.name,
                    labels=labels,
                    pack=condition.pack,
                    subject=condition.subject(labels),
                    start=int(max(start, period.start)),
                    end=int(min(end, period.end)),
                    began_before=start < period.start,
                    still_firing=end > period.end,
                )
