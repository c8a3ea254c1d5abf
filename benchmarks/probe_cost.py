"""What `init` and `doctor` cost Prometheus on a large fleet, against the first release's `doctor`."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import fleet, nomad_fleet, report
from benchmarks.meter import cpu_seconds
from benchmarks.report import Verdict
from tests.support.processes import ROOT
from tests.support.prometheus import serve

RELEASE = "9e95694"
TASKS, ROUNDS = 20_000, 3


def run(scale):
    with TemporaryDirectory() as folder, serve(Path(folder, "server")) as server:
        fleet.load(server, nomad_fleet.generate(round(TASKS * scale)))
        source = subprocess.check_output(["git", "archive", RELEASE, "generator"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=source, check=True)

        def cost(tree, *arguments):
            options = ["--prometheus", server.url, "--at", str(fleet.NOW)]
            environment, before = os.environ | {"PYTHONPATH": f"{tree}/generator"}, cpu_seconds(server.pid)
            command = [sys.executable, "-m", "allocgauge", *arguments, *options]
            subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
            return cpu_seconds(server.pid) - before

        rounds = [
            (
                cost(folder, "doctor"),
                cost(ROOT, "init", "--force", "-c", "found.yaml"),
                cost(ROOT, "doctor", "-c", "found.yaml"),
            )
            for _ in range(ROUNDS)
        ]
    released, init, doctor = map(median, zip(*rounds, strict=True))
    yield report.verdicts(
        [
            Verdict("the first release's `doctor`", released, None, " s"),
            Verdict("`init`", init, None, " s"),
            Verdict("`doctor`", doctor, None, " s"),
            Verdict("both, against that", (init + doctor) / released, 1),
        ]
    )
