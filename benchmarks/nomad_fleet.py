"""A made-up Nomad fleet with churn, labelled as a default scrape labels it. A smaller fleet is part of a larger one."""

import uuid
from itertools import count, pairwise
from random import Random

from benchmarks.fleet import INTERVAL, SCRAPES, Series, constant

TASKS_PER_NODE = 20
FROZEN_SCRAPES = 2  # for which a dead task's gauges linger
BATCH_JOBS = 0.1
REDEPLOYED_JOBS = 0.2
MIB = 2**20
PEAK_OF_RESERVATION = {"rss": 1, "cache": 0.125, "usage": 1.125}


def generate(tasks, seed=0):
    nodes = [
        {"job": "nomad", "instance": f"node-{index}:4646", "host": f"node-{index}"}
        for index in range(max(2, tasks // TASKS_PER_NODE))
    ]
    for index, node in enumerate(nodes):
        yield from _node(Random(f"{seed} node {index}"), node, f"pool-{index % 4}")
    for index in count():
        random = Random(f"{seed} job {index}")
        names, allocations = ("app", "proxy", "logs")[: random.randint(1, 3)], random.choice((2, 3, 5, 10, 30))
        allocations = min(allocations, tasks // len(names))
        if not allocations:
            return
        tasks -= allocations * len(names)
        job = {"namespace": f"namespace-{index // 10 % 20}", "exported_job": f"job-{index}", "task_group": "main"}
        yield from _job(random, job, names, allocations, nodes)


def _job(random, job, names, allocations, nodes):
    batch, redeployed = random.random() < BATCH_JOBS, random.random() < REDEPLOYED_JOBS
    # raw_exec has only rss, and exec2 has no rss.
    gauges = random.choices((("rss", "cache", "usage"), ("rss",), ("cache", "usage")), (8, 1, 1))[0]
    sizes = {name: (random.choice((100, 500, 2000)), random.choice((64, 256, 2048)) * MIB) for name in names}
    oversubscribed = random.random() < 0.3
    summary = {"__name__": "nomad_nomad_job_summary_queued", "job": "nomad", "instance": "server-0:4646"}
    yield constant(summary | job, int(random.random() < 0.02))
    for _ in range(allocations):
        # A batch run lasts five minutes on average, and each has a job name of its own.
        ends = sorted(random.sample(range(1, SCRAPES), 12 if batch else int(redeployed)))
        for first, end in pairwise((0, *ends, SCRAPES)):
            alloc = job | nodes[int(random.random() * len(nodes))] | {"alloc_id": _uuid(random)}
            if batch:
                run, parent = f"{first}-{alloc['alloc_id'][:8]}", job["exported_job"]
                alloc |= {"exported_job": f"{parent}/dispatch-{run}", "parent_id": parent, "dispatch_id": run}
            for name, (mhz, memory) in sizes.items():
                fixed = {"cpu_allocated": mhz, "memory_allocated": memory, "cpu_throttled_time": 0}
                fixed |= {"memory_max_allocated": 2 * memory} if oversubscribed else {}
                peaks = {"cpu_total_ticks": 1.5 * mhz, "cpu_total_percent": mhz / 20}
                peaks |= {f"memory_{gauge}": memory * PEAK_OF_RESERVATION[gauge] for gauge in gauges}
                yield from _task(random, alloc | {"task": name}, fixed, peaks, first, end)


def _task(random, labels, fixed, peaks, first, end):
    def named(suffix):
        return {"__name__": f"nomad_client_allocs_{suffix}", **labels}

    load = random.choices((0.125, 0.25, 0.5, 0.75, 0.875), k=end - first)
    load += load[-1:] * FROZEN_SCRAPES
    for suffix, value in fixed.items():
        yield constant(named(suffix), value, first, end + FROZEN_SCRAPES)
    for suffix, peak in peaks.items():
        yield Series(named(suffix), [peak * share for share in load], first)
    if end < SCRAPES:
        yield constant(named("failed" if random.random() < 0.1 else "complete"), 1, end, end + FROZEN_SCRAPES)
    for event, chance in (("restart", 0.02), ("oom_killed", 0.005)):
        if random.random() < chance:
            at = random.randrange(first, end)
            yield constant(named(event), 1, at, at + FROZEN_SCRAPES)


def _node(random, target, pool):
    labels = target | {"datacenter": "dc1", "node_class": "none", "node_id": _uuid(random), "node_pool": pool}
    share = random.choice((0.25, 0.5, 0.75))
    gauges = {"allocations_running": 10}
    for resource, capacity in (("cpu", 64_000), ("memory", 131_072)):
        gauges |= {f"allocated_{resource}": capacity * share, f"unallocated_{resource}": capacity * (1 - share)}
    drained = random.randrange(1, SCRAPES) if random.random() < 0.05 else SCRAPES
    for eligibility, first, end in (("eligible", 0, drained), ("ineligible", drained, SCRAPES)):
        if first < end:
            state = labels | {"node_status": "ready", "node_scheduling_eligibility": eligibility}
            uptime = [INTERVAL * min(scrape, end - 1) for scrape in range(first, end + FROZEN_SCRAPES)]
            yield Series({"__name__": "nomad_client_uptime", **state}, uptime, first)
            for suffix, value in gauges.items():
                yield constant({"__name__": f"nomad_client_{suffix}", **state}, value, first, end + FROZEN_SCRAPES)


def _uuid(random):
    return str(uuid.UUID(int=random.getrandbits(128)))
