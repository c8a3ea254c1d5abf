"""What a new user does in an empty folder, and whether the panels then have data."""

import json
from pathlib import Path

from tests.support.doctor import signals_in
from tests.support.grafana import interpolate, panel_queries, plain_title
from tests.support.packs import pack_named
from tests.support.processes import wait_for


def doctor_until(cli, prometheus, what, check):
    """Polls, since scrapes trail the cluster."""
    last = []

    def holds():
        last[:] = [cli("doctor", "--prometheus", prometheus.url)]
        return check(last[0])

    try:
        wait_for(what, holds, timeout=240, every=2)
    except AssertionError as error:
        error.add_note(last[0].out + last[0].err)
        raise
    return last[0]


def first_run(cli, prometheus, pack_name, quiet):
    """Every signal but the `quiet` ones must come to have data, and so must each panel that leads with one."""
    pack = pack_named(pack_name)
    assert list(Path().iterdir()) == []
    assert cli("init", "--prometheus", prometheus.url).code == 0
    assert cli("generate").code == 0
    expected = {signal.id for signal in pack.signals} - set(quiet)
    doctor_until(cli, prometheus, "healthy verdict", lambda seen: seen.code == 0 and signals_in("ok", seen) >= expected)

    for board in pack.boards:
        # A list of faults, or of waste, is rightly empty.
        leads = {panel.title: panel.figures[0] for panel in board.panels if panel.figures}
        dashboard = json.loads(Path(f"dashboards/grafana/{pack.name}-{board.key}.json").read_text())
        queries = {}
        for panel, target in panel_queries(dashboard):
            queries.setdefault(plain_title(panel), interpolate(target["expr"]))
        for title, query in queries.items():
            if leads[title].signal.id in expected and not leads[title].counts_faults and leads[title].at == "latest":
                wait_for(f"data in {board.key}: {title}", lambda query=query: prometheus.query(query), every=2)
