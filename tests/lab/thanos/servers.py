"""A real Thanos on loopback, which ALLOCGAUGE_TEST_THANOS names, over a bucket that is a folder."""

import json
import os
import shutil
from collections import defaultdict
from contextlib import contextmanager

from tests.support.history import DAY
from tests.support.processes import free_port, running, tool, wait_for
from tests.support.prometheus import Server, serve

RAW, FIVE_MINUTES, HOURLY = 0, 300_000, 3_600_000  # the resolutions of blocks
ORIGIN = 1_600_128_000  # a midnight


class Bucket:
    """Takes the place of a Prometheus for whatever writes a history. `upload` then makes blocks of it."""

    url = None

    def __init__(self, folder, replica_label="replica"):
        self.folder, self.replica_label, self._series = folder, replica_label, {}

    def reserve(self, seconds):
        return ORIGIN

    def write(self, series):
        self._series |= series

    def upload(self, start, end):
        """A block for each replica. As with a sidecar, the replica's label is the block's, and not the series'."""
        replicas = defaultdict(dict)
        for labels, points in self._series.items():
            if len(inside := points[(points[:, 0] >= ORIGIN + start) & (points[:, 0] < ORIGIN + end)]):
                own = tuple(pair for pair in labels if pair[0] != self.replica_label)
                replicas[dict(labels)[self.replica_label]][own] = inside
        for replica, series in replicas.items():
            folder = self.folder / f"prometheus-{replica}-{start}"
            with serve(folder, binary=tool("prometheus")) as server:
                server.write(series)
                [block] = (folder / "data/snapshots" / server.api("admin/tsdb/snapshot")["name"]).iterdir()
            meta = json.loads((block / "meta.json").read_text())
            meta["thanos"] = {"labels": {self.replica_label: replica}, "downsample": {"resolution": RAW}}
            # Only a block that spans ten days is downsampled to hours.
            meta |= {"minTime": 1000 * (ORIGIN + (start or -10 * DAY)), "maxTime": 1000 * (ORIGIN + end)}
            (block / "meta.json").write_text(json.dumps(meta))
            shutil.move(block, self.folder / "bucket" / block.name)

    def blocks(self):
        """{folder: (resolution, end)}"""
        metas = {path.parent: json.loads(path.read_text()) for path in self.folder.glob("bucket/*/meta.json")}
        return {
            block: (meta["thanos"]["downsample"]["resolution"], meta["maxTime"] // 1000 - ORIGIN)
            for block, meta in metas.items()
        }

    def downsample(self):
        with _thanos(self.folder, "tools bucket downsample", "--wait-interval=1s", *_storage(self.folder)):
            log = self.folder / "tools.log"
            wait_for("second pass of downsampling", lambda: log.read_text().count("start first pass") > 1)

    @contextmanager
    def queried(self, folder, kept=lambda resolution, end: True):
        """Thanos Query over a store of the blocks that retention has `kept`."""
        for block, about in self.blocks().items():
            if kept(*about):
                shutil.copytree(block, folder / "bucket" / block.name)
        store = f"127.0.0.1:{free_port()}"
        flags = f"--endpoint={store}", f"--query.replica-label={self.replica_label}", "--query.auto-downsampling"
        with (
            _thanos(folder, "store", f"--grpc-address={store}", *_storage(folder)),
            _thanos(folder, "query", f"--grpc-address=127.0.0.1:{free_port()}", *flags) as query,
        ):
            wait_for("store behind Thanos Query", lambda: query.get("label/__name__/values"))
            yield query


@contextmanager
def frontend(folder, query):
    """By default it moves a query's times to multiples of its step, and splits it at each midnight."""
    with _thanos(folder, "query-frontend", f"--query-frontend.downstream-url={query.url}") as server:
        yield server


def _storage(folder):
    config = {"type": "FILESYSTEM", "config": {"directory": str(folder / "bucket")}}
    return f"--objstore.config={json.dumps(config)}", f"--data-dir={folder}/cache"


@contextmanager
def _thanos(folder, command, *flags):
    binary = os.environ.get("ALLOCGAUGE_TEST_THANOS")
    assert binary, "name Thanos's binary: make lab-thanos BIN=..."
    address, log = f"127.0.0.1:{free_port()}", folder / f"{command.split()[0]}.log"
    with running([binary, *command.split(), f"--http-address={address}", *flags], log, grace=2) as process:
        server = Server(f"http://{address}")
        wait_for(f"answer from thanos {command}", lambda: process.poll() is not None or server.ready())
        assert process.poll() is None, log.read_text()
        yield server
