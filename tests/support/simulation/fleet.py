"""One seed's fleet, its config, and the figures that a reader of its history should give."""

import random
from collections import defaultdict

import numpy as np

from tests.support.simulation import nomad, scraping, yarn
from tests.support.simulation.steps import HOUR, MIB, MINUTE, Steps, Target
from tests.support.simulation.truth import Hours, Sight

_FIRST = 12335  # chosen so that seeds 0 to 2 have each kind of untidiness between them


class Fleet:
    def __init__(self, seed, habits=None):
        rng = random.Random(_FIRST + seed)
        self.seed, self.habits = seed, habits or scraping.Habits.drawn(rng)
        # A fleet that is scraped often has a shorter history, to save time.
        start, end = HOUR, rng.randint(13, 16 if min(self.habits.intervals) < 30 else 30) * HOUR
        if rng.random() < 0.7:
            start, end = start - rng.randrange(HOUR // 2), end + rng.randrange(HOUR)
        # Either the period ends with the history, as when it ends now, or the history goes on.
        self.period, self.length = (start, end), end + rng.choice([1, 20 * MINUTE])
        self.cluster, self.queues = nomad.Cluster(rng, self.length), yarn.Queues(rng, self.length)
        self.with_allocated, self.said_interval = rng.random() < 0.5, rng.choice([5, 15, 30, 60, 120, 300])
        self.exporters = self._exporters(rng)
        while not self._plan(rng):
            pass
        self.samples = list(scraping.scrape(rng, self.habits, self.loops, can_be_infinite=nomad.CPU))

    def _exporters(self, rng):
        """A second one runs beside the first for a while, or takes over from it."""
        series, length = list(self.queues.series(self.with_allocated)), self.length
        joins, leaves = sorted(rng.sample(range(2 * HOUR, length - 2 * HOUR, 17 * MINUTE), 2))
        one, beside, takeover = [(0, length)], [(0, length), (joins, leaves)], [(0, leaves), (joins, length)]
        lives = rng.choice([one, one, beside, takeover])
        return [Target("yarn", f"exporter-{number}:9464", *life, series) for number, life in enumerate(lives)]

    def _plan(self, rng):
        """Draws the scrapes, and says whether each outage is plainly short or plainly long."""
        self.loops = list(scraping.plan(rng, self.habits, self.cluster.targets() + self.exporters, self.length))
        seen = defaultdict(list)
        for loop in self.loops:
            seen[loop.target.job, ""].append(loop)
            if loop.target.job == "nomad":
                seen["nomad", f"node {loop.target.instance}"].append(loop)
        # They are by pack and subject, as gaps are named.
        self.sights = {key: Sight(loops, self.period) for key, loops in seen.items()}
        return all(sight.is_clear for sight in self.sights.values())

    def __str__(self):
        gaps = {
            " ".join(key).strip(): np.round(sight.gaps).tolist() for key, sight in self.sights.items() if sight.gaps
        }
        lives = {one.instance: (one.start, one.end) for one in [*self.cluster.nodes, *self.exporters]}
        return (
            f"seed {self.seed}: period {self.period} of {self.length}s, scrape_interval {self.said_interval}s, "
            f"yarn_queue_allocated_resources: {self.with_allocated}\n{self.habits}\nlives: {lives}\ngaps: {gaps}"
        )

    def config(self, pack):
        """With only that pack on. A usual replica label is named in every other seed."""
        label = self.habits.replica_label
        named = label and (label not in ("replica", "prometheus_replica") or self.seed % 2)
        source = ({"replica_label": label} if named else {}) | ({"exporter": "rest"} if pack == "yarn" else {})
        return {
            "scrape_interval": f"{self.said_interval}s",
            "teams": nomad.TEAMS if pack == "nomad" else {},
            "nomad": {"enabled": False},
            "yarn": {"enabled": False},
        } | {pack: {"prometheus": source, "advice": {"min_history": "1h"}}}

    def sight_of(self, node):
        return self.sights["nomad", f"node {node.instance}"]

    def task_hours(self, *by):
        """{values of `by`: {key of a row: Hours}}"""
        rows = defaultdict(lambda: defaultdict(Hours))
        for task in self.cluster.tasks:
            own = {"namespace": task.labels["namespace"], "job": task.job, "pool": task.node.pool, "team": task.team}
            for key, amount in {
                "cpu_reserved_mhz_hours": task.reserved_mhz,
                "cpu_used_mhz_hours": task.used_mhz,
                "memory_reserved_gib_hours": task.reserved_mib * (1 / 1024),
                "memory_used_gib_hours": task.used_mib * (1 / 1024),
            }.items():
                rows[tuple(own[name] for name in by)][key] += self.sight_of(task.node).hours(amount)
        return rows

    def capacity_mhz_hours(self):
        nodes = self.cluster.nodes
        return sum((self.sight_of(one).hours(Steps.constant(one.mhz, one.start, one.end)) for one in nodes), Hours())

    def queue_hours(self, *by):
        """Like `task_hours`. Only what was granted counts."""
        rows = defaultdict(lambda: defaultdict(Hours))
        for leaf in self.queues.leaves:
            own = {"queue": leaf.queue, "partition": "" if leaf.partition == yarn.DEFAULT else leaf.partition}
            for key, resource in ("vcore_hours", "vcores"), ("memory_gib_hours", "memory"):
                by_user = {user: held[resource] for user, held in leaf.users.items()}
                for user, amount in (by_user if "user" in by else {"": leaf.granted(resource)}).items():
                    row = rows[tuple((own | {"user": user})[name] for name in by)]
                    row[key] += self.sights["yarn", ""].hours(amount)
        return rows

    def task_peaks(self, metric):
        """{(job, task): the values that may be its peak}, in MHz or MiB, and the tasks that had an infinite sample.

        The peak is the highest finite sample of a live task. A higher one that was only scraped frozen is true too.
        None is among the values if the task was never scraped alive.
        """
        live, frozen, infinite = defaultdict(set), defaultdict(set), set()
        for series, _, points in self.samples:
            if series.name == metric:
                key = series.labels.get("parent_id", series.labels["exported_job"]), series.labels["task"]
                times, values = points[(points[:, 0] > self.period[0]) & (points[:, 0] < self.period[1])].T
                values = values / (MIB if metric == nomad.MEMORY else 1)
                live[key].update(np.unique(values[np.isfinite(values) & (times < series.end)]).tolist())
                frozen[key].update(values[np.isfinite(values) & (times > series.end)].tolist())
                infinite |= {key} if np.isinf(values).any() else set()
        highest = {key: max(values, default=None) for key, values in live.items()}
        return {key: {top, *(one for one in frozen[key] if one > (top or 0))} for key, top in highest.items()}, infinite

    def live_tasks(self):
        """The (job, task) pairs that have run for the period's last minutes, on a node that has just answered."""
        end = self.period[1]
        recent = ((loop, (loop.times > end - 2 * MINUTE) & (loop.times < end)) for loop in self.loops)
        answering = {loop.target.instance for loop, last in recent if last.any() and loop.answered[last].all()}
        tasks = (task for task in self.cluster.tasks if task.start < end - 2 * MINUTE and task.end > end)
        return {(task.job, task.labels["task"]) for task in tasks if task.node.instance in answering}

    def demand_peak(self, queue, partition, resource):
        """The highest that a scrape showed, in vcores or GiB."""
        amounts, times = self.queues.amounts(queue, partition or yarn.DEFAULT, resource), self.sights["yarn", ""].times
        times = times[(times > self.period[0]) & (times < self.period[1])]
        return float(max(amounts["used"](times) - amounts["reserved"](times) + amounts["pending"](times)))
