"""Prometheus servers with their own phases, intervals, losses, restarts and outages, and what they store."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tests.support.simulation.steps import HOUR, MINUTE, Target


@dataclass(frozen=True)
class Habits:
    """How a site scrapes. The defaults are tidy."""

    intervals: tuple = (30,)
    replica_label: str = ""  # with one, there are two servers
    gained_label: str = ""  # some targets gain `rack`, or all gain `env`
    scraped_twice: bool = False  # one target of each kind has a second `job`
    stale_markers: bool = True
    lost_share: float = 0
    outages: bool = False  # restarts too
    infinities: bool = False

    @classmethod
    def drawn(cls, rng):
        return cls(
            intervals=tuple(sorted(rng.sample([10, 15, 30, 45, 60], rng.randint(1, 3)))),
            replica_label=rng.choice(["", "", "", "replica", "prometheus_replica", "ha_member"]),
            gained_label=rng.choice(["", "", "rack", "env"]),
            scraped_twice=rng.random() < 0.25,
            stale_markers=rng.random() < 0.75,
            lost_share=rng.choice([0, 0.002, 0.01]),
            outages=rng.random() < 0.9,
            infinities=rng.random() < 0.4,
        )


@dataclass
class Loop:
    """One server's scrapes of one target, until it restarts or the target's labels change."""

    target: Target
    labels: dict
    interval: int
    times: np.ndarray
    answered: np.ndarray


def plan(rng, habits, targets, length):
    """The loops that scrape `targets`."""

    def outages(most):
        """Each is either well under five minutes, or well over."""
        starts = rng.sample(range(HOUR, length - HOUR), rng.randint(0, most) if habits.outages else 0)
        return [(at, at + rng.choice([rng.randint(10, 150), rng.randint(8 * MINUTE, 90 * MINUTE)])) for at in starts]

    gains_at, everywhere = rng.randint(length // 4, 3 * length // 4), outages(1)
    unreachable = {target.instance: everywhere + outages(2) for target in targets}
    gaining = [target.instance for target in targets if habits.gained_label == "env" or rng.random() < 0.5]
    jobs = [(target, target.job) for target in targets]
    if habits.scraped_twice:
        jobs += [(target, "discovered") for target in {target.job: target for target in targets}.values()]
    for replica in [{habits.replica_label: name} for name in "ab"] if habits.replica_label else [{}]:
        down, reloads = sorted(outages(3)), gains_at + rng.randint(0, 90)
        for target, job in jobs:
            labels = {"job": job, "instance": target.instance} | replica
            interval, cut_off = rng.choice(habits.intervals), unreachable[target.instance] + outages(1)
            for start, end in _between(down, target.start, target.end + 2 * MINUTE):
                if rng.random() < 0.3:
                    interval = rng.choice(habits.intervals)
                gains = habits.gained_label and target.instance in gaining
                for since, until in pairwise([start, *([reloads] if gains and start < reloads < end else []), end]):
                    gained = {habits.gained_label: "one"} if gains and since >= reloads else {}
                    # When a target is relabelled, its old series go stale at what would have been its next scrape.
                    times = _scrape_times(rng, since, until + (interval if until < end else 0), interval)
                    answered = times < min(until, target.end)
                    answered[rng.sample(range(len(times)), round(habits.lost_share * len(times)))] = False
                    for first, last in cut_off:
                        answered &= (times < first) | (times > last)
                    yield Loop(target, labels | gained, interval, times, answered)


def _between(outages, start, end):
    for first, last in [*outages, (end, end)]:
        if start < min(first, end):
            yield start, min(first, end)
        start = max(start, last)


def _scrape_times(rng, start, end, interval):
    """None falls on a whole second, where a change or the edge of a period would leave its reading in doubt."""
    times = np.arange(start + rng.randrange(interval) + rng.randint(10, 900) / 1000, end, interval)
    times[rng.sample(range(len(times)), len(times) // 50)] += rng.randint(3, 80) / 1000
    return times


def scrape(rng, habits, loops, can_be_infinite):
    """Yields (series, the target's labels, [(time, value)]), in which NaN is a stale marker."""
    for loop in loops:
        for series in loop.target.series:
            first, last = np.searchsorted(loop.times, [series.start, series.end + series.frozen])
            times = loop.times[first : last + 1]
            present = loop.answered[first : last + 1] & (times < series.end + series.frozen)
            if not present.any():
                continue
            values = np.where(present, series.readings(times), np.nan)
            if habits.infinities and series.name == can_be_infinite and rng.random() < 0.05:
                values[rng.choice(np.flatnonzero(present))] = np.inf
            stale = np.append(False, present[:-1]) & habits.stale_markers
            yield series, loop.labels, np.column_stack([times, values])[present | stale]


def store(server, samples, origin):
    parts = defaultdict(list)
    for series, labels, points in samples:
        parts[tuple(sorted((series.labels | labels | {"__name__": series.name}).items()))].append(points)
    joined = {labels: np.concatenate(points) + np.array([origin, 0]) for labels, points in parts.items()}
    server.write({labels: points[points[:, 0].argsort()] for labels, points in joined.items()})
