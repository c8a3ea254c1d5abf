"""A server that an exporter reads at every scrape: one attempt, a deadline, a size limit, and no other host."""

import ssl
from pathlib import Path
from time import monotonic

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, SSLError
from urllib3.exceptions import TimeoutError as TimedOut

from allocgauge.errors import NoReply, Reason
from allocgauge.remote.connection import parse_address, trusting
from allocgauge.remote.logins import Login

LARGEST_REPLY_MIB = 128
_CHUNK = 2**20


class HttpEndpoint:
    def __init__(self, name: str, url: str, ca_file: Path | None, login: Login) -> None:
        address = parse_address(name, url)
        self.url = address.url.rstrip("/")
        self._host, self._login = str(address.host), login
        self._tls = trusting(ca_file) or ssl.create_default_context()

    def get(self, path: str, deadline: float) -> bytearray:
        where = self.url + path.partition("?")[0]
        headers = {"Accept": "application/json", **self._login.headers(self._host)}
        try:
            # A connection that is kept between scrapes may be closed by the server just as it is used again.
            with (
                urllib3.PoolManager(ssl_context=self._tls, retries=False, timeout=_left(deadline)) as pool,
                pool.request(
                    "GET", self.url + path, headers=headers, redirect=False, preload_content=False
                ) as response,
            ):
                self._check_status(where, response.status)
                return _body(where, response, deadline)
        except NewConnectionError as error:
            raise NoReply(f"{where}: cannot connect ({error.__cause__})", Reason.UNREACHABLE) from None
        except (TimedOut, TimeoutError):
            raise NoReply(f"{where}: no complete answer in time", Reason.TIMEOUT) from None
        except SSLError as error:
            if isinstance(error.args[0], ssl.SSLCertVerificationError):
                cause = f"certificate refused ({error.args[0].verify_message}); for a private CA, pass --ca-file"
                raise NoReply(f"{where}: {cause}", Reason.CERTIFICATE) from None
            raise NoReply(f"{where}: TLS failed ({error})", Reason.UNREACHABLE) from None
        except HTTPError:
            raise NoReply(f"{where}: the reply is broken off, or is not HTTP", Reason.NONSENSE) from None

    def _check_status(self, where: str, status: int) -> None:
        if 300 <= status < 400:
            raise NoReply(f"{where}: a redirect, as from a standby, which is not followed", Reason.STANDBY)
        if status in (401, 403):
            raise NoReply(f"{where}: HTTP {status}; {self._login.advice}", Reason.CREDENTIALS)
        if status != 200:
            raise NoReply(f"{where}: HTTP {status}", Reason.UNREACHABLE if status >= 500 else Reason.NONSENSE)


def _left(deadline: float) -> float:
    if (seconds := deadline - monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _body(where: str, response: urllib3.BaseHTTPResponse, deadline: float) -> bytearray:
    body = bytearray()
    # Unlike read, read1 returns as soon as anything has arrived, so a slow trickle meets the deadline too.
    while _left(deadline) and (chunk := response.read1(_CHUNK, decode_content=False)):
        body += chunk
        if len(body) + (response.length_remaining or 0) > LARGEST_REPLY_MIB * 2**20:
            raise NoReply(f"{where}: the reply is larger than {LARGEST_REPLY_MIB} MiB", Reason.TOO_LARGE)
    return body
