"""A real Prometheus on loopback, into which tests replay scrapes.

ALLOCGAUGE_TEST_SERVER names another binary to test against: a Prometheus, or a VictoriaMetrics.
"""

import math
import os
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote_plus

import urllib3
import yaml

from tests.support import remote_write
from tests.support.processes import FOR_GO, free_port, running, tool, wait_for

# A full hour, so that subquery steps fall on scrapes. Not midnight, when VictoriaMetrics looks in the old day's index.
FIRST_REPLAY = 1_600_045_200
REPLAY_SPACING = 2 * 86400  # further apart than any window that a query reads
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_quoted = lru_cache(maxsize=2000)(quote_plus)  # the same long rules are sent after every scrape


class Server:
    def __init__(self, url, victoria=False, pid=None):
        self.url = url
        self.pid = pid
        self.victoria = victoria
        self._http = urllib3.PoolManager(retries=False, timeout=300)
        self._next_start = FIRST_REPLAY

    def ready(self):
        try:
            return self._http.request("GET", f"{self.url}/-/ready").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def api(self, path, **fields):
        form = "&".join(f"{name}={_quoted(str(value))}" for name, value in fields.items())
        reply = self._http.request("POST", f"{self.url}/api/v1/{path}", body=form, headers=_FORM).json()
        assert reply["status"] == "success", f"{reply.get('error')}\n{fields}"
        return reply["data"]

    def query(self, expr, at=None):
        """[(labels, value)] at a Unix time, or now."""
        result = self.api("query", query=expr, **({} if at is None else {"time": at}))["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def query_range(self, expr, start, end, step):
        """[(labels, [(time, value)])]"""
        result = self.api("query_range", query=expr, start=start, end=end, step=step)["result"]
        return [(series["metric"], [(at, float(value)) for at, value in series["values"]]) for series in result]

    def get(self, path, fields=None):
        return self._http.request("GET", f"{self.url}/api/v1/{path}", fields=fields).json()["data"]

    def label_values(self, label, selector):
        return self.get(f"label/{label}/values", {"match[]": selector})

    def write(self, series):
        if not series:
            return
        headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
        reply = self._http.request(
            "POST", f"{self.url}/api/v1/write", body=remote_write.encode(series), headers=headers
        )
        assert reply.status == 204, reply.data
        if self.victoria:
            self._http.request("GET", f"{self.url}/internal/force_flush")

    def reserve(self, seconds):
        """The start of a stretch of time that no replay shares. It is a midnight."""
        start = -(-self._next_start // 86400) * 86400
        self._next_start += -(-seconds // 86400) * 86400 + 86400 + REPLAY_SPACING
        return start

    def replay(self, scrapes, interval=15, rules=(), end=None):
        """Store `scrapes`, `interval` seconds apart, in a stretch of time of their own (or ending at `end`).

        As in a live server, a series goes stale with the first scrape that lacks it, so `[]` is a failed scrape.
        `rules` are recording rules ({record, expr, labels}), evaluated in order after each scrape.
        """
        length = (len(scrapes) - 1) * interval
        start = self._next_start if end is None else end - length
        self._next_start += REPLAY_SPACING
        times = [start + index * interval for index in range(len(scrapes))]
        scraped, points = _Staleness(), defaultdict(list)
        for at, series in zip(times, scrapes, strict=True):
            for labels, point in scraped.advance(at, series).items():
                points[labels] += point
        self.write(points)
        recorded = [(rule, _Staleness()) for rule in rules]
        for at in times:
            for rule, staleness in recorded:
                named = {"__name__": rule["record"], **rule.get("labels", {})}
                self.write(staleness.advance(at, [(got | named, value) for got, value in self.query(rule["expr"], at)]))
        return Replay(self, start, start + length)


class _Staleness:
    def __init__(self):
        self._before = set()

    def advance(self, at, series):
        now = {tuple(sorted((k, v) for k, v in labels.items() if v)): value for labels, value in series}
        assert len(now) == len(series), "two series have the same labels"
        gone, self._before = self._before - set(now), set(now)
        return {labels: [(at, value)] for labels, value in (now | dict.fromkeys(gone, remote_write.STALE)).items()}


@dataclass
class Replay:
    """Queries over one replay. `at` is in seconds after its first scrape; the default is its last scrape."""

    server: Server
    start: float
    end: float

    def query(self, expr, at=None):
        result = self.server.query(expr, self.end if at is None else self.start + at)
        assert all(math.isfinite(value) for _, value in result), f"NaN or Inf from {expr}"
        return result

    def value(self, expr, at=None):
        """The one value, or None where the figure is withheld."""
        result = self.query(expr, at)
        assert len(result) <= 1, f"{len(result)} series from {expr}"
        return result[0][1] if result else None

    def by(self, expr, *labels, at=None):
        """{label value, or a tuple of them: value}"""
        result = self.query(expr, at)
        keys = [tuple(got.get(label, "") for label in labels) for got, _ in result]
        assert len(set(keys)) == len(keys), f"{labels} do not tell the series apart: {result}"
        return {key if len(labels) > 1 else key[0]: value for key, (_, value) in zip(keys, result, strict=True)}


@contextmanager
def serve(folder, config=None, binary=None):
    """Start a server with its data in `folder`. `config` is a prometheus.yml, for live scraping and rules."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    binary = binary or os.environ.get("ALLOCGAUGE_TEST_SERVER") or tool("prometheus")
    victoria = "victoria" in Path(binary).name
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config or {}))
    log = folder / "server.log"
    for _ in range(3):  # another program can take the port before the server does
        address = f"127.0.0.1:{free_port()}"
        with running([binary, *_flags(victoria, address, folder)], log, env=os.environ | FOR_GO) as process:
            server = Server(f"http://{address}", victoria, process.pid)
            if _starts(server, process):
                yield server
                return
    raise AssertionError(f"{binary} does not start:\n{log.read_text()}")


def _starts(server, process):
    wait_for(f"answer from {server.url}", lambda: process.poll() is not None or server.ready(), every=0.01)
    return process.poll() is None


def _flags(victoria, address, folder):
    if victoria:
        return [
            f"-httpListenAddr={address}",
            f"-storageDataPath={folder}/data",
            "-retentionPeriod=100y",
            "-search.disableCache",
            "-search.latencyOffset=0s",
            "-search.maxQueryLen=1000000",
        ]
    return [
        f"--web.listen-address={address}",
        f"--web.external-url=http://{address}",
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        "--web.enable-remote-write-receiver",
        "--web.enable-admin-api",
        # One head block for all time: nothing is compacted, and no replay is too old to store.
        "--storage.tsdb.min-block-duration=30y",
        "--storage.tsdb.max-block-duration=30y",
        "--storage.tsdb.retention.time=90y",
    ]
