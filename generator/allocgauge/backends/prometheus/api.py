"""Prometheus's query API, which Thanos, Mimir and VictoriaMetrics have too."""

import os
import re
from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from allocgauge.backends.base import QueryFailed
from allocgauge.backends.prometheus.promql.text import quote
from allocgauge.errors import RemoteError, UsageError
from allocgauge.model.discovery import Labels
from allocgauge.remote.http import Hints, Refused, Server, Unclear, secret

GREETING_SECONDS = 5.0
_NAMED_WITHIN_SECONDS = 3600
_RAW = {"max_source_resolution": "0s"}  # Thanos may otherwise pick downsampled data. Other servers ignore it
_PLAIN_NAME = re.compile(r"[a-zA-Z_]\w*", re.ASCII)
# In distributed mode, each Thanos querier that passes a warning on puts the address of its source in front.
_REMARK = re.compile(r"(remote query warning \([^)]*\): )*PromQL ")
_CREDENTIALS = "set PROMETHEUS_TOKEN, or PROMETHEUS_USER and PROMETHEUS_PASSWORD; a tenant goes in PROMETHEUS_TENANT"
_ADVICE = Hints("--prometheus takes the address that comes before /api/v1/query", _CREDENTIALS, _CREDENTIALS)


class QueryTooLong(QueryFailed):
    fix = (
        "Declare the kind of cluster, as allocgauge init does, or load the recording rules and set recording_rules. "
        "Or start VictoriaMetrics with -search.maxQueryLen=128KiB."
    )


