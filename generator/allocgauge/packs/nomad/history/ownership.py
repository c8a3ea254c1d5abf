"""The team and the pool under which an allocation's time counts. Task metrics name no pool, so their node's does."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from allocgauge.kit.history.archive import Slice
from allocgauge.kit.history.grid import Grid, Subject, Values, ratio
from allocgauge.kit.history.lifetimes import Things
from allocgauge.kit.history.owners import Owners
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.history.allocations import TASKS, Allocation, Allocations

NODES = Things(("cluster", "node", "node_id", "pool", "team"), id="node_id")
_SEVERAL_NODES = 1.5  # if the nodes of one name lived this many times as long as a bucket, they are several

Names = dict[str, str]


@dataclass(frozen=True)
class Shares:
    """Parts of things' time. A thing whose team or pool changed has several, which add up to 1 in each bucket."""

    rows: list[int]  # of the things
    names: list[Names]
    weights: Values

    def of(self, values: Values) -> Values:
        """Each part of the things' values, whose buckets may be finer. It is NaN in those of another part."""
        weights = np.repeat(self.weights, values.shape[1] // self.weights.shape[1], axis=1)
        return values[self.rows] * np.where(weights > 0, weights, np.nan)


class Nodes:
    """The nodes of one slice. `last_pools` outlives it, for slices in which a node's own metrics are missing."""

    def __init__(self, part: Slice, last_pools: dict[Subject, str]) -> None:
        self.lifetimes = lifetimes = part.lifetimes(m.NODE_CPU_ALLOCATED, NODES)
        # A node's capacity is nobody's, so its `team` tags are left out.
        named = Grid.merged(
            NODES.dims, ((*names[:-1], "") for names in lifetimes.named.subjects), lifetimes.named.values, np.fmax
        )
        self.shares = _shares(NODES, list(lifetimes.keys), named)
        self.teams = {(cluster, node, team) for cluster, node, *_, team in lifetimes.named.subjects}
        self._last_pools, self._bucket = last_pools, part.bucket()
        self._seconds_in_pool: dict[Subject, dict[str, Values]] = defaultdict(dict)
        for names, seconds in zip(self.shares.names, np.nan_to_num(self.shares.of(lifetimes.seconds)), strict=True):
            pools = self._seconds_in_pool[names["cluster"], names["node"]]
            pools[names["pool"]] = pools.get(names["pool"], 0) + seconds

    def pools(self, node: Subject) -> dict[str, Values | float]:
        """For each pool, the share of each bucket that the node spent in it. An unknown pool is ""."""
        pools = self._seconds_in_pool.get(node)
        if not pools:
            return {self._last_pools.get(node, ""): 1}
        seconds = np.array([*pools.values()])
        if len(pools) > 1 and seconds.sum(axis=0).max() > _SEVERAL_NODES * self._bucket:
            return {"": 1}
        self._last_pools[node] = [*pools][seconds.sum(axis=1).argmax()]
        if len(pools) == 1:
            return dict.fromkeys(pools, 1)
        seconds = np.where(seconds.any(axis=0), seconds, np.equal([*pools], self._last_pools[node])[:, None])
        return dict(zip(pools, seconds / seconds.sum(axis=0), strict=True))


def shares_of_tasks(allocations: Allocations, nodes: Nodes, teams: Owners) -> Shares:
    """The names have a task's dimensions, with its team and its pool. A batch run has its parent's name."""
    found = _shares(TASKS, allocations.keys, _with_one_team(allocations.named, nodes, teams))
    pools_of = {node: nodes.pools(node) for node in {(names["cluster"], names["node"]) for names in found.names}}
    rows, named, weights = [], [], []
    for row, names, weight in zip(found.rows, found.names, found.weights, strict=True):
        for pool, share in pools_of[names["cluster"], names["node"]].items():
            rows.append(row)
            named.append(names | {"job": names["parent"] or names["job"], "pool": pool})
            weights.append(weight * share)
    return Shares(rows, named, np.array(weights).reshape(len(rows), found.weights.shape[1]))


def _shares(things: Things, keys: list[Subject], named: Grid) -> Shares:
    """Each bucket is divided by the number of samples. One that was bridged, and has none, follows the whole slice."""
    names = [dict(zip(things.dims, subject, strict=True)) for subject in named.subjects]
    row_of = {key: row for row, key in enumerate(keys)}
    rows = [row_of[things.key(found)] for found in names]

    def of_thing(counts: Values) -> Values:
        sums = np.zeros((len(keys), counts.shape[1]))
        np.add.at(sums, rows, counts)
        return sums[rows]

    # Where one copy of a series names a team and another does not, the team holds.
    has_team = np.array([bool(found["team"]) for found in names], dtype=bool)[:, None]
    counts = np.where(has_team | (of_thing(named.values * has_team) == 0), named.values, 0)
    in_slice = counts.sum(axis=1, keepdims=True)
    in_slice = np.where(of_thing(in_slice) > 0, in_slice, 1)
    counts = np.where(of_thing(counts) > 0, counts, in_slice)
    return Shares(rows, names, ratio(counts, of_thing(counts)))


def _with_one_team(named: Grid, nodes: Nodes, teams: Owners) -> Grid:
    """On Datadog, a task also has its host's `team` tag. The task's own is one that the host's other series lack.

    If that does not tell, a team that the config names comes first. Failing that, the row is named after all of them.
    """
    members = [Allocation(*subject) for subject in named.subjects]
    on_node = Counter((member.cluster, member.node, member.team) for member in members)
    twins = defaultdict(list)
    for member, counts in zip(members, named.values, strict=True):
        twins[member._replace(team=""), counts.tobytes()].append(member)

    def rank(member: Allocation) -> tuple[bool, bool, int, bool]:
        tag = member.cluster, member.node, member.team
        return not member.team, tag in nodes.teams, on_node[tag], not teams.knows(member.team)

    def renamed(alike: list[Allocation]) -> Iterator[tuple[Allocation, Allocation]]:
        best = sorted(member.team for member in alike if rank(member) == min(map(rank, alike)))
        return ((member, member._replace(team="+".join(best))) for member in alike)

    new = dict(pair for alike in twins.values() if len(alike) > 1 for pair in renamed(alike))
    return Grid.merged(named.dims, (new.get(member, member) for member in members), named.values, np.fmax)
