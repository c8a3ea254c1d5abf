"""A Nomad cluster: nodes that come and go, services that are deployed, resized and killed, and batch runs."""

import uuid
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tests.support.simulation.steps import HOUR, MIB, MINUTE, Series, Steps, Target, total

FROZEN = 60  # for how long Nomad goes on publishing a series that it no longer sets
CPU, MEMORY = "nomad_client_allocs_cpu_total_ticks", "nomad_client_allocs_memory_rss"
TEAMS = {"ledger": {"match": {"job": ["api", "report"]}}, "research": {"match": {"pool": "gpu"}}}
# The namespace and the `team` label of each job.
_SERVICES = {
    "api": ("pay", "web"),
    "db": ("pay", ""),
    "shop": ("default", "web"),
    "cache": ("default", ""),
    "search": ("default", "find"),
    "train": ("lab", ""),
}
# Besides those: the kind of run, and the least and most seconds that one takes.
_BATCHES = {
    "report": ("pay", "", "periodic", 10 * MINUTE, 50 * MINUTE),
    "backup": ("default", "ops", "periodic", MINUTE, 6 * MINUTE),
    "thumbnail": ("default", "", "dispatch", 3, 90),
}


@dataclass(eq=False)
class Node:
    name: str
    id: str
    pool: str
    mhz: int
    mib: int
    start: int
    end: int
    states: list  # (since when, status, eligibility)

    @property
    def instance(self):
        return f"{self.name}:4646"


@dataclass(eq=False)
class Task:
    """One task of one allocation."""

    job: str  # of a batch run, its parent
    labels: dict
    node: Node
    start: int
    end: int
    counters: tuple  # those that count its end
    reserved_mhz: Steps
    reserved_mib: Steps
    used_mhz: Steps
    used_mib: Steps

    @property
    def team(self):
        if self.job in TEAMS["ledger"]["match"]["job"]:
            return "ledger"
        return "research" if self.node.pool == "gpu" else self.labels.get("team", "")

    def series(self):
        gauges = {CPU: self.used_mhz, MEMORY: self.used_mib * MIB}
        gauges["nomad_client_allocs_cpu_allocated"] = self.reserved_mhz
        gauges["nomad_client_allocs_memory_allocated"] = self.reserved_mib * MIB
        for name, value in gauges.items():
            yield Series(name, self.labels, self.start, self.end, value, FROZEN)
        for name, at in {"running": self.start, **dict.fromkeys(self.counters, self.end)}.items():
            yield Series(f"nomad_client_allocs_{name}", self.labels, at, at + FROZEN, np.ones_like)


