"""How many groups each monitor judges on a Datadog account. One that judges none is silent whatever happens."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.base import QueryFailed
from allocgauge.backends.checkup import Checkup, Verdict
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.config.model import Config
from allocgauge.documents import Document, EmittedQuery, Kind, of_kind
from allocgauge.kit.slugs import slug
from allocgauge.model.alerts import Alert
from allocgauge.model.datadog import BY_ENV
from allocgauge.model.diagnosis import Cause, State
from allocgauge.pack import Pack
from allocgauge.tables.text import listing

_BY_ENV = f"-{slug(*BY_ENV.split())}"


class _Groups(NamedTuple):
    judged: int
    unseen: int  # the query API lists these under N/A, and a monitor does not see them
    lacking: list[str]


def examine_monitors(
    pack: Pack, config: Config, signals: Checkup, documents: Sequence[Document], api: DatadogApi
) -> Checkup:
    of_signal = {verdict.subject: verdict for verdict in signals.verdicts}
    verdicts: list[Verdict] = []
    lacking: list[str] = []
    for alert in alerts_of(pack, config):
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
    """`judging` names the alert's monitors that judge some group. A monitor and its twin by env share one name."""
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


def _figures(alert: Alert, documents: Sequence[Document]) -> dict[str, EmittedQuery]:
    """The query of each of the alert's monitors, without its window and threshold, by the monitor's file name."""
    monitors = {PurePosixPath(monitor.path).stem: monitor for monitor in of_kind(documents, Kind.DATADOG_MONITOR)}
    return {
        name: query
        for name, monitor in monitors.items()
        if name.partition("-")[0] == alert.name
        for query in monitor.queries
    }


def _groups(figure: EmittedQuery, api: DatadogApi) -> _Groups:
    missing_keys = [figure.group_keys - tags.keys() for tags, _ in api.query(figure.text)]
    unseen = list(filter(None, missing_keys))
    return _Groups(len(missing_keys) - len(unseen), len(unseen), sorted(set().union(*unseen)))
