"""Five weeks of tasks whose last fortnight misleads a rule that goes by peaks, and what each will need next."""

import random
from itertools import pairwise

import numpy as np

from tests.support.simulation import scraping
from tests.support.simulation.nomad import CPU, FROZEN
from tests.support.simulation.steps import HOUR, MIB, MINUTE, Series, Target

DAY = 24 * HOUR
LENGTH = 36 * DAY


class HarmfulTasks:
    """`needs` has the most MiB that a job will want in the 30 days after the history, and `limits` what it has."""

    def __init__(self, seed):
        self._rng = rng = random.Random(seed)
        self._series, self.needs, self.limits = [], {}, {}
        self.growth = rng.choice([40, 100, 250])
        self._growing()
        self._leaking()
        self._cached()
        self._monthly()
        self._misread()
        self._resized()
        self._run("gone", 0, LENGTH - 10 * DAY, 8192, rss=self._about(400))
        self._run("oversized", 0, LENGTH, 8192, rss=self._about(400))
        self.needs["oversized"] = 440
        self.habits = scraping.Habits(
            intervals=(120, 135), replica_label=rng.choice(["", "replica"]), lost_share=0.002, outages=True
        )
        loops = scraping.plan(rng, self.habits, [Target("nomad", "node:4646", 0, LENGTH, self._series)], LENGTH)
        self.samples = list(scraping.scrape(rng, self.habits, loops, can_be_infinite=CPU))

    def _about(self, level):
        """Up to a tenth more than the level by day, and some noise. The level may be a function of time."""
        phase = self._rng.random()

        def use(times):
            usual = level(times) if callable(level) else level
            return usual * (1.04 + 0.04 * np.sin(2 * np.pi * (times / DAY + phase)) + 0.02 * np.sin(times * 1.7))

        return use

    def _run(self, job, start, end, limit, mhz=200, killed_at=(), **memory):
        """One allocation. `memory` has a function that gives MiB for each of Nomad's gauges, such as `rss`."""
        labels = {"exported_job": job, "namespace": "default", "task_group": "main", "task": "app"}
        labels["alloc_id"] = f"{job}-{start}"
        gauges = {"cpu_total_ticks": lambda times: times * 0 + mhz, "cpu_allocated": lambda times: times * 0 + 1000}
        for name, mib in {"allocated": lambda times: times * 0 + limit, **memory}.items():
            gauges[f"memory_{name}"] = lambda times, mib=mib: np.round(mib(times) * MIB)
        self._series += [
            Series(f"nomad_client_allocs_{name}", labels, start, end, value, FROZEN) for name, value in gauges.items()
        ]
        # A counter lasts for a minute. Here it lasts for three, so that these slow scrapes see it.
        for name, at in [*(("oom_killed", at) for at in killed_at), *[("complete", end)] * (end < LENGTH)]:
            self._series.append(Series(f"nomad_client_allocs_{name}", labels, at, at + 3 * MINUTE, np.ones_like))
        self.limits[job] = limit

    def _growing(self):
        use = self._about(lambda times: 300 + self.growth * times / DAY)
        self._run("growing", 0, LENGTH, 32768, rss=use)
        self.needs["growing"] = use(np.arange(LENGTH, LENGTH + 30 * DAY, 60)).max()

    def _leaking(self):
        """One leak ends in a kill each time. Deployments end the other, well below its limit."""
        life = self._rng.randint(5 * HOUR, 4 * DAY)
        killed_at = range(life, LENGTH, life)
        self._run("leak", 0, LENGTH, 1024, killed_at=killed_at, rss=lambda times: 200 + 824 * (times % life) / life)
        for start, end in pairwise([*range(0, LENGTH, 2 * DAY + 5 * HOUR), LENGTH]):
            use = self._about(lambda times, start=start: 200 + 300 * (times - start) / DAY)
            self._run("hidden-leak", start, end, 8192, rss=use)

    def _cached(self):
        rss, cache = self._about(500), lambda times: times * 0 + 7600
        self._run("database", 0, LENGTH, 8192, rss=rss, cache=cache, usage=lambda times: rss(times) + 7600)
        self.needs["database"] = 8150

    def _monthly(self):
        at, usual = LENGTH - self._rng.randint(15 * DAY, 29 * DAY), self._about(300)
        self._run("monthly", 0, LENGTH, 16384, rss=lambda times: usual(times) + 5000 * (abs(times - at) < 2 * HOUR))
        self.needs["monthly"] = 5330

    def _misread(self):
        for job, mib in ("absurd", 2.0**44), ("less-absurd", 2.0**20):
            at, usual = self._rng.randint(LENGTH - 13 * DAY, LENGTH - DAY), self._about(400)

            def use(times, at=at, usual=usual, mib=mib):
                # The history may have an outage at any one moment, so the reading comes on two days.
                return np.where((abs(times - at) < 70) | (abs(times - at - DAY + HOUR) < 70), mib, usual(times))

            self._run(job, 0, LENGTH, 4096, rss=use)
            self.needs[job] = 440
        self._run("unmeasured", 0, LENGTH, 2048, mhz=0, rss=np.zeros_like)

    def _resized(self):
        """A fix let one task's limit be lowered. Two tasks' readings count page cache, so they fill any limit."""
        at = LENGTH - self._rng.randint(3 * DAY, 10 * DAY)
        self._run("fixed", 0, at, 4096, killed_at=[at - 2 * DAY], rss=self._about(2730))
        self._run("fixed", at, LENGTH, 1024, rss=self._about(400))
        self.needs["fixed"] = 440
        for start, end, limit in (0, at, 1024), (at, LENGTH, 1344):

            def full(times, limit=limit):
                return times * 0 + 0.98 * limit

            self._run("podman", start, end, limit, rss=full, usage=full)
            self._run("filling", start, end, limit, rss=full)