class Cluster:
    def __init__(self, rng, length):
        self._rng, self._length = rng, length
        self.nodes = [self._node(number) for number in range(rng.randint(3, 5))]
        self.tasks = []
        for job, (namespace, team) in _SERVICES.items():
            self._service(job, _labels(job, namespace, team))
        for job, (namespace, team, *runs) in _BATCHES.items():
            self._batch(job, _labels(job, namespace, team), *runs)

    def targets(self):
        return [Target("nomad", node.instance, node.start, node.end, list(self._series(node))) for node in self.nodes]

    def _series(self, node):
        tasks = [task for task in self.tasks if task.node is node]
        for task in tasks:
            yield from task.series()
        mhz, mib = total(task.reserved_mhz for task in tasks), total(task.reserved_mib for task in tasks)
        gauges = {"allocated_cpu": mhz, "unallocated_cpu": lambda at: node.mhz - mhz(at)}
        gauges |= {"allocated_memory": mib, "unallocated_memory": lambda at: node.mib - mib(at)}
        gauges["uptime"] = lambda at: np.floor(at - node.start + 90)
        own = {"host": node.name, "node_id": node.id, "node_pool": node.pool, "datacenter": "dc1", "node_class": "none"}
        for (start, status, eligibility), (end, *_) in pairwise([*node.states, (node.end,)]):
            labels = own | {"node_status": status, "node_scheduling_eligibility": eligibility}
            for name, value in gauges.items():
                yield Series(f"nomad_client_{name}", labels, start, end, value, FROZEN)

    def _uuid(self):
        return str(uuid.UUID(int=self._rng.getrandbits(128), version=4))

    def _node(self, number):
        """The first node of each pool stays throughout. The others may join late, or be drained and leave."""
        rng, length = self._rng, self._length
        start = rng.randint(HOUR, length // 3) if number > 1 and rng.random() < 0.5 else 0
        end = rng.randint(2 * length // 3, length - HOUR) if number > 1 and rng.random() < 0.5 else length
        states = [(start, "initializing", "eligible"), (start + 5, "ready", "eligible")]
        if rng.random() < 0.6:
            at = rng.randint(start + HOUR, end - 2 * HOUR)
            states += [(at, "ready", "ineligible"), (at + rng.randint(3, 60) * MINUTE, "ready", "eligible")]
        if end < length:
            states.append((end - 10 * MINUTE, "ready", "ineligible"))
        size = rng.choice([48, 64, 96])
        pool = ("default", "gpu")[number % 2]
        return Node(f"node-{number}", self._uuid(), pool, size * 1000, size * 1024, start, end, states)

    def _service(self, job, labels):
        rng, length = self._rng, self._length
        start = rng.randint(HOUR, length // 3) if rng.random() < 0.2 else 10
        end = rng.randint(2 * length // 3, length - HOUR) if rng.random() < 0.2 else length
        pools = rng.choice([["default"], ["default"], ["gpu"], ["default", "gpu"]])
        names = ["app", "proxy"] if job == "shop" else ["app"]
        deployments = sorted(rng.sample(range(start + HOUR, end - HOUR, 20 * MINUTE), rng.randint(0, 2)))
        sizes, count = {name: self._size() for name in names}, rng.randint(1, 3)
        for since, until in pairwise([start, *deployments, end]):
            if rng.random() < 0.6:
                sizes = sizes | {"app": self._size()}
            # A deployment replaces one allocation after another, and each old one outlives its successor's start.
            for turn in range(0, count * 100, 100):
                at, stop = since + turn, min(until + turn + rng.randint(0, 45), length)
                while at < stop:
                    killed = stop - at > HOUR and rng.random() < 0.15
                    ends = rng.randint(at + 10 * MINUTE, stop - 10 * MINUTE) if killed else stop
                    at = self._allocate(job, labels, sizes, pools, at, ends, killed) + rng.randint(5, 40)

    def _batch(self, job, labels, kind, shortest, longest):
        rng, sizes = self._rng, {"app": self._size()}
        pools, every = [rng.choice(["default", "gpu"])], rng.choice([1, 2, 3]) * HOUR
        times = range(every, self._length, every) if kind == "periodic" else rng.sample(range(10, self._length), 15)
        for at in times:
            run = str(1_600_000_000 + at) + (f"-{self._uuid()[:8]}" if kind == "dispatch" else "")
            own = labels | {"exported_job": f"{job}/{kind}-{run}", "parent_id": job, f"{kind}_id": run}
            self._allocate(job, own, sizes, pools, at, at + rng.randint(shortest, longest), killed=rng.random() < 0.05)

    def _size(self):
        """The MHz and MiB reserved, and the share of them that is usually used."""
        rng = self._rng
        return rng.randrange(200, 2001, 100), rng.randrange(256, 2049, 128), rng.choice([0.1, 0.3, 0.6, 0.9, 1.4])

    def _allocate(self, job, labels, sizes, pools, start, end, killed):
        """Places one allocation, and gives its end, which is sooner if its node is drained."""
        drained = {node: node.end - (8 * MINUTE if node.end < self._length else 0) for node in self.nodes}
        node = self._rng.choice([n for n in self.nodes if n.pool in pools and n.start + 5 < start < drained[n]])
        end, labels = min(end, drained[node]), labels | {"alloc_id": self._uuid(), "host": node.name}
        for name, (mhz, mib, share) in sizes.items():
            counters = ("oom_killed", "failed") if killed and name == "app" else ("complete",)
            reserved = (Steps.constant(amount, start, end) for amount in (mhz, mib))
            used = self._use(mhz * share, 2, start, end), self._use(mib * share, 0.8, start, end)
            self.tasks.append(Task(job, labels | {"task": name}, node, start, end, counters, *reserved, *used))
        return end

    def _use(self, usual, spike, start, end):
        """Levels that last for tens of minutes, with a spike of under a minute every six hours or so."""
        rng = self._rng
        levels = Steps.drawn(lambda: round(usual * rng.uniform(0.7, 1.3)), lambda: rng.randint(900, 5400), start, end)
        for at in rng.sample(range(start, end), int((end - start) / (6 * HOUR) + rng.random())):
            levels += Steps.constant(round(usual * spike * rng.uniform(0.5, 1)), at, min(at + rng.randint(5, 55), end))
        return levels


def _labels(job, namespace, team):
    return {"exported_job": job, "namespace": namespace, "task_group": "main"} | ({"team": team} if team else {})
