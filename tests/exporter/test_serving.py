"""The exporter's HTTP server, and how scrapes share a reading."""

import socket
import struct
from concurrent.futures import Future
from itertools import count
from queue import Queue
from threading import Event, Thread

import pytest
import urllib3
from prometheus_client.core import GaugeMetricFamily

from allocgauge import serving
from allocgauge.background import in_background
from allocgauge.errors import NoReply, Reason
from allocgauge.model.exporter import Scraped
from allocgauge.packs.yarn.sources.rest.exporter import collector
from allocgauge.serving import Exporter, PageHandler, PageServer

PATIENCE = 30  # seconds, which only a failing test waits out


class Readings:
    """A scrape function whose page has the number of the reading. Each reading first calls `during`."""

    def __init__(self):
        self.numbers, self.during = count(1), lambda: None

    def __call__(self, endpoints, deadline):
        number = next(self.numbers)
        self.during()
        return Scraped([GaugeMetricFamily("reading", "Its number.", number)])


class Server(PageServer):
    def __init__(self):
        self.readings, self.closed = Readings(), Queue()
        super().__init__(Exporter(self.readings, [], PATIENCE), "127.0.0.1", 0)

    def close_request(self, request):
        super().close_request(request)
        self.closed.put(request)

    def get(self, path="/metrics", **headers):
        url = f"http://127.0.0.1:{self.server_port}{path}"
        return urllib3.request("GET", url, headers=headers, retries=False, timeout=PATIENCE)

    def reading(self, path="/metrics"):
        return float(self.get(path).data.split()[-1])

    def connect(self, sending):
        client = socket.create_connection(self.server_address, PATIENCE)
        client.sendall(sending)
        return client


@pytest.fixture
def server(capsys):
    with Server() as server:
        Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()
    assert "Traceback" not in capsys.readouterr().err


def test_overlapping_scrapes_share_one_reading_and_a_later_one_reads_afresh(server, monkeypatch):
    waiting, answered = Queue(), Event()

    def watched(work):
        reading = in_background(work)
        reading.result = lambda: waiting.put(None) or Future.result(reading)
        return reading

    monkeypatch.setattr(serving, "in_background", watched)
    server.readings.during = lambda: answered.wait(PATIENCE)
    scrapes = [in_background(server.reading) for _ in range(3)]
    for _ in scrapes:
        waiting.get(timeout=PATIENCE)
    assert server.get("/healthz").status == 200
    answered.set()
    assert [scrape.result() for scrape in scrapes] == [1, 1, 1]
    assert server.reading() == 2


def test_an_unexpected_error_fails_only_its_own_scrape(server, caplog):
    server.readings.during = lambda: 1 / 0
    assert server.get().status == 500
    assert "ZeroDivisionError" in caplog.text
    server.readings.during = lambda: None
    assert server.reading() == 2


def test_only_the_page_takes_a_reading(server):
    statuses = {"/healthz": 200, "/healthz?a=b": 200, "/": 404, "/favicon.ico": 404, "/metrics2": 404}
    assert {path: server.get(path).status for path in statuses} == statuses
    assert server.reading("/metrics?name[]=other") == 1


def test_the_format_and_the_compression_are_negotiated(server):
    plain = server.get()
    assert plain.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert (plain.headers.get("Content-Encoding"), int(plain.headers["Content-Length"])) == (None, len(plain.data))
    asked = server.get(**{"Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"})
    assert asked.headers["Content-Type"].startswith("application/openmetrics-text")
    assert asked.headers["Content-Encoding"] == "gzip"
    assert asked.data.endswith(b"reading 2.0\n# EOF\n")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(PageHandler, "timeout", PageHandler.timeout / 200)


@pytest.mark.parametrize("sent", [b"", b"GET /metrics HTTP/1.1\r\nAccept:"], ids=["idle", "stalled"])
def test_a_silent_client_is_dropped(server, impatient, sent):
    with server.connect(sent) as client:
        assert client.recv(1) == b""
    assert next(server.readings.numbers) == 1


def test_a_client_that_does_not_take_the_page_is_dropped(server, impatient):
    server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    server.exporter = Exporter(lambda *_: Scraped([GaugeMetricFamily("large", "x" * 2**22)]), [], PATIENCE)
    with server.connect(b"GET /metrics HTTP/1.0\r\n\r\n") as client, client.makefile("rb") as reply:
        server.closed.get(timeout=PATIENCE)
        assert len(reply.read()) < 2**22


def test_a_client_that_hangs_up_leaves_no_trace(server, caplog):
    began, gone = Event(), Event()
    server.readings.during = lambda: began.set() or gone.wait(PATIENCE)
    with server.connect(b"GET /metrics HTTP/1.0\r\n\r\n") as client:
        assert began.wait(PATIENCE)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # closing then resets
    gone.set()
    server.closed.get(timeout=PATIENCE)
    assert (server.reading(), caplog.text) == (2, "")


def test_failures_and_warnings_are_logged_when_they_change(caplog):
    whole, down = Scraped([]), Scraped([], [NoReply("down", Reason.UNREACHABLE)])
    no_apps, hidden = Scraped([], warnings=["no apps"]), Scraped([], warnings=["hidden"])
    story = [
        (whole, []),
        (no_apps, ["no apps"]),
        (no_apps, []),
        (hidden, ["hidden"]),
        (down, ["down"]),
        (down, []),
        (hidden, ["The page has figures again.", "hidden"]),
        (whole, ["The page is complete again."]),
    ]
    exporter = Exporter(lambda *_: scraped, [], PATIENCE)
    for scraped, logged in story:
        caplog.clear()
        exporter.collect()
        assert (caplog.messages, bool(exporter.failure)) == (logged, scraped is down)


def test_once_logs_a_warning_and_succeeds(cli, manager, monkeypatch, caplog):
    scrape = collector.scrape
    monkeypatch.setattr(collector, "scrape", lambda *given: scrape(*given)._replace(warnings=["no apps"]))
    code, page, _ = cli("export", "--once", "--resourcemanager", manager.url)
    assert (code, caplog.messages) == (0, ["no apps"])
    assert "yarn_exporter_up 1.0" in page
