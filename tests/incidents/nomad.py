"""Incidents of Nomad's tasks, pools and telemetry."""

from tests.incidents.incident import BOTH, INFO, LESSER, Incident
from tests.incidents.pools import EqualNodes
from tests.incidents.telemetry import NomadLab, OneTask

SICK, WELL = NomadLab("incidents"), NomadLab("near-misses")
BEFORE_POOLS = r'node_pool(="default",|:default,)'
AFTER_15 = (14, range(18, 21))


def job(name):
    return {"namespace": "shop", "job": name, "group": "main"}


def old_nomad(name):
    return NomadLab(name, without=BEFORE_POOLS)


INCIDENTS = [
    # The near miss is as hot, but for ten minutes.
    Incident("NomadCpuOverReservation", SICK, WELL, job("hot"), *AFTER_15, LESSER),
    # Over 95% of the limit, against 85%, and against a task far over its reservation and far under its memory_max.
    Incident("NomadMemoryNearLimit", SICK, WELL, job("oversub"), 4, range(8, 21), ("critical", "info")),
    Incident("NomadMemoryNearLimit-of-reservation", SICK, WELL, job("full"), 4, range(8, 21), ("critical", "info")),
    # The near miss exits with the same code, 137, by itself.
    Incident("NomadTaskOomKilled", SICK, WELL, job("killed"), 0, range(4, 16), ("warning",)),
    # Nomad's default policies, up to a back-off of 16 minutes. The near miss restarts three allocations in turn.
    Incident("NomadTaskRestarting", SICK, WELL, job("looping"), 0, range(7, 39), ("warning",)),
    # restart { attempts = 0 }. The near miss fails once, and its replacement stays up.
    Incident("NomadAllocationsFailing", SICK, WELL, job("failing"), 1, range(9, 39)),
    Incident("NomadAllocationsFailing", SICK, WELL, job("looping"), 2, range(11, 39)),
    # The near miss is placed after ten minutes.
    Incident("NomadAllocationsQueued", SICK, WELL, job("waiting"), *AFTER_15),
    # Over 97% reserved. The near miss passes 90% for a minute, and then stays just under.
    *(
        incident
        for alert in ("NomadPoolCpuFull", "NomadPoolMemoryFull")
        for incident in (
            Incident(alert, SICK, WELL, {"pool": "default"}, *AFTER_15, BOTH),
            Incident(
                f"{alert}-nodes-without-a-pool", old_nomad("incidents"), old_nomad("near-misses"), {}, *AFTER_15, BOTH
            ),
        )
    ),
    # Two of the three nodes would be at 105%, against 99%.
    Incident(
        "NomadPoolCannotLoseNode", EqualNodes(3, cpu=70), EqualNodes(3, cpu=66), {"pool": "default"}, *AFTER_15, INFO
    ),
    Incident(
        "NomadPoolCannotLoseNode-nodes-without-a-pool",
        EqualNodes(3, memory=70, pool=""),
        EqualNodes(3, memory=66, pool=""),
        {},
        *AFTER_15,
        INFO,
    ),
    Incident(
        "NomadTelemetryMissing",
        NomadLab("near-misses", silent=(2, 99)),
        NomadLab("near-misses", silent=(2, 10)),
        {},
        11,
        range(17, 21),
    ),
    Incident(
        "NomadTaskTelemetryMissing",
        NomadLab("near-misses", without=r".*client.allocs.*\n"),
        WELL,
        {},
        *AFTER_15,
        ("warning",),
    ),
    Incident(
        "NomadKindContradicted",
        OneTask(driver="podman"),
        OneTask(driver="docker"),
        {},
        4,
        range(6, 8),
        ("warning",),
        kind=(("podman", False), ("exec2", False)),
    ),
]