class PrometheusApi:
    """Every query is asked for one moment, so that the answers agree with each other."""

    def __init__(self, url: str, ca_file: Path | None = None, at: float | None = None) -> None:
        headers, secrets = _credentials()
        self._server = Server("Prometheus", url, _ADVICE, headers=headers, secrets=secrets, ca_file=ca_file)
        self.url = self._server.url
        self._answers: dict[str, list[tuple[Labels, float]]] = {}
        # The server's clock counts, not ours. While this is 0, the server picks the moment.
        self.at, self._greeted = at or 0.0, False
        if not (clock := self.query("vector(time())")):
            raise RemoteError(f"{self.url} gives an empty reply to a query that always has one; {_ADVICE.url}")
        self.at, self._greeted = at or clock[0][1], True

    def query(self, expr: str) -> list[tuple[Labels, float]]:
        if expr not in self._answers:
            with self._server.expecting_its_api():
                self._answers[expr] = [
                    (_labels(series), self._number(series["value"][1])) for series in self._result(expr)
                ]
        return self._answers[expr]

    @cached_property
    def _index(self) -> Collection[str] | None:
        return self.names_during(self.at - _NAMED_WITHIN_SECONDS, self.at)

    def names_during(self, start: float, end: float) -> Collection[str] | None:
        """The names of the metrics that had samples then, or None if the server will not say.

        Unlike a pattern for `__name__`, this works on Google's Prometheus, and costs little."""
        window = {"start": f"{start:.0f}", "end": f"{end + 1:.0f}"}
        try:
            reply = self._server.request("GET", "/api/v1/label/__name__/values", query=window)
        except Unclear:
            raise
        except RemoteError:  # some gateways let only queries through
            return None
        with self._server.expecting_its_api():
            self._refuse_partial(reply)
            return dict.fromkeys(reply["data"] or ())

    def names(self, pattern: str) -> list[str]:
        """The metric names that match. A name with a colon is a recording rule's, and is left out."""
        if (found := self._index) is None:
            counted = self.query(f"count by (__name__) ({{__name__=~{quote(pattern)}}})")
            found = sorted(labels.get("__name__", "") for labels, _ in counted)
        return [name for name in filter(re.compile(pattern).fullmatch, found) if _PLAIN_NAME.fullmatch(name)]

    def may_have(self, name: str) -> bool:
        return self._index is None or name in self._index

    def series(self, name: str) -> list[Labels]:
        return [labels for labels, _ in self.query(name)]

    def sample(self, name: str, by: Iterable[str]) -> list[Labels]:
        return self.series(f"topk by ({', '.join(by)}) (1, {name})")

    def sample_times(self, selector: str, window: str) -> list[float]:
        """The times of the scrapes of the series that has the most samples in the window."""
        with self._server.expecting_its_api():
            series = [series["values"] for series in self._result(f"{selector}[{window}]")]
            return [self._number(at) for at, *_ in max(series, key=len, default=[])]

    def points(self, expr: str, first: int, last: int, step: int, options: Labels) -> list[tuple[Labels, Any]]:
        """Each series' labels, and its pairs of a time and a value as the server wrote them."""
        return self._past("query_range", {"query": expr, "start": first, "end": last, "step": step, **options})

    def samples(self, selector: str, seconds: int, end: int) -> list[tuple[Labels, Any]]:
        """Like `points`, for the raw samples. Before Prometheus 3, a range holds both its ends."""
        return self._past("query", {"query": f"{selector}[{1000 * seconds - 1}ms]", "time": end})

    def at_moment(self, at: float) -> Self:
        then = copy(self)
        then.at, then._answers = at, {}
        vars(then).pop("_index", None)
        return then

    def _past(self, endpoint: str, form: Mapping[str, object]) -> list[tuple[Labels, Any]]:
        with self._server.expecting_its_api():
            return [(_labels(series), series["values"]) for series in self._ask(endpoint, form, caller_paces=True)]

    def _result(self, expr: str) -> Any:
        return self._ask("query", {"query": expr} | ({"time": f"{self.at:.3f}"} if self.at else {}))

    def _ask(self, endpoint: str, form: Mapping[str, object], caller_paces: bool = False) -> Any:
        # The first query costs nothing, so a server that cannot answer it is not waited for or asked again.
        greeted, form = self._greeted, {**_RAW, **form}
        try:
            deadline = None if greeted else GREETING_SECONDS
            reply = self._server.request(
                "POST",
                f"/api/v1/{endpoint}",
                form=form,
                read_only=greeted,
                deadline=deadline,
                caller_paces=caller_paces,
            )
        except Refused as error:
            if "-search.maxQueryLen" in error.reason:
                raise QueryTooLong(f"{self.url} refused a query for its length. {QueryTooLong.fix}") from None
            if error.status in (400, 422):
                raise QueryFailed(f"{self.url} refused the query: {error.reason}") from None
            raise
        self._refuse_partial(reply)
        return [*reply["data"]["result"]]

    def _refuse_partial(self, reply: Any) -> None:
        # PromQL's own remarks are about the query. Any other warning is a store that did not answer.
        warnings = [text for text in reply.get("warnings") or () if not _REMARK.match(text)]
        if warnings or reply.get("isPartial"):
            said = f" ({self._server.quote(warnings[0])})" if warnings else ""
            raise RemoteError(f"{self.url} gave a partial reply{said}, which would mislead; try again later")

    def _number(self, text: str) -> float:
        try:
            return float(text)
        except ValueError:
            raise RemoteError(f"{self.url} gave {self._server.quote(text)!r} for a number; {_ADVICE.url}") from None


def _labels(series: Any) -> Labels:
    return {name: str(value) for name, value in series["metric"].items()}


def _credentials() -> tuple[dict[str, str], list[str]]:
    """The headers to send, and the secrets that no message may show."""
    token, user, tenant = (_optional(f"PROMETHEUS_{name}") for name in ("TOKEN", "USER", "TENANT"))
    headers = {"X-Scope-OrgID": tenant, "THANOS-TENANT": tenant} if tenant else {}
    if token and user:
        raise UsageError("PROMETHEUS_TOKEN and PROMETHEUS_USER are both set; unset one")
    if token:
        return headers | {"Authorization": f"Bearer {token}"}, [token]
    if user or _optional("PROMETHEUS_PASSWORD"):
        user, password = secret("PROMETHEUS_USER"), secret("PROMETHEUS_PASSWORD")
        login = b64encode(f"{user}:{password}".encode()).decode()
        return headers | {"Authorization": f"Basic {login}"}, [login, password]
    return headers, []


def _optional(variable: str) -> str:
    return secret(variable) if os.environ.get(variable, "").strip() else ""
