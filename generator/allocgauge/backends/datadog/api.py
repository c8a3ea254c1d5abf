"""The calls to Datadog that read metrics and check a monitor. None changes anything."""

import math
import time
from functools import cached_property
from pathlib import Path
from typing import Any

from datadog_api_client.v1.api.metrics_api import MetricsApi

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.datadog.client import DatadogClient
from allocgauge.documents import Json
from allocgauge.errors import RemoteError
from allocgauge.model.discovery import Labels
from allocgauge.remote.http import Refused

WINDOW_SECONDS = 300
_TIMED_SECONDS = 1800
_LAG_SECONDS = 60  # both operands of a division must have arrived
_NO_VALUE = "N/A"


class DatadogApi:
    def __init__(self, ca_file: Path | None = None, at: float | None = None) -> None:
        self._datadog = DatadogClient(ca_file)
        # The client takes and returns plain JSON here, not the models that its annotations name.
        self._metrics: Any = MetricsApi(self._datadog.client)
        self._ca_file = ca_file
        self.at = at or time.time() - _LAG_SECONDS
        self._answers: dict[str, list[tuple[Labels, float]]] = {}
        self._times: dict[str, list[list[float]]] = {}

    @cached_property
    def _past_metrics(self) -> Any:
        """History paces its own calls. No other command needs this second client."""
        return MetricsApi(DatadogClient(self._ca_file, caller_paces=True).client)

    def query(self, text: str) -> list[tuple[Labels, float]]:
        """Each series' tags and last value. The API is rate-limited, so nothing is asked twice."""
        if text not in self._answers:
            with self._datadog.server.expecting_its_api():
                self._answers[text] = [
                    (_tags(series["tag_set"]), values[-1])
                    for series in self._series(text)
                    if (values := [at[1] for at in series["pointlist"] if at[1] is not None and math.isfinite(at[1])])
                ]
        return self._answers[text]

    def point_times(self, text: str) -> list[list[float]]:
        """For each series, the times in seconds at which it has had a value in the last half hour."""
        if text not in self._times:
            with self._datadog.server.expecting_its_api():
                self._times[text] = [
                    [at[0] / 1000 for at in series["pointlist"] if at[1] is not None]
                    for series in self._series(text, seconds=_TIMED_SECONDS)
                ]
        return self._times[text]

    def points(self, text: str, start: int, end: int, bucket: int) -> list[tuple[Labels, Any]]:
        """Each series' tags, and its pairs of a time in milliseconds and a value."""
        with self._datadog.server.expecting_its_api():
            found = self._series(text, (start, end))
            if wider := next((series["interval"] for series in found if (series.get("interval") or 0) > bucket), None):
                raise RemoteError(f"Datadog gave a point for each {wider} s, not {bucket} s; try a later period")
            return [(_tags(series["tag_set"]), series["pointlist"]) for series in found]

    def objection(self, monitor: Json) -> str | None:
        return self._datadog.objection(monitor)

    def _series(self, text: str, during: tuple[int, int] | None = None, seconds: int = WINDOW_SECONDS) -> list[Json]:
        try:
            metrics = self._past_metrics if during else self._metrics
            reply = metrics.query_metrics(*during or (int(self.at) - seconds, int(self.at)), text)
        except Refused as error:
            if error.status != 400:
                raise
            reply = {"status": "error", "error": error.reason}
        if reply["status"] == "error":
            raise QueryFailed(f"Datadog refused the query: {self._datadog.server.quote(reply['error'])}")
        return [*reply["series"]]


def _tags(tag_set: list[str]) -> Labels:
    return {key: value for key, _, value in (tag.partition(":") for tag in tag_set) if value not in ("", _NO_VALUE)}
