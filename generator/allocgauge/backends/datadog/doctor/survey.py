"""What a Datadog account's series say that the config should be. `init` writes it down, and `doctor` compares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median

from allocgauge.backends.datadog.telemetry import DatadogTelemetry
from allocgauge.backends.prometheus.api import Labels
from allocgauge.backends.prometheus.telemetry import metrics_in
from allocgauge.expr import Metric, Scope, Unit
from allocgauge.model.diagnosis import Cause, State
from allocgauge.tables.text import listing

_FLUSH_SECONDS = 10  # an Agent's, for DogStatsD
_NO_FILL = ".fill(null)"


def places(telemetry: DatadogTelemetry) -> list[list[Labels]]:
    """For one gauge of each alert, the environments and clusters that it comes from."""
    keys = (*telemetry.queries.dialect.keys(["cluster"]), *_usual_cluster_tags(telemetry))
    dialect = replace(telemetry.queries.dialect, grouping={"cluster": keys})
    queries = (dialect.compile(gauge.reduce("max", ["cluster"])).inline for gauge in _gauges(telemetry))
    return [found for query in queries if (found := [tags for tags, _ in telemetry.api.query(query)])]


def always_has(telemetry: DatadogTelemetry, key: str) -> bool:
    found = places(telemetry)
    return bool(found) and all(key in tags for of_gauge in found for tags in of_gauge)


def group_by_env(telemetry: DatadogTelemetry) -> bool | None:
    """None if only some series have the tag, since each monitor then needs its twin."""
    tagged = {"env" in tags for of_gauge in places(telemetry) for tags in of_gauge}
    return tagged.pop() if len(tagged) == 1 else None


def cluster_label(telemetry: DatadogTelemetry) -> str | None:
    """None too if the source has a tag of its own for clusters."""
    if telemetry.queries.dialect.keys(["cluster"]) != ["env"]:
        return None
    return next((key for key in _usual_cluster_tags(telemetry) if always_has(telemetry, key)), None)


def is_sparse(telemetry: DatadogTelemetry) -> bool:
    """Whether some node's points are further apart than the Agent's flushes, and the config does not bridge that."""
    if telemetry.queries.source.fill != _NO_FILL:
        return False
    gauge = min((one for one in _gauges(telemetry) if "node" in one.dims), key=lambda one: len(one.dims))
    series = telemetry.api.point_times(telemetry.queries.dialect.compile(gauge.reduce("max", ["node"])).inline)
    gaps = ([later - earlier for earlier, later in pairwise(times)] for times in series)
    return any(median(of_node) > _FLUSH_SECONDS for of_node in gaps if len(of_node) > 1)


def findings(telemetry: DatadogTelemetry) -> Iterator[Cause]:
    section = f"{telemetry.pack.name}.datadog"
    *_, monitored = telemetry.queries.source.tags["cluster"].monitored
    if merged := _merged(telemetry, "env", monitored.keys):
        fix = f"Take out {section}.group_by_env: false, or pick one with {section}.selector."
        yield Cause("environments", State.FAULT, f"Monitors would add up these environments: {listing(merged)}.", fix)
    if (key := cluster_label(telemetry)) and (merged := _merged(telemetry, key, monitored.keys)):
        says = f"Monitors would add up these clusters: {listing(merged)}."
        yield Cause("clusters", State.FAULT, says, f"Set {section}.cluster_label: {key}.")
    if (remedy := telemetry.diagnosis.if_sparse) and is_sparse(telemetry):
        says = f"Points arrive more than {_FLUSH_SECONDS} s apart, so a sum misses some series at each moment."
        yield Cause("sparse-points", State.FAULT, says, f"Set {section}.{remedy.key}: {remedy.options[0]}.")
    for cause, (dim, formula) in telemetry.queries.source.symptoms.items():
        if found := telemetry.read(formula.build(Scope(frozenset({dim})))):
            names = listing(sorted(name for subject in found for _, name in subject))
            yield replace(cause, says=f"{cause.says} Seen in {dim} {names}.")


def _merged(telemetry: DatadogTelemetry, key: str, grouping: tuple[str, ...]) -> list[str]:
    """The values of a tag that meet in one group of a monitor."""
    for of_gauge in places(telemetry):
        groups = defaultdict(set)
        for tags in of_gauge:
            groups[tuple(map(tags.get, grouping))].add(tags.get(key, "(none)"))
        if len(largest := max(groups.values(), key=len)) > 1:
            return sorted(largest)
    return []


def _usual_cluster_tags(telemetry: DatadogTelemetry) -> tuple[str, ...]:
    """The query API cannot list tags, so it is asked for these."""
    return f"{telemetry.pack.name}_cluster", "cluster", "cluster_name", "cluster_id"


def _gauges(telemetry: DatadogTelemetry) -> list[Metric]:
    trees = filter(None, (telemetry.tree(alert.signal, ()) for alert in telemetry.pack.alerts))
    sent = ([one for one in metrics_in(tree) if telemetry.queries.source.names[one]] for tree in trees)
    return list(dict.fromkeys(first for first, *_ in sent if first.unit != Unit.EVENTS))
