"""Whether Datadog accepts every query and monitor that allocgauge emits for it."""

from collections.abc import Iterator, Sequence

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.checkup import Checkup, Verdict
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.documents import Document, Kind
from allocgauge.model.diagnosis import State


def examine_documents(documents: Sequence[Document], api: DatadogApi) -> Checkup:
    monitors = [document for document in documents if document.kind == Kind.DATADOG_MONITOR]
    others = [document for document in documents if document.kind != Kind.DATADOG_MONITOR]
    return Checkup("Emitted for Datadog", [*_run_queries(others, api), *_validate_monitors(monitors, api)], ())


def _run_queries(documents: Sequence[Document], api: DatadogApi) -> Iterator[Verdict]:
    """A query that several documents have is run once, and is reported under the first of them."""
    places = {
        query.text: f"{document.path}: {query.widget}" if query.widget else document.path
        for document in reversed(documents)
        for query in document.queries
        if query.backend == "datadog"
    }
    refused = with_data = 0
    for query, place in places.items():
        try:
            with_data += bool(api.query(query))
        except QueryFailed as error:
            refused += 1
            yield Verdict(place, State.FAULT, f"{error}; it was: {query}")
    yield Verdict("queries", State.OK, f"{len(places) - refused} of {len(places)} accepted, {with_data} with data")


def _validate_monitors(monitors: Sequence[Document], api: DatadogApi) -> Iterator[Verdict]:
    objections = {monitor.path: api.objection(monitor.body) for monitor in monitors}
    for path, objection in objections.items():
        if objection is not None:
            yield Verdict(path, State.FAULT, f"Datadog refused the monitor: {objection}")
    yield Verdict("monitors", State.OK, f"{[*objections.values()].count(None)} of {len(objections)} valid")
