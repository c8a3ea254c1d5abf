"""Record incidents and their near misses as they unfold: python -m tests.lab.nomad.timelines NAME

Both timelines have jobs of the same names, so that each alert has one job that must page and one that must not.
"""

import re
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.lab.nomad.agent import NODE_MB, NODE_MHZ, agent
from tests.lab.nomad.jobs import IDLE, SECOND, WORK, hold, job, task
from tests.support.datadog.account import FLUSH_INTERVAL
from tests.support.nomad_timelines import PAGE_SECONDS, Timeline

NAMESPACE = "shop"
KEPT = re.compile(
    r"nomad.(client.allocs.(cpu.(total_ticks|allocated)|memory.(rss|usage|allocated|max_allocated)|"
    r"complete|failed|restart|oom_killed)|client.((un)?allocated.(cpu|memory)|uptime|allocations.running)|"
    r"nomad.job_summary.queued)[{: ]"
)
CRASH = "sleep 2; exit 1"
SMALL = {"cpu": 20, "memory": 16, "driver": "raw_exec"}  # exec cannot start a task in so little memory


def service(name, script, restart=None, count=1, **resources):
    """With Nomad's default policies, unless `restart` changes some of the restart policy."""
    spec = job(name, task("app", script, **SMALL | resources), namespace=NAMESPACE, count=count)
    [group] = spec["TaskGroups"]
    del group["ReschedulePolicy"]
    # A deployment would stop rescheduling at its deadline.
    group |= {"RestartPolicy": restart, "Update": {"MaxParallel": 0}}
    return spec


def fails_at_first(name, times, folder, **policy):
    starts = folder / f"{name}.starts"
    script = f"echo >>{starts}; [ $(wc -l <{starts}) -gt {times} ] && {IDLE}; {CRASH}"
    return service(name, script, **policy)


def filled(jobs, share):
    """The jobs, and an idle one that reserves the node up to this share. Small ones come and go, and do not count."""
    tasks = [spec["TaskGroups"][0]["Tasks"][0]["Resources"] for spec in jobs]
    cpu = sum(resources["CPU"] for resources in tasks if SMALL["cpu"] < resources["CPU"] < NODE_MHZ)
    memory = sum(resources["MemoryMB"] for resources in tasks if resources["MemoryMB"] > 64)
    return [*jobs, service("filler", IDLE, cpu=int(NODE_MHZ * share) - cpu, memory=int(NODE_MB * share) - memory)]


def incidents(nomad, folder):
    for_ever = {"Attempts": 10_000, "Interval": 7 * 86400 * SECOND, "Delay": 15 * SECOND}
    out_of_memory = task("app", "sleep 60; exec dd if=/dev/zero of=/dev/null bs=200M", cpu=SMALL["cpu"])
    jobs = [
        service("hot", WORK, cpu=100, memory=64, driver="exec"),
        service("full", hold(250), memory=260),
        service("oversub", hold(250), memory=128, memory_max=260),
        job("killed", out_of_memory, namespace=NAMESPACE),
        service("looping", CRASH),
        service("failing", CRASH, restart={"Attempts": 0}),
        fails_at_first("mended", 9, folder),
        service("often", CRASH, restart=for_ever),
        service("seldom", "sleep 65; exit 1", restart=for_ever),
        service("waiting", IDLE, cpu=NODE_MHZ + 1000),
    ]
    for spec in filled(jobs, 0.97):
        nomad.submit(spec)
    return 38, {}


def near_misses(nomad, folder):
    jobs = [
        service("hot", f"({WORK}) & sleep 600; kill $!; {IDLE}", cpu=100, memory=64, driver="exec"),
        service("full", hold(220), memory=260),
        service("oversub", hold(150), memory=128, memory_max=260),
        job("killed", task("app", "sleep 60; exit 137", cpu=SMALL["cpu"]), namespace=NAMESPACE),
        service("looping", IDLE, count=3),
        fails_at_first("failing", 1, folder, restart={"Attempts": 0}),
        service("waiting", IDLE, cpu=NODE_MHZ + 1000),
    ]
    for spec in filled(jobs, 0.88):
        nomad.submit(spec)

    def restart(index):
        allocation = nomad.get(f"job/looping/allocations?namespace={NAMESPACE}")[index]
        nomad.post(f"client/allocation/{allocation['ID']}/restart?namespace={NAMESPACE}", {})

    rolling_restart = {60 + 30 * index: lambda index=index: restart(index) for index in range(3)}
    return 20, rolling_restart | {600: lambda: nomad.submit(service("waiting", IDLE))}


# Each submits its jobs, and returns its length in minutes and what to do at which second.
TIMELINES = {"incidents": incidents, "near-misses": near_misses}


def record(name, folder):
    timeline = Timeline([], "", [], [])
    sent, read_until = {}, 0
    with agent(folder / "node-a") as nomad:
        minutes, actions = TIMELINES[name](nomad, folder)
        start = time.time()
        for second in range(0, minutes * 60 + 1, PAGE_SECONDS):
            time.sleep(max(0, start + second - time.time()))
            timeline.pages.append("".join(filter(KEPT.match, nomad.page().splitlines(keepends=True))))
            restarts, failures = Counter(), Counter()
            for allocation in nomad.allocations():
                restarts[allocation["JobID"]] += sum(
                    state["Restarts"] for state in (allocation["TaskStates"] or {}).values()
                )
                failures[allocation["JobID"]] += allocation["ClientStatus"] == "failed"
            timeline.restarts.append(dict(+restarts))
            timeline.failures.append(dict(+failures))
            arrived = [(at, line) for at, line in nomad.datagrams.since(read_until) if at > read_until]
            read_until = max((at for at, _ in arrived), default=read_until)
            for at, line in arrived:
                if KEPT.match(line):
                    # An Agent keeps a gauge's last value in each flush, and every event.
                    gauge = re.sub(r":[^|]*\|g", "", line), (at - start) // FLUSH_INTERVAL
                    sent[gauge if "|g" in line else (line, at)] = f"{max(0, at - start):.3f} {line}\n"
            actions.get(second, lambda: None)()
    timeline.datagrams = "".join(sent.values())
    timeline.save(name)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the agent and its tasks end too
    with tempfile.TemporaryDirectory() as scratch:
        record(sys.argv[1], Path(scratch))
