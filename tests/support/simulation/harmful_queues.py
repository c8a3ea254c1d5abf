"""Histories of YARN on which advice can do harm. Each is a partition of 100 vcores and 100 GiB, watched for a week."""

from dataclasses import dataclass

import numpy as np

from tests.support.simulation.steps import GIB, HOUR, MINUTE, Series, Steps

DAY = 24 * HOUR
WEEK = 7 * DAY


def on_days(containers, hour, hours, days=range(7)):
    starts = [day * DAY + hour * HOUR for day in days]
    return Steps(dict.fromkeys(starts, containers) | {start + hours * HOUR: 0 for start in starts})


def always(containers):
    return Steps.constant(containers, 0, WEEK)


@dataclass(frozen=True)
class OneUserQueue:
    """A child of root. Amounts are containers of a vcore and a GiB, so they are percentages too."""

    capacity: float
    asks: Steps
    maximum: float = 100
    user_limit_factor: float = 1

    def gets(self, capacity):
        """What its user is granted with that capacity, while the partition has room."""
        most = min(self.maximum, capacity * self.user_limit_factor)
        return Steps(zip(self.asks.times[1:], np.minimum(self.asks.values[1:], most), strict=True))


HISTORIES = {
    # Spark's dynamic allocation asks for three clusters, beside a nightly job that fits its guarantee exactly.
    "spark": {
        "spark": OneUserQueue(10, on_days(300, 14, 2), maximum=20, user_limit_factor=2),
        "nightly": OneUserQueue(40, on_days(40, 2, 1)),
        "web": OneUserQueue(50, always(5)),
    },
    # Nothing is spare, although the nightly and the weekly queue are idle nearly all the time.
    "taken": {
        "busy": OneUserQueue(30, always(90)),
        "nightly": OneUserQueue(40, on_days(40, 2, 1)),
        "weekly": OneUserQueue(30, on_days(30, 2, 2, days=[1])),
    },
    # One queue was short early in the week. Shares that suited those days would have starved the other later.
    "turned": {
        "early": OneUserQueue(30, on_days(60, 0, 20, days=range(4))),
        "late": OneUserQueue(60, on_days(60, 0, 20, days=[5, 6])),
        "idle": OneUserQueue(10, always(0)),
    },
    # The large queue's share moves by less than a tenth, but the others' do not add up without it.
    "uneven": {
        "small": OneUserQueue(5, always(9)),
        "large": OneUserQueue(95, always(20)),
    },
}


def queue_series(partition):
    """The gauges of `allocgauge export`."""
    gauges = {"root": {"guaranteed": always(100), "maximum": always(100), "used": Steps(), "pending": Steps()}}
    for name, queue in HISTORIES[partition].items():
        used = queue.gets(queue.capacity)
        demand = {"used": used, "pending": queue.asks + used * -1}
        gauges[f"root.{name}"] = demand | {"guaranteed": always(queue.capacity), "maximum": always(queue.maximum)}
        gauges["root"] |= {gauge: gauges["root"][gauge] + amount for gauge, amount in demand.items()}
    for path, amounts in gauges.items():
        for gauge, amount in amounts.items():
            for resource, unit in ("vcores", 1), ("memory", GIB):
                labels = {"queue": path, "partition": partition, "resource": resource}
                yield Series(f"yarn_queue_{gauge}_resources", labels, 0, WEEK, amount * unit)


@dataclass(frozen=True)
class ContainerRun:
    """An application that keeps `at_once` containers running, and replaces each after `each_lasts` seconds."""

    number: int
    at_once: int
    mib: int
    peak_mib: int
    lasts: int
    each_lasts: int

    @property
    def unused_gib_hours(self):
        return self.at_once * (self.mib - self.peak_mib) / 1024 * self.lasts / HOUR

    def scrape(self, at):
        """A NodeManager's /prom. A container goes on reporting for 10 s after its end, with a FinishTime."""
        for start in range(0, self.lasts, self.each_lasts):
            end = start + self.each_lasts
            for slot in range(self.at_once if start <= at < end + 10 else 0):
                container = f"container_1700000000000_{self.number:04}_01_{start:05}{slot}"
                values = {"p_mem_limit_m_bs": self.mib, "p_mem_usage_m_bs_max_m_bs": self.peak_mib}
                for name, value in (values | {"finish_time": end * (at >= end)}).items():
                    labels = {"instance": "nm1", "containerresource": container}
                    yield {"__name__": f"container_resource_{container}_{name}", **labels}, value


APPLICATIONS = (
    ContainerRun(1, at_once=5, mib=2048, peak_mib=512, lasts=5 * MINUTE, each_lasts=25),
    ContainerRun(2, at_once=1, mib=4096, peak_mib=512, lasts=20 * MINUTE, each_lasts=20 * MINUTE),
    ContainerRun(3, at_once=1, mib=4096, peak_mib=3500, lasts=20 * MINUTE, each_lasts=20 * MINUTE),
)
