"""Made-up Nomad tasks over days, and their way into Prometheus or the model of Datadog."""

from dataclasses import dataclass, field

import numpy as np

from tests.support.datadog import Account
from tests.support.nomad_api import MIB

MINUTE, HOUR, DAY = 60, 3600, 86400
FROZEN = 60  # for how long Prometheus goes on getting a dead task's gauges
_LABELS = {"job": "exported_job", "host": "instance"}


@dataclass
class Run:
    """One allocation. Times are seconds into the history; a use is a number, or a function of such times."""

    job: str
    start: int = 0
    end: int | None = None  # with one, it completes then
    cpu: object = 100
    memory: object = 100
    reserves: tuple = (1000, 1000)
    every: int = 60
    early: int = 0  # by how many seconds each scrape comes before a multiple of `every`
    gaps: tuple = ()  # (from, to) in which it is not scraped
    tags: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)  # other gauges by their dotted suffix; None takes one away
    events: dict = field(default_factory=dict)  # by counter, its times

    def times(self, length):
        times = np.arange(self.every, length + 1, self.every) - self.early
        kept = (times > self.start) & (times <= (self.end or length))
        for start, end in self.gaps:
            kept &= (times <= start) | (times > end)
        return times[kept]

    def gauges(self, times):
        gauges = {
            "cpu.total_ticks": (self.cpu, 1),
            "cpu.allocated": (self.reserves[0], 1),
            "memory.rss": (self.memory, MIB),
            "memory.allocated": (self.reserves[1], MIB),
            **{name: (value, MIB if name.startswith("memory") else 1) for name, value in self.more.items()},
        }
        return {
            f"nomad.client.allocs.{name}": np.broadcast_to(value(times) if callable(value) else value, times.shape)
            * unit
            for name, (value, unit) in gauges.items()
            if value is not None
        }

    def all_tags(self):
        own = {"namespace": "default", "job": self.job, "task_group": "main", "task": "app", "host": "node-a"}
        return own | {"alloc_id": f"{self.job}-{self.start}"} | self.tags


@dataclass
class Node(Run):
    """It has 10,000 MHz and 10,240 MiB, and `reserves` is what is reserved on it."""

    def gauges(self, times):
        cpu, memory = (amount(times) if callable(amount) else amount for amount in self.reserves)
        values = {"allocated.cpu": cpu, "unallocated.cpu": 10_000 - cpu}
        values |= {"allocated.memory": memory, "unallocated.memory": 10_240 - memory}
        return {f"nomad.client.{name}": np.broadcast_to(value, times.shape) for name, value in values.items()}

    def all_tags(self):
        return {"host": self.job} | self.tags


def into_prometheus(server, runs, length):
    """Gives the options that point a command at the whole history."""
    origin = server.reserve(length)
    for run in runs:
        times = run.times(length)
        dead = times[-1] + np.arange(run.every, FROZEN + 1, run.every) if run.end else times[:0]
        gauges = {
            name: (np.append(times, dead), np.append(values, [values[-1]] * len(dead)))
            for name, values in run.gauges(times).items()
        }
        counters = {"complete": dead} | {name: np.array(moments) for name, moments in run.events.items()}
        counted = {f"nomad.client.allocs.{name}": (at, np.ones(len(at))) for name, at in counters.items() if len(at)}
        labels = {_LABELS.get(key, key): value for key, value in run.all_tags().items()} | {"job": "nomad"}
        server.write(
            {
                tuple(sorted((labels | {"__name__": name.replace(".", "_")}).items())): np.column_stack(
                    [origin + np.append(at, at[-1] + run.every), np.append(values, np.nan)]
                )
                for name, (at, values) in (gauges | counted).items()
            }
        )
    return "--prometheus", server.url, "--at", origin + length, "--since", f"{length}s"


def into_datadog(runs, length, origin=1_600_041_600):
    account = Account()
    for run in runs:
        times, tags = run.times(length), [f"{key}:{value}" for key, value in run.all_tags().items()]
        # Datadog stamps a point with the start of its interval.
        starts = (origin + times - run.every).tolist()
        for name, values in run.gauges(times).items():
            account.store(name, tags, run.every, zip(starts, map(float, values), strict=True))
        for counter, moments in run.events.items():
            for at in moments:
                account.submit(f"nomad.client.allocs.{counter}", tags, origin + at, 1, count=True)
    account.end = origin + length
    return account


def daily(usual, peak, at, lasting):
    return lambda times: np.where((times - at - 1) % DAY < lasting, peak, usual)
