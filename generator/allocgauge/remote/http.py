"""A JSON API behind a URL: bounded retries, no redirects, and errors that say what to do and hold no secret."""

import json
import logging
import os
import re
import ssl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import urlencode

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError, SSLError

from allocgauge.background import in_background
from allocgauge.errors import RemoteError, UsageError
from allocgauge.remote.connection import parse_address, pool_for

CONNECT_SECONDS = 5
DEADLINE_SECONDS = 60  # for a whole request, however steadily its reply trickles in
ATTEMPTS = 4
LONGEST_RATE_LIMIT_WAIT = 120

_LATE_ERROR = re.compile(rb'\}\s*\{"status":"error",.*?"error":"(.*)"\}\s*$', re.DOTALL)
_LONGEST_ERROR = 100_000

log = logging.getLogger(__name__)


class Refused(RemoteError):
    """The API answered with an error of its own, and did nothing."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class Unclear(RemoteError):
    """The request was sent, and may or may not have taken effect."""


class TooSlow(Unclear):
    """The server or a proxy gave up on the request, or may have: Prometheus answers a timeout with 503."""


class _Overdue(TooSlow):
    """The deadline passed. Asking so slow a server again would only multiply the wait."""


class _NotNow(RemoteError):
    """The request had no effect, and may succeed later."""


class RateLimited(_NotNow):
    def __init__(self, message: str, wait: int) -> None:
        super().__init__(message)
        self.wait = wait  # in seconds, or 0 if the server does not say


@dataclass(frozen=True)
class Hints:
    """What to tell the user if the URL is wrong, the credentials are refused, or a permission is missing."""

    url: str
    credentials: str
    permissions: str


def secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise UsageError(f"{variable} is not set; export it and try again")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{variable} holds a line break or a non-ASCII character; copy it again")
    return value


def back_off(attempt: int) -> None:
    sleep(2**attempt / 2)


class Server:
    def __init__(
        self,
        name: str,
        url: str,
        hints: Hints,
        *,
        headers: Mapping[str, str] | None = None,
        secrets: Iterable[str] = (),
        ca_file: Path | None = None,
    ) -> None:
        address = parse_address(name, url)
        self.name = name
        self.url = address.url.rstrip("/")
        self._hints = hints
        self._headers = {"Accept": "application/json", "Accept-Encoding": "gzip", **(headers or {})}
        self._secrets = tuple(secrets)
        self._pool = pool_for(address, ca_file)

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Any = (),
        body: Any = None,
        form: Any = None,
        headers: Mapping[str, str] | None = None,
        read_only: bool = False,
        deadline: float | None = None,
        caller_paces: bool = False,
    ) -> Any:
        """The JSON reply. Only a GET or a `read_only` request is sent again after an unclear failure.

        With `caller_paces`, a timeout or a rate limit is raised at once, for the caller to ask for less or to wait.
        """
        target = f"{self.url}{path}?{urlencode(query, doseq=True)}".removesuffix("?")
        sent = {**self._headers, **(headers or {})}
        payload = None
        if body is not None:
            payload, sent["Content-Type"] = json.dumps(body), "application/json"
        elif form is not None:
            payload, sent["Content-Type"] = urlencode(form, doseq=True), "application/x-www-form-urlencoded"
        where = f"{self.name}: {method} {self.url}{path}"
        attempt = 0
        while True:
            try:
                return self._read(where, self._send(where, method, target, payload, sent, deadline))
            except _Overdue:
                raise
            except (_NotNow, Unclear) as failure:
                may_repeat = method == "GET" or read_only or isinstance(failure, _NotNow)
                wait = failure.wait if isinstance(failure, RateLimited) else 0
                if not may_repeat or attempt + 1 == ATTEMPTS or wait > LONGEST_RATE_LIMIT_WAIT:
                    raise
                if caller_paces and isinstance(failure, TooSlow | RateLimited):
                    raise
                if wait:
                    log.warning("%s's rate limit is reached; waiting %d s", self.name, wait)
                    sleep(wait)
                else:
                    back_off(attempt)
            attempt += 1

    @contextmanager
    def expecting_its_api(self) -> Iterator[None]:
        """Wraps code that reads a reply, and turns JSON of the wrong shape into a RemoteError."""
        try:
            yield
        except (LookupError, TypeError, AttributeError) as error:
            raise RemoteError(f"{self.url} does not answer as {self.name}'s API does; {self._hints.url}") from error

    def _send(
        self,
        where: str,
        method: str,
        target: str,
        payload: str | None,
        headers: Mapping[str, str],
        deadline: float | None,
    ) -> urllib3.BaseHTTPResponse:
        seconds = deadline or DEADLINE_SECONDS
        # The read timeout only ends a request that the deadline has abandoned.
        timeout = urllib3.Timeout(connect=min(CONNECT_SECONDS, seconds * 0.8), read=2 * seconds)
        options: dict[str, Any] = {"timeout": timeout, "retries": False, "redirect": False}
        try:
            # urllib3's timeouts start again with every byte.
            sending = in_background(lambda: self._pool.request(method, target, payload, headers=headers, **options))
            return sending.result(seconds)
        except TimeoutError:
            raise _Overdue(f"{where}: timed out, with no complete answer in {seconds:g} s; try again later") from None
        except SSLError as error:
            if isinstance(error.args[0], ssl.SSLCertVerificationError):
                cause = error.args[0].verify_message
                raise RemoteError(f"{where}: certificate refused ({cause}); for a private CA, pass --ca-file") from None
            raise Unclear(f"{where}: TLS failed ({error}); {self._hints.url}") from None
        except ProxyError:
            raise _NotNow(f"{where}: no way through the proxy; check HTTPS_PROXY, HTTP_PROXY and NO_PROXY") from None
        except ConnectTimeoutError as error:  # a refused connection and an unknown host are subclasses
            raise _NotNow(f"{where}: cannot connect ({error.__cause__}); {self._hints.url}") from None
        except HTTPError as error:
            raise Unclear(f"{where}: no complete answer ({self.quote(error)}); try again") from None

    def _read(self, where: str, response: urllib3.BaseHTTPResponse) -> Any:
        status, hints = response.status, self._hints
        where = f"{where}: HTTP {status}"
        if status == 204:
            return None
        if 300 <= status < 400:
            location = self.quote(response.headers.get("Location", "").partition("?")[0])
            raise RemoteError(f"{where}, a redirect to {location}, which is not followed; {hints.url}")
        if status == 429:
            reset = response.headers.get("X-RateLimit-Reset") or response.headers.get("Retry-After", "")
            wait = int(reset) if reset.isdecimal() else 0
            raise RateLimited(f"{where}, rate limited; try again {f'in {wait} s' if wait else 'later'}", wait)
        failed, unclear = status >= 500 or status == 408, TooSlow if status in (408, 503, 504) else Unclear
        try:
            reply = json.loads(response.data)
        except (ValueError, RecursionError):
            # VictoriaMetrics can meet a limit after it has begun a reply, and then appends the error to it.
            if late := _LATE_ERROR.search(response.data[-_LONGEST_ERROR:]):
                reason = self.quote(late[1].decode(errors="replace"))
                raise Refused(f"{where} ({reason})", 422, reason) from None
            page = response.data.lstrip().startswith(b"<")
            what = "an HTML page, as from a proxy or a login," if page else "a reply that is not JSON"
            todo = {
                401: hints.credentials,
                403: f"{hints.permissions}, and any proxy must let it through",
                413: "raise the proxy's limit on the size of a request",
            }.get(status, "try again later" if failed else hints.url)
            error = unclear if failed or status < 300 else RemoteError
            raise error(f"{where}, {what} in place of the API; {todo}") from None
        if status < 300:
            return reply
        reason = self.quote(_reason(reply))
        if failed:
            raise unclear(f"{where} ({reason}); try again later")
        hint = {401: hints.credentials, 403: hints.permissions, 404: hints.url, 405: hints.url}.get(status)
        raise Refused(f"{where} ({reason})" + (f"; {hint}" if hint else ""), status, reason)

    def quote(self, said: object) -> str:
        """Text from the server, made safe to print. Some servers echo the credentials that they refuse.

        A long text loses its middle, since VictoriaMetrics repeats the whole query before it gives the cause.
        """
        text = str(said)
        for value in self._secrets:
            text = text.replace(value, "***")
        text = "".join(filter(str.isprintable, " ".join(text.split())))
        return text if len(text) <= 500 else f"{text[:100]} ... {text[-395:]}"


def _reason(reply: Any) -> Any:
    match reply:
        case {"errors": [*errors]}:
            return "; ".join(map(str, errors))
        case {"message": reason} | {"error": reason}:
            return reason
    return reply
