"""How many groups each monitor judges on a Datadog account. One that judges none is silent whatever happens."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from allocgauge.backends.checkup import Checkup, Verdict
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.text import MONITOR_QUERY
from allocgauge.backends.prometheus.api import QueryFailed
from allocgauge.documents import Document, Kind
from allocgauge.kit.slugs import slug
from allocgauge.model.alerts import Alert
from allocgauge.model.datadog import BY_ENV
from allocgauge.model.diagnosis import Cause, State
from allocgauge.pack import Pack
from allocgauge.tables.text import listing

_BY_ENV = f"-{slug(*BY_ENV.split())}"
_GROUPING = re.compile(r" by \{([^{}]*)\}")


class _Groups(NamedTuple):
    judged: int
    unseen: int  # the query API lists these under N/A, and a monitor does not see them
    lacking: list[str]


def examine_monitors(
    pack: Pack, alerts: Sequence[Alert], signals: Checkup, documents: Sequence[Document], api: DatadogApi
) -> Checkup:
    of_signal = {verdict.subject: verdict for verdict in signals.verdicts}
    verdicts: list[Verdict] = []
    lacking: list[str] = []
    for alert in alerts:
        found = {}
        for name, figure in _figures(alert, documents).items():
            try:
                found[name] = _groups(figure, api)
            except QueryFailed as error:
                verdicts.append(Verdict(name, State.FAULT, str(error)))
        judging = {name.removesuffix(_BY_ENV) for name, groups in found.items() if groups.judged}
        for name, groups in found.items():
            verdicts.append(_verdict(name, alert, groups, judging, of_signal.get(alert.signal.id)))
            lacking += groups.lacking
    findings = []
    if lacking:
        says = f"Some series lack the tag {listing(lacking)}. A monitor that groups by it does not see them."
        fix = f"Add it to every Agent's tags, or take group_by_env or cluster_label out of {pack.name}.datadog."
        findings.append(Cause("missing-tags", State.FAULT, says, fix))
    return Checkup(f"{pack.title} monitors", verdicts, findings)


def _verdict(name: str, alert: Alert, groups: _Groups, judging: set[str], of_signal: Verdict | None) -> Verdict:
    """A monitor and its twin are one in `judging`, which has the alert's monitors that judge some group."""
    judges = f"judges {groups.judged} group{'s' * (groups.judged != 1)}"
    if groups.unseen:
        return Verdict(name, State.FAULT, f"{judges}, and cannot see {groups.unseen}; see missing-tags")
    if groups.judged:
        return Verdict(name, State.OK, judges)
    if not of_signal:
        return Verdict(name, State.OFF, f"{judges}; no telemetry arrives")
    if alert.op == "missing" and name.removesuffix(_BY_ENV) not in {alert.name, *judging}:
        return Verdict(name, State.FAULT, f"{judges}; this expected cluster does not report, so check its name")
    if judging:
        return Verdict(name, State.QUIET, f"{judges}; the alert's other monitors have them all")
    if of_signal.state == State.OK:
        return Verdict(name, State.FAULT, f"{judges}, although {alert.signal.id} has data")
    return Verdict(name, of_signal.state, f"{judges}; see {alert.signal.id}")


def _figures(alert: Alert, documents: Sequence[Document]) -> dict[str, str]:
    """By file name, after any patch: a monitor's query without its window and threshold, as the query API takes it."""
    monitors = {PurePosixPath(one.path).stem: one.body for one in documents if one.kind == Kind.DATADOG_MONITOR}
    own = {name: body for name, body in monitors.items() if name.partition("-")[0] == alert.name}
    return {name: found[1].strip() for name, body in own.items() if (found := MONITOR_QUERY.fullmatch(body["query"]))}


def _groups(figure: str, api: DatadogApi) -> _Groups:
    keys = {key.strip() for grouping in _GROUPING.findall(figure) for key in grouping.split(",")}
    missing = [keys - tags.keys() for tags, _ in api.query(figure)]
    unseen = [one for one in missing if one]
    return _Groups(len(missing) - len(unseen), len(unseen), sorted(set().union(*unseen)))
