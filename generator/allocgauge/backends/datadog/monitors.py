"""Alerts as Datadog monitors, in the shape that the API and the import dialog take."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from allocgauge.alerting.instances import AlertInstance
from allocgauge.alerting.selections import region
from allocgauge.backends.base import Unsupported
from allocgauge.backends.datadog.message import literal, message, severity_of
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.datadog.watched import Watched, watched
from allocgauge.backends.links import titled
from allocgauge.config.model import Config
from allocgauge.documents import Document, EmittedQuery, Json, Kind
from allocgauge.errors import UsageError
from allocgauge.expr import Unit
from allocgauge.expr.numbers import number
from allocgauge.kit.settings.datadog import DatadogSettings
from allocgauge.kit.slugs import slug
from allocgauge.model.datadog import DatadogSource, tag
from allocgauge.pack import Pack

_PRIORITIES = {"critical": 2, "warning": 3, "info": 4}
_RECOVERY_MARGIN = 0.03
_NO_EVENT = 0.1  # below any count, even one that a formula has halved
_DELAY_SECONDS = 60  # both operands of a division must have arrived


def monitors(
    pack: Pack, config: Config, queries: DatadogQueries, instances: Sequence[AlertInstance]
) -> Iterator[Document]:
    for instance, dims in _for_clusters(pack.settings(config).datadog, queries, instances):
        alert = instance.alert
        try:
            figures = watched(queries, instance, dims, _never_firing(instance))
        except Unsupported as error:
            raise UsageError(f"alerts.{alert.name}: no Datadog monitor can be made: {error}") from None
        for figure in figures:
            key = instance.key + (f"-{figure.case}" if figure.case else "")
            body = _monitor(pack, config, queries.source, instance, figure)
            group_keys = frozenset(tag_key for query in figure.formula.queries for tag_key in query.by)
            query = EmittedQuery("datadog", figure.formula.print(str), group_keys=group_keys)
            yield Document(f"monitors/datadog/{key}.json", body, Kind.DATADOG_MONITOR, key.lower(), queries=(query,))


def _never_firing(instance: AlertInstance) -> float:
    """A value on the safe side of both thresholds, and of their recovery margins."""
    mildest = instance.critical if instance.warning is None else instance.warning
    if instance.alert.op == "<":
        return max(100, 2 * instance.critical, math.ceil(1.1 * mildest))
    return 0 if mildest > 0 or (mildest == 0 and instance.alert.op != ">=") else math.floor(mildest) - 1


def _for_clusters(
    settings: DatadogSettings, queries: DatadogQueries, instances: Sequence[AlertInstance]
) -> Iterator[tuple[AlertInstance, tuple[str, ...]]]:
    """Each instance with the dimensions to group it by.

    Datadog forgets a silent group after a day, so each expected cluster gets a monitor of its own, with no groups.
    """
    # Names that Datadog stores as one tag, such as `east` and `East`, are one cluster there.
    expected = list({tag("cluster", name): name for name in settings.expected_clusters}.values())
    names = [slug("cluster", name) for name in expected]
    for instance in instances:
        if instance.alert.op != "missing":
            yield instance, ("cluster", *instance.alert.by)
            continue
        tags_for = partial(queries.filter_values, instance.alert.signal)
        *each, others = instance.selection.divided(region({"cluster": [name]}, tags_for) for name in expected)
        if others and not settings.transient_clusters:
            override = instance.override + "-others" * (instance.override in names)
            yield replace(instance, selection=others, override=override), ("cluster",)
        for name, selection in zip(names, each, strict=True):
            if selection:
                yield replace(instance, selection=selection, override=name), ()


def _monitor(pack: Pack, config: Config, source: DatadogSource, instance: AlertInstance, figure: Watched) -> Json:
    alert = instance.alert
    minutes = max(1, math.ceil(instance.seconds / 60))
    minutes = min(minutes, figure.watch.longest_minutes or minutes)
    # No value may trigger the monitor for silence: a cluster that reports 0 is another alert's business.
    op, critical = ("<", 0) if alert.op == "missing" else (alert.op, instance.critical)
    # The window's mildest point must cross the threshold, as with `for` in Prometheus.
    window = f"{'max' if op == '<' else 'min'}(last_{minutes}m)"
    thresholds = {"critical": critical} | ({} if instance.warning is None else {"warning": instance.warning})
    if figure.event_minutes is not None:
        window = f"sum(last_{max(minutes, figure.event_minutes)}m)"
        # Events that recur ever more slowly keep it triggered, until a whole window has none.
        thresholds |= {f"{level}_recovery": _NO_EVENT for level, at in thresholds.items() if at > _NO_EVENT}
    elif (recovery := figure.watch.recovers_at) is not None and op != "<":
        thresholds |= {f"{level}_recovery": recovery for level, at in thresholds.items() if at > recovery}
    elif alert.signal.unit == Unit.PERCENT:
        margin = 1 + (_RECOVERY_MARGIN if op == "<" else -_RECOVERY_MARGIN)
        thresholds |= {f"{level}_recovery": round(at * margin, 4) for level, at in thresholds.items() if at > 0}
    for_groups: Json = {}
    if figure.keys:
        # A new group's window holds only its first points, so it waits until it has lived for a whole one.
        waits = figure.event_minutes is None and alert.op != "missing"
        for_groups["new_group_delay"] = minutes * 60 if waits else 0
    if (notified := [key for keys in figure.notified.values() for key in keys]) != figure.keys:
        for_groups["notify_by"] = list(dict.fromkeys(notified))
    severity = severity_of(instance, figure)
    qualifiers = "".join(f" [{qualifier}]" for qualifier in (*instance.qualifiers, figure.case) if qualifier)
    summary = " ".join(instance.annotations.get("summary", alert.summary).split())
    return {
        "name": titled(config, literal(summary) + qualifiers),
        "type": "query alert",
        "query": f"{window}:{figure.formula.print(str)} {op} {number(critical)}",
        "message": message(pack, config, source.id, instance, figure),
        "tags": [
            "source:allocgauge",
            f"integration:{pack.name}",
            f"severity:{severity}",
            *(tag(name, value) for name, value in instance.labels.items()),
        ],
        "priority": _PRIORITIES[severity],
        "options": {
            "thresholds": thresholds,
            "evaluation_delay": _DELAY_SECONDS,
            **for_groups,
            "require_full_window": False,
            **_when_data_ends(instance, figure),
            "include_tags": True,
            "notify_audit": False,
        },
    }


def _when_data_ends(instance: AlertInstance, figure: Watched) -> Json:
    """A group that stops reporting has finished. One monitor watches for silence instead."""
    if instance.alert.op == "missing":
        return {"on_missing_data": "show_and_notify_no_data"}
    if any(part.op == "default_zero" for part in figure.formula.walk()):
        # Datadog then allows only its default, which keeps the last status. An hour is the shortest timeout.
        return {"on_missing_data": "default", "timeout_h": 1}
    return {"on_missing_data": "resolve"}
