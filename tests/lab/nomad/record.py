"""Record scenes as fixtures: python -m tests.lab.nomad.record [SCENE...]"""

import re
import shutil
import sys
import tempfile
import time

from tests.lab.nomad.api_view import api_view
from tests.lab.nomad.scenes import SCENES, staged
from tests.support.processes import FIXTURES, wait_for

KEPT = re.compile(r"nomad.(client.(allocs|allocated|unallocated|uptime|host.memory)|nomad.(job_summary|blocked_evals))")
EVENT = re.compile(r"nomad\.client\.allocs\.\w+:")
ROUNDS = 3  # of gauges sent to DogStatsD


def _moment(lab):
    """The API's view and each agent's page, unless a new sample came while they were read."""
    view = api_view(lab.nomad)
    pages = [agent.page() for agent in lab.agents]
    return view == api_view(lab.nomad) and (view, pages, time.time())


def _lines(lines):
    return "".join(f"{line}\n" for line in lines)


def record(name):
    with tempfile.TemporaryDirectory() as scratch, staged(name, scratch) as lab:
        start = time.time()
        wait_for("datagrams", lambda: sum("uptime" in line for _, line in lab.nomad.datagrams.since(start)) >= ROUNDS)
        view, pages, end = wait_for("a still moment", lambda: _moment(lab))
        sent = sorted(
            (datagram for agent in lab.agents for datagram in agent.datagrams.since(0)),
            key=lambda datagram: datagram[0],
        )
    folder = FIXTURES / "nomad" / f"lab-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    view.save(folder)
    for file, page in zip(("metrics.prom", "node-b.prom"), pages, strict=False):
        (folder / file).write_text(_lines(filter(KEPT.match, page.splitlines())))
    kept = [(at, line) for at, line in sent if at <= end and (EVENT.match(line) or (at >= start and KEPT.match(line)))]
    (folder / "dogstatsd.txt").write_text(_lines(f"{at:.3f} {line}" for at, line in kept))
    print(f"recorded {folder.name}")


if __name__ == "__main__":
    for scene in sys.argv[1:] or SCENES:
        record(scene)
