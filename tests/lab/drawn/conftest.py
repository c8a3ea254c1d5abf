"""Boards as a person reads them, after Grafana's own transformations, overrides, units and value mappings."""

import json
import subprocess
from contextlib import ExitStack

import pytest

from allocgauge.documents import Kind
from tests.support.grafana import plain_title
from tests.support.packs import configured, documents, recording_rules
from tests.support.processes import ROOT
from tests.support.prometheus import serve


class Seen:
    def __init__(self, reply):
        assert "error" not in reply, reply["error"]
        self.variables, self.panels = reply["variables"], reply["panels"]

    def panel(self, kind, title):
        [found] = (panel for panel in self.panels if (panel["type"], plain_title(panel)) == (kind, title))
        return found

    def stat(self, title):
        [only] = self.panel("stat", title)["stats"]
        return only

    def rows(self, title, *keys):
        """{the text of a row's key columns: its cells}, in the order shown. A column that is not there is ""."""
        rows = self.panel("table", title).get("rows", [])
        names = [tuple(row.get(key, {"text": ""})["text"] for key in keys) for row in rows]
        assert len(set(names)) == len(rows), f"{title} repeats a row"
        return {name if len(keys) > 1 else name[0]: row for name, row in zip(names, rows, strict=True)}

    def column(self, title, name, *keys, of="value"):
        """The cells that hold a figure."""
        rows = self.rows(title, *keys).items()
        return {key: row[name][of] for key, row in rows if name in row and row[name]["text"] != "-"}

    def lines(self, title):
        lines = self.panel("timeseries", title).get("lines", [])
        named = {" ".join(line["name"].split()): line for line in lines}
        assert len(named) == len(lines), f"two lines of {title} have one name"
        return named


@pytest.fixture(scope="session")
def reader():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", ROOT / "preview/build/read.cjs"], text=True, **pipes) as process:

        def read(request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return Seen(json.loads(process.stdout.readline()))

        yield read


@pytest.fixture
def replayed(reader, tmp_path_factory):
    """Replays scrapes of one pack, and gives a function that opens one of its boards on them.

    A server lists the label values of all that it holds, so each replay has its own.
    """
    with ExitStack() as stack:

        def replay(pack, scrapes, interval=30, **settings):
            off = {"yarn" if pack == "nomad" else "nomad": {"enabled": False}, "backends": {"datadog": False}}
            config = configured(scrape_interval=f"{interval}s", **off | settings)
            server = stack.enter_context(serve(tmp_path_factory.mktemp("prometheus")))
            played = server.replay(scrapes, interval, recording_rules(pack, config) if config.recording_rules else ())
            boards = documents(Kind.GRAFANA_DASHBOARD, config)

            def open_board(key, changed=lambda board: board, **chosen):
                board = changed(boards[f"allocgauge-{pack}-{key}"].body)
                shown = {"url": server.url, "start": played.start - interval, "end": played.end}
                return reader({"board": board, "chosen": {name: [value] for name, value in chosen.items()}, **shown})

            return open_board

        yield replay
