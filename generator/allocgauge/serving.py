"""A pack's exporter as a page of metrics, printed once or served."""

import gc
import gzip
import logging
import socket
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from time import monotonic

from prometheus_client import Metric
from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.registry import Collector

from allocgauge.background import in_background
from allocgauge.errors import UsageError
from allocgauge.model.exporter import Endpoint, Scrape

log = logging.getLogger(__name__)


class Exporter(Collector):
    """A scrape shares the reading that is under way, or else starts one. So no figure is stale, and no scrape spends
    its time in waiting for its turn."""

    def __init__(self, scrape: Scrape, endpoints: Sequence[Endpoint], seconds: float) -> None:
        self._scrape, self._endpoints, self._seconds = scrape, endpoints, seconds
        self._starting = Lock()
        self._reading: Future[Sequence[Metric]] | None = None
        self.failure = self._warning = ""

    def collect(self) -> Sequence[Metric]:
        with self._starting:
            if self._reading is None or self._reading.done():
                self._reading = in_background(self._read)
            reading = self._reading
        return reading.result()

    def _read(self) -> Sequence[Metric]:
        scraped = self._scrape(self._endpoints, monotonic() + self._seconds)
        failure, warning = "\n".join(map(str, scraped.failures)), "\n".join(scraped.warnings)
        if failure != self.failure:
            log.warning("%s", failure or "The page has figures again.")
        if warning != self._warning and (warning or not failure):
            log.warning("%s", warning or "The page is complete again.")
        self.failure, self._warning = failure, warning
        return scraped.families


class PageHandler(BaseHTTPRequestHandler):
    server: "PageServer"
    timeout = 10  # the seconds for which a client may be silent, and in which it must take the page

    def handle(self) -> None:
        with suppress(ConnectionError):  # a scraper hangs up when its own time is over
            super().handle()

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._send_page()
            case "/healthz":
                self._send(HTTPStatus.OK, b"ok\n")
            case _:
                self._send(HTTPStatus.NOT_FOUND, b"The page is at /metrics.\n")

    def _send_page(self) -> None:
        encode, content_type = choose_encoder(self.headers.get("Accept", ""))
        try:
            page = encode(self.server.exporter)
        except Exception:
            log.exception("The page could not be made.")
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, b"The exporter's log has the error.\n")
            return
        if gzip_accepted(self.headers.get("Accept-Encoding", "")):
            self._send(HTTPStatus.OK, gzip.compress(page, compresslevel=1), content_type, gzipped=True)
        else:
            self._send(HTTPStatus.OK, page, content_type)

    def _send(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain", gzipped: bool = False) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))  # so that a page that is cut short is seen to be
        if gzipped:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Requests are not logged."""


class PageServer(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def __init__(self, exporter: Exporter, host: str, port: int) -> None:
        self.exporter = exporter
        self.address_family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        super().__init__((host, port), PageHandler)


def serve(exporter: Exporter, address: str) -> None:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise UsageError(f"--listen {address!r}: expected HOST:PORT, such as 127.0.0.1:9488 or 0.0.0.0:9488")
    try:
        server = PageServer(exporter, host.strip("[]"), int(port))
    except OSError as error:
        raise UsageError(f"--listen {address}: {error.strerror}") from None
    log.warning("Serving http://%s:%d/metrics", host, server.server_port)
    gc.set_threshold(10_000)  # at its usual pace, the collector takes a fifth of a large page's time
    with server:
        server.serve_forever()
