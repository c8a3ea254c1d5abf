"""The command line's time and memory, by default and with thousands of entries in the config."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from benchmarks import report
from benchmarks.report import Verdict
from tests.support.processes import ROOT

ENTRIES = 5_000
ROUNDS = 11


def _overrides(alert, dim, prefix, critical):
    def config(count):
        overrides = [{dim: f"{prefix}{n}", "thresholds": {"critical": critical + n % 10}} for n in range(count)]
        return {"alerts": {alert: {"overrides": overrides}}}

    return config


def _autoscale(count):
    return {"autoscale": [{"job": f"job-{n}", "group": "main", "cpu": 70, "max": 10} for n in range(count)]}


LARGE_CONFIGS = {
    "Nomad overrides": _overrides("NomadCpuOverReservation", "job", "job-", 300),
    "YARN overrides": _overrides("YarnQueueStarved", "queue", "root.queue", 30),
    "autoscale entries": _autoscale,
}


def run(scale):
    entries = round(ENTRIES * scale)
    seconds, megabytes = _median(ROUNDS, "generate")
    verdicts = [Verdict("`generate`", seconds, 1, " s"), Verdict("`generate`, memory", megabytes, 150, " MB")]
    for command in ("query nomad.cpu.of_reservation", "query yarn.queue.dominant.of_guarantee", "--help"):
        verdicts.append(Verdict(f"`{command}`", _median(ROUNDS, *command.split())[0], 0.4, " s"))
    for command in ("generate", "query nomad.cpu.of_reservation"):
        seconds, _ = _median(ROUNDS, *command.split(), config={"scrape_interval": "15s"})
        verdicts.append(Verdict(f"`{command}`, with a config file", seconds, None, " s"))
    for title, config in LARGE_CONFIGS.items():
        few, many = (_median(3, "generate", config=config(count))[0] for count in (entries // 10, entries))
        verdicts.append(Verdict(f"`generate`, {entries:,} {title}", many, 5, " s"))
        verdicts.append(Verdict("the same, against a tenth as many", many / few, 10))
    yield report.verdicts(verdicts)


def _median(rounds, *arguments, config=None):
    return tuple(map(median, zip(*(_once(arguments, config) for _ in range(rounds)), strict=True)))


def _once(arguments, config):
    """CPU seconds and peak megabytes, in an empty folder."""
    with TemporaryDirectory() as folder:
        if config:
            Path(folder, "allocgauge.yaml").write_text(yaml.dump(config, Dumper=yaml.CSafeDumper))
        # An installed package has its bytecode.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(ROOT / "generator")}
        command = [sys.executable, "-m", "allocgauge", *arguments]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"allocgauge {' '.join(arguments)} failed"
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
