"""What a source's live series show: which metrics and records arrive, the kind of cluster, and the scrape interval.

This comes after the pack's own survey, since the source must already have the right names. `init` writes the results
into a config, and `checks.py` compares them with a config.
"""

from dataclasses import replace
from itertools import pairwise
from statistics import median

from allocgauge.backends.prometheus.records import records
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.expr import Metric
from allocgauge.model.diagnosis import Declaration
from allocgauge.model.prometheus import Matcher

_JOBS_TIMED = 5
_TIMED_WINDOW = "20m"


def has_telemetry(telemetry: PrometheusTelemetry) -> bool:
    return any(telemetry.count(metric) for group in telemetry.diagnosis.together for metric in group.metrics)


def dropped_metrics(telemetry: PrometheusTelemetry) -> list[Metric]:
    """The metrics that do not arrive, although something that is always published with them does."""
    return [
        metric
        for group in telemetry.diagnosis.together
        if any(map(telemetry.count, (*group.metrics, *group.also_proven_by)))
        for metric in group.metrics
        if not telemetry.count(metric)
    ]


def kind(telemetry: PrometheusTelemetry) -> dict[str, str]:
    """The settings under `kind` on which all the clusters agree.

    Empty if any metric is dropped on the way, since the clusters would seem to be of a kind that does not publish it.
    """
    declarations = telemetry.diagnosis.declarations
    if not declarations or dropped_metrics(telemetry):
        return {}
    return {declaration.key: value for declaration in declarations if (value := agreed_value(telemetry, declaration))}


def agreed_value(telemetry: PrometheusTelemetry, declaration: Declaration) -> str | None:
    """The value that every cluster shows for a key under `kind`. None if they differ, or some cluster shows none."""
    leader = telemetry.diagnosis.leader
    if not (clusters := telemetry.count(leader)):
        return None
    for value, evidence in declaration.shown_by.items():
        if telemetry.count(leader.only(evidence)) == clusters:
            return value
    return None


def has_records(telemetry: PrometheusTelemetry) -> bool:
    """Whether any of the pack's recording rules has recorded data."""
    dialect = telemetry.queries.dialect.reading_records
    return any(
        telemetry.count_of(dialect.compile(record.part.reduce("sum", ["cluster"])))
        for record in records(telemetry.pack, dialect)
    )


def missing_records(telemetry: PrometheusTelemetry) -> list[str]:
    """The names of the records that are empty, although their rules' queries have data."""
    dialect = telemetry.queries.dialect.reading_records
    return [
        record.name
        for record in records(telemetry.pack, dialect)
        if not telemetry.count_of(dialect.compile(record.part.reduce("sum", ["cluster"])))
        and telemetry.count_of(record.rule)
    ]


def scrape_interval(telemetry: PrometheusTelemetry) -> int | None:
    """The longest interval among the scrape jobs, in seconds, each timed on one target. None before a second scrape."""
    intervals = []
    for metric in telemetry.diagnosis.targets:
        instance_by_job = {labels.get("job", ""): labels.get("instance", "") for labels in telemetry.series(metric)}
        for job, instance in sorted(instance_by_job.items())[:_JOBS_TIMED]:
            matchers = (*telemetry.settings.matchers, Matcher("job", "=", job), Matcher("instance", "=", instance))
            selector = replace(telemetry.unrecorded, matchers=matchers).sole_selector(metric, ())
            times = telemetry.api.sample_times(selector, _TIMED_WINDOW) if selector else []
            if len(times) > 1:
                intervals.append(round(median(later - earlier for earlier, later in pairwise(times))))
    return max(intervals, default=None)
