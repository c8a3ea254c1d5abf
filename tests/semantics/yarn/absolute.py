"""States of the cluster with absolute capacities."""

from tests.semantics.yarn.telemetry import changed, jmx

IDLE, BUSY = jmx("absolute-idle"), jmx("absolute")
# root.a is promised 10 vcores and 51200 MB, but its gauge says 50 vcores. Here it holds 5 vcores and 61440 MB.
OVERDRAWN = changed(
    BUSY, "root.a", AllocatedVCores=5, AllocatedMB=61440, AvailableMB=0, AbsoluteUsedCapacity=0.6, UsedCapacity=1.2
)


def with_fractions_that_add_up(scrape):
    return changed(scrape, "root.b", GuaranteedCapacity=0.5)
