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
ROUNDS = 7
COMMANDS = (
    "--help",
    "signals",
    "init",
    "query yarn.queue.dominant.of_guarantee",
    "generate",
    "generate --check -o repo",
)
LINT = "lint repo/dashboards repo/monitors repo/queries"
TEAMS = 200
# What each team owns five of. A namespace's monitor names every owned job, so the last grows as the square on Datadog.
OWNED = {
    "namespaces and queues": {"namespace": "space-{}", "queue": "root.queue{}"},
    "jobs": {"job": "job-{}"},
    "jobs by prefix": {"job": "job-{}-*"},
    "jobs by suffix": {"job": "*-job-{}"},
    "jobs and namespaces": {"job": "job-{}", "namespace": "space-{}"},
}


def _overrides(alert, dim, prefix, critical):
    def config(count):
        overrides = [{dim: f"{prefix}{n}", "thresholds": {"critical": critical + n % 10}} for n in range(count)]
        return {"alerts": {alert: {"overrides": overrides}}}

    return config


def _autoscale(count):
    return {"autoscale": [{"job": f"job-{n}", "group": "main", "cpu": 70, "max": 10} for n in range(count)]}


def _teams(count, owned):
    def match(team):
        return {dim: [name.format(f"{team}x{n}") for n in range(5)] for dim, name in owned.items()}

    return {"teams": {f"team-{n}": {"match": match(n), "notify": f"@team-{n}"} for n in range(count)}}


LARGE_CONFIGS = {
    "Nomad overrides": _overrides("NomadCpuOverReservation", "job", "job-", 300),
    "YARN overrides": _overrides("YarnQueueStarved", "queue", "root.queue", 30),
    "autoscale entries": _autoscale,
}


def run(scale):
    entries = round(ENTRIES * scale)
    few = entries // 10
    verdicts = [Verdict(f"`{line}`", _median(ROUNDS, *line.split())[0], 1.5, " s") for line in COMMANDS]
    verdicts.append(Verdict(f"`{LINT}`", _median(3, *LINT.split())[0], None, " s"))
    for title, config in LARGE_CONFIGS.items():
        seconds, megabytes = _median(3, "generate", config=config(few))
        seconds_for_all, _ = _median(3, "generate", config=config(entries))
        verdicts += [
            Verdict(f"`generate`, {few:,} {title}", seconds, 5, " s"),
            Verdict("the same, memory", megabytes, 200, " MB"),
            Verdict(f"{entries:,} of them, against {few:,}", seconds_for_all / seconds, 10),
        ]
    teams = max(10, round(TEAMS * scale))
    for title, owned in OWNED.items():
        seconds, seconds_for_all = (_median(3, "generate", config=_teams(n, owned))[0] for n in (teams // 10, teams))
        verdicts += [
            Verdict(f"`generate`, {teams} teams that own {title}", seconds_for_all, None, " s"),
            Verdict(f"the same, against {teams // 10}", seconds_for_all / seconds, 10),
        ]
    yield report.verdicts(verdicts)


def _median(rounds, *arguments, config=None):
    return tuple(map(median, zip(*(_once(arguments, config) for _ in range(rounds)), strict=True)))


def _once(arguments, config):
    """CPU seconds and peak megabytes, in a folder that holds only a link to the committed pack."""
    with TemporaryDirectory() as folder:
        Path(folder, "repo").symlink_to(ROOT)
        if config:
            Path(folder, "allocgauge.yaml").write_text(yaml.dump(config, Dumper=yaml.CSafeDumper))
        # An installed package has its bytecode.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(ROOT / "generator")}
        command = [sys.executable, "-m", "allocgauge", *arguments]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"allocgauge {' '.join(arguments)} failed"
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
