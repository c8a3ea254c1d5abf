"""Whether each signal has data on a Datadog account, and whether Datadog accepts all that we emit for it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.checkup import Checkup, Verdict, custom_metrics, explained, no_telemetry
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.doctor import survey as datadog_survey
from allocgauge.backends.datadog.doctor.monitors import examine_monitors
from allocgauge.backends.datadog.telemetry import GUARDED, DatadogTelemetry
from allocgauge.backends.prometheus.api import QueryFailed
from allocgauge.build import build
from allocgauge.config.model import Config
from allocgauge.documents import Document, Json, Kind
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Signal, Unavailable
from allocgauge.pack import Pack
from allocgauge.probe.config_names import examine_names

_SCOPE = re.compile(r"\{([^{}]*\$[^{}]*)\}")
_POLICY_QUERY = re.compile(r'^ *query += (".*")$', re.MULTILINE)


def examine_account(packs: Sequence[Pack], config: Config, api: DatadogApi) -> list[Checkup]:
    telemetries = [DatadogTelemetry(pack, config, api) for pack in packs]
    checkups = list(map(examine_pack, telemetries))
    documents = build(config)
    verdicts = [*_run_queries(documents, api), *_validate_monitors(documents, api)]
    monitors = [
        examine_monitors(pack, alerts_of(pack, config), of_pack, documents, api)
        for pack, of_pack in zip(packs, checkups, strict=True)
    ]
    return [*checkups, *map(examine_names, telemetries), *monitors, Checkup("Emitted for Datadog", verdicts, ())]


def examine_pack(telemetry: DatadogTelemetry) -> Checkup:
    pack, findings = telemetry.pack, list[Cause]()
    verdicts = [_judge(telemetry, signal, findings) for signal in pack.signals]
    if all(verdict.state != State.OK for verdict in verdicts):
        advice = dict.fromkeys(finding.fix for finding in findings if finding.state == State.FAULT)
        if advice and not any(map(telemetry.arrives, telemetry.queries.source.names)):
            return Checkup(pack.title, (), [no_telemetry(pack, " ".join(advice))], pack.name)
    findings += datadog_survey.findings(telemetry)
    return Checkup(pack.title, verdicts, findings, pack.name, custom_metrics(pack, verdicts))


def _judge(telemetry: DatadogTelemetry, signal: Signal, findings: list[Cause]) -> Verdict:
    variant, tree = telemetry.queries.variant(signal), telemetry.tree(signal, ("cluster", *signal.per))
    if not tree:
        return Verdict(signal.id, State.WITHHELD, variant.text if isinstance(variant, Unavailable) else "unavailable")
    try:
        if figures := telemetry.read(tree):
            detail = f"{len(figures)} series" + ", approximate" * bool(telemetry.caveat(signal))
            return Verdict(signal.id, State.OK, detail, len(figures))
    except QueryFailed as error:
        return Verdict(signal.id, State.FAULT, str(error))
    cause = telemetry.cause_of_absence(signal, tree)
    return explained(signal, cause, findings) if cause else Verdict(signal.id, State.WITHHELD, GUARDED)


def _run_queries(documents: Sequence[Document], api: DatadogApi) -> Iterator[Verdict]:
    places = {query: place for document in reversed(documents) for place, query in _queries_in(document)}
    refused = with_data = 0
    for query, place in places.items():
        try:
            with_data += bool(api.query(query))
        except QueryFailed as error:
            refused += 1
            yield Verdict(place, State.FAULT, f"{error}; it was: {query}")
    yield Verdict("queries", State.OK, f"{len(places) - refused} of {len(places)} accepted, {with_data} with data")


def _validate_monitors(documents: Sequence[Document], api: DatadogApi) -> Iterator[Verdict]:
    objections = {one.path: api.objection(one.body) for one in documents if one.kind == Kind.DATADOG_MONITOR}
    for path, objection in objections.items():
        if objection is not None:
            yield Verdict(path, State.FAULT, f"Datadog refused the monitor: {objection}")
    yield Verdict("monitors", State.OK, f"{[*objections.values()].count(None)} of {len(objections)} valid")


def _queries_in(document: Document) -> Iterator[tuple[str, str]]:
    """Each with its place. Monitors are examined apart."""
    path = document.path
    if document.kind == Kind.DATADOG_DASHBOARD:
        for title, request in _requests(document.body):
            yield from ((f"{path}: {title}", _SCOPE.sub(_without_variables, query)) for query in _inlined(request))
    elif path.startswith("queries/datadog/") and path.endswith(".txt"):
        yield path, document.body.strip()
    elif path.startswith("queries/autoscaler/datadog/"):
        yield from ((path, json.loads(quoted)) for quoted in _POLICY_QUERY.findall(document.body))


def _requests(node: Any, title: str = "") -> Iterator[tuple[str, Json]]:
    """The requests for metrics, wherever they are: a user's patch may have added widgets of any kind."""
    match node:
        case {"queries": [*queries]}:
            if all(query.get("data_source") == "metrics" for query in queries):
                yield title, node
        case dict():
            for child in node.values():
                yield from _requests(child, node.get("title", title))
        case list():
            for child in node:
                yield from _requests(child, title)


def _inlined(request: Json) -> list[str]:
    queries = {query["name"]: query["query"] for query in request["queries"]}
    formulas = [formula["formula"] for formula in request.get("formulas", ())] or list(queries)
    return [re.sub(r"\w+", lambda word: queries.get(word[0], word[0]), formula) for formula in formulas]


def _without_variables(scope: re.Match[str]) -> str:
    """As when every template variable is at `*`."""
    separator = " AND " if " AND " in scope[1] else ","
    return "{" + (separator.join(part for part in scope[1].split(separator) if "$" not in part) or "*") + "}"
