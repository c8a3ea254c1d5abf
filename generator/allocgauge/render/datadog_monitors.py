"""Alerts as Datadog monitors, in the shape that the API and the import dialog take."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from allocgauge.alerting import AlertInstance, slug
from allocgauge.config.model import Config
from allocgauge.datadog_queries import DatadogQueries
from allocgauge.dialects.datadog import NothingMatches, Unsupported
from allocgauge.dialects.datadog_text import tag
from allocgauge.dialects.numbers import number
from allocgauge.dialects.reuse import Blanks
from allocgauge.documents import Document, Json, Kind
from allocgauge.errors import UsageError
from allocgauge.expr import Match, Unit
from allocgauge.model.alerts import Alert
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Approximate, Exact, Unavailable
from allocgauge.render import datadog_dashboard
from allocgauge.render.links import runbook_url, titled
from allocgauge.render.prose import numbered, suffix

_PRIORITIES = {"critical": 2, "warning": 3, "info": 4}
_RECOVERY_MARGIN = 0.03
_EVENT_MINUTES = 15
_DELAY_SECONDS = 60  # both operands of a division must have arrived


class _Watched(NamedTuple):
    """One monitor's figure. An alert has several where its groups differ in their formula."""

    case: str  # a slug, since a monitor's name is a template
    query: str
    keys: list[str]
    bound: str


def monitors(
    pack: Pack, config: Config, queries: DatadogQueries, instances: Sequence[AlertInstance]
) -> Iterator[Document]:
    watched = cache(lambda alert, where, calm: list(_figures(queries, alert, where, calm)))
    for instance in instances:
        alert, blanks = instance.alert, Blanks(instance.where, queries.source.singled_out)
        try:
            figures = watched(alert, blanks.where, max(100, 2 * instance.critical) if alert.op == "<" else 0)
        except NothingMatches:
            continue  # the override is for something that this source, or this alert, never sees
        except Unsupported as error:
            cause = blanks.fill(str(error))
            raise UsageError(f"alerts.{alert.name}: no Datadog monitor can be made: {cause}") from None
        for figure in figures:
            key = instance.key + (f"-{figure.case}" if figure.case else "")
            body = _monitor(pack, config, instance, figure._replace(query=blanks.fill(figure.query)))
            yield Document(f"monitors/datadog/{key}.json", body, Kind.DATADOG_MONITOR, key.lower())


def _figures(queries: DatadogQueries, alert: Alert, where: tuple[Match, ...], calm: float) -> Iterator[_Watched]:
    signal = alert.signal
    if isinstance(variant := queries.variant(signal), Unavailable):
        return
    if not all(one.negate or one.dim in variant.formula.dims for one in where):
        raise NothingMatches
    variants: dict[str, Exact | Approximate] = {"": variant}
    if remainder := queries.source.remainders.get(signal.id):
        variants.update([remainder])
    dialect = replace(queries.dialect, calm=calm)
    for name, one in variants.items():
        by = [dim for dim in dict.fromkeys(("cluster", *alert.by, *one.needs)) if dim in one.formula.dims]
        query = dialect.compile(queries.tree(signal, by, where, one))
        for case, term in query.cases.items():
            bound = one.bound if isinstance(one, Approximate) and case not in query.exact else ""
            label = name or case
            yield _Watched(label and slug(*label.split()), term.print(str), dialect.keys(by), bound)


def _monitor(pack: Pack, config: Config, instance: AlertInstance, figure: _Watched) -> Json:
    alert = instance.alert
    minutes = max(1, math.ceil(instance.seconds / 60))
    op, critical = ("<", 1.0) if alert.op == "missing" else (alert.op, instance.critical)
    events = alert.signal.unit == Unit.EVENTS
    # The window's mildest point must cross the threshold, as with `for` in Prometheus.
    window = f"{'max' if op == '<' else 'min'}(last_{minutes}m)"
    if events:
        window = f"sum(last_{max(minutes, _EVENT_MINUTES)}m)"
    thresholds = {"critical": critical} | ({} if instance.warning is None else {"warning": instance.warning})
    if alert.signal.unit == Unit.PERCENT:
        margin = 1 + (_RECOVERY_MARGIN if op == "<" else -_RECOVERY_MARGIN)
        thresholds |= {f"{level}_recovery": round(at * margin, 4) for level, at in thresholds.items() if at > 0}
    qualifiers = "".join(f" [{one}]" for one in (instance.override, figure.case) if one)
    return {
        "name": titled(config, alert.summary + qualifiers),
        "type": "query alert",
        "query": f"{window}:{figure.query} {op} {number(critical)}",
        "message": _message(pack, config, instance, figure),
        "tags": [
            "source:allocgauge",
            f"integration:{pack.name}",
            f"severity:{instance.severity}",
            *(tag(name, value) for name, value in instance.labels.items()),
        ],
        "priority": _PRIORITIES[instance.severity],
        "options": {
            "thresholds": thresholds,
            "evaluation_delay": _DELAY_SECONDS,
            # A new group's window holds only its first points, so it waits until it has lived for a whole one.
            "new_group_delay": 0 if events or alert.op == "missing" else minutes * 60,
            "require_full_window": False,
            # A group that stops reporting has finished. One monitor watches for silence instead.
            "on_missing_data": "show_and_notify_no_data" if alert.op == "missing" else "resolve",
            "include_tags": True,
        },
    }


def _message(pack: Pack, config: Config, instance: AlertInstance, figure: _Watched) -> str:
    alert = instance.alert
    group = ", ".join(f"{key} {{{{{f'[{key}]' if '.' in key else key}.name}}}}" for key in figure.keys)
    finding = "no data" if alert.op == "missing" else '{{eval "round(value, 1)"}}' + suffix(alert.signal.unit)
    advice = [
        f"{alert.signal.title}: {finding} for {group}.",
        alert.impact,
        numbered(alert.steps),
        figure.bound and f"The figure is approximate. {figure.bound}",
    ]
    paragraphs = [
        "{{^is_recovery}}\n" + "\n\n".join(filter(None, advice)) + "\n{{/is_recovery}}",
        "{{#is_recovery}}" + f"Recovered: {group}." + "{{/is_recovery}}",
        f"[Runbook]({runbook_url(config, alert)}). Dashboard: {datadog_dashboard.title(pack, config)}.",
        " ".join(instance.notify),
    ]
    return "\n\n".join(filter(None, paragraphs))
