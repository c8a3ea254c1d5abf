"""What `init` and `doctor` cost Prometheus on a large fleet."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import fleet, nomad_fleet, report
from benchmarks.meter import cpu_seconds
from benchmarks.report import Verdict
from tests.support.prometheus import serve

TASKS, ROUNDS = 20_000, 3


def run(scale):
    with TemporaryDirectory() as folder, serve(Path(folder, "server")) as server:
        fleet.load(server, nomad_fleet.generate(round(TASKS * scale)))

        def cost(*arguments):
            options = ["--prometheus", server.url, "--at", str(fleet.NOW)]
            before = cpu_seconds(server.pid)
            command = [sys.executable, "-m", "allocgauge", *arguments, *options]
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
            return cpu_seconds(server.pid) - before

        rounds = [(cost("init", "--force"), cost("doctor")) for _ in range(ROUNDS)]
    init, doctor = map(median, zip(*rounds, strict=True))
    yield report.verdicts([Verdict("`init`", init, None, " s"), Verdict("`doctor`", doctor, None, " s")])
