"""What a Datadog account's series say that the config should be. `init` writes it down, and `doctor` compares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median

from allocgauge.backends.base import FirstLook
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.telemetry import DatadogTelemetry
from allocgauge.backends.telemetry import metrics_in
from allocgauge.config.model import Config
from allocgauge.expr import Metric, Scope, Unit
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.discovery import Labels
from allocgauge.pack import Pack
from allocgauge.tables.text import listing

_FLUSH_SECONDS = 10  # an Agent's, for DogStatsD
_BRIDGED_SECONDS = 90  # the longest that a query keeps a series' last point
_NO_FILL = ".fill(null)"


def first_look(pack: Pack, defaults: Config, api: DatadogApi) -> FirstLook:
    """The settings for the first of the pack's Datadog sources whose metrics arrive."""
    diagnosis = pack.diagnosis
    choice = diagnosis.datadog_source
    candidates: list[dict[str, object]] = [{choice.key: option} for option in choice.options] if choice else [{}]
    for settings in candidates:
        telemetry = DatadogTelemetry(pack, pack.with_settings(defaults, "datadog", settings), api)
        if not places(telemetry):
            continue
        if (by_env := group_by_env(telemetry)) is not None:
            settings["group_by_env"] = by_env
        if cluster := cluster_label(telemetry):
            settings["cluster_label"] = cluster
        if diagnosis.if_sparse and is_sparse(telemetry):
            settings[diagnosis.if_sparse.key] = diagnosis.if_sparse.options[0]
        return FirstLook(True, settings)
    return FirstLook(False, {})


def places(telemetry: DatadogTelemetry) -> list[list[Labels]]:
    """For one gauge of each alert, the `env` and cluster tags of each place that sends it."""
    keys = (*telemetry.queries.dialect.keys(["cluster"]), *_usual_cluster_tags(telemetry))
    dialect = replace(telemetry.queries.dialect, grouping={"cluster": keys})
    queries = (dialect.compile(gauge.reduce("max", ["cluster"])).inline for gauge in _gauges(telemetry))
    return [found for query in queries if (found := [tags for tags, _ in telemetry.api.query(query)])]


def always_has(telemetry: DatadogTelemetry, key: str) -> bool:
    found = places(telemetry)
    return bool(found) and all(key in tags for of_gauge in found for tags in of_gauge)


def group_by_env(telemetry: DatadogTelemetry) -> bool | None:
    """Whether series have an `env` tag. None if only some do, since each monitor then needs its twin."""
    tagged = {"env" in tags for of_gauge in places(telemetry) for tags in of_gauge}
    return tagged.pop() if len(tagged) == 1 else None


def cluster_label(telemetry: DatadogTelemetry) -> str | None:
    """A usual cluster tag that all series have. None if there is none, or if the source has a tag of its own."""
    if telemetry.queries.dialect.keys(["cluster"]) != ["env"]:
        return None
    return next((key for key in _usual_cluster_tags(telemetry) if always_has(telemetry, key)), None)


def is_sparse(telemetry: DatadogTelemetry) -> bool:
    """Whether some node's points are further apart than the Agent's flushes, and the config does not bridge that."""
    return telemetry.queries.source.fill == _NO_FILL and _longest_interval(telemetry) > _FLUSH_SECONDS


def lapses(telemetry: DatadogTelemetry) -> Iterator[Cause]:
    """Finds points that are too far apart for any config to bridge, even if there is none just now."""
    if (cause := telemetry.diagnosis.if_lapsing) and (seconds := _longest_interval(telemetry)) > _BRIDGED_SECONDS:
        yield replace(cause, says=f"{cause.says} Some node's points are {seconds:.0f} s apart.")


def _longest_interval(telemetry: DatadogTelemetry) -> float:
    """The usual seconds between two points, on the node that sends least often."""
    gauge = min((gauge for gauge in _gauges(telemetry) if "node" in gauge.dims), key=lambda gauge: len(gauge.dims))
    unfilled = replace(telemetry.queries.dialect, source=replace(telemetry.queries.source, fill=_NO_FILL))
    series = telemetry.api.point_times(unfilled.compile(gauge.reduce("max", ["node"])).inline)
    gaps = ([later - earlier for earlier, later in pairwise(times)] for times in series)
    return max((median(of_node) for of_node in gaps if len(of_node) > 1), default=0)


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
    """The values of a tag that a monitor with this grouping would add up in one group, if there are several."""
    for of_gauge in places(telemetry):
        groups = defaultdict(set)
        for tags in of_gauge:
            groups[tuple(map(tags.get, grouping))].add(tags.get(key, "(none)"))
        if len(largest := max(groups.values(), key=len)) > 1:
            return sorted(largest)
    return []


def _usual_cluster_tags(telemetry: DatadogTelemetry) -> tuple[str, ...]:
    """The query API cannot list tags, so these likely ones are tried."""
    return f"{telemetry.pack.name}_cluster", "cluster", "cluster_name", "cluster_id"


def _gauges(telemetry: DatadogTelemetry) -> list[Metric]:
    trees = filter(None, (telemetry.tree(alert.signal, ()) for alert in telemetry.pack.alerts))
    sent = ([metric for metric in metrics_in(tree) if telemetry.queries.source.names[metric]] for tree in trees)
    return list(dict.fromkeys(first for first, *_ in sent if first.unit != Unit.EVENTS))
