"""A pack's exporter as a page of metrics, printed once or served."""

import logging
from collections.abc import Iterator, Sequence
from threading import Lock
from time import monotonic

from prometheus_client import Metric, start_http_server
from prometheus_client.registry import Collector

from allocgauge.errors import NoReply, UsageError
from allocgauge.model.exporter import Endpoint, Scrape

log = logging.getLogger(__name__)


class Exporter(Collector):
    """Reads the servers afresh for each scrape, so that no figure is stale."""

    def __init__(self, scrape: Scrape, endpoints: Sequence[Endpoint], seconds: float) -> None:
        self._scrape, self._endpoints, self._seconds = scrape, endpoints, seconds
        self._one_at_a_time = Lock()  # the replies are large, for the server and for us
        self.failure = ""

    def collect(self) -> Iterator[Metric]:
        deadline = monotonic() + self._seconds
        with self._one_at_a_time:
            families, failures, _ = self._scrape(self._endpoints, deadline)
            self._report_changes(failures)
        yield from families

    def _report_changes(self, failures: Sequence[NoReply]) -> None:
        if (failure := "\n".join(map(str, failures))) != self.failure:
            log.warning("%s", failure or "The page has figures again.")
        self.failure = failure


def serve(exporter: Exporter, address: str) -> None:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise UsageError(f"--listen {address!r}: expected HOST:PORT, such as 127.0.0.1:9488 or 0.0.0.0:9488")
    try:
        server, thread = start_http_server(int(port), host.strip("[]"), exporter)
    except OSError as error:
        raise UsageError(f"--listen {address}: {error.strerror}") from None
    log.warning("Serving http://%s:%d/metrics", host, server.server_port)
    thread.join()
