"""Savings in nodes and money. A node has 10,000 MHz and 10,240 MiB; 400 MHz is advised 450, and 400 MiB 1,856."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocgauge.packs.nomad.history.pools import fewest_nodes
from tests.support.history import DAY, HOUR, Node, Run, into_prometheus

COUNTS = "nodes_today", "nodes_at_peak", "nodes_after_advice", "nodes_to_survive_loss"
PRICED = """
yarn: {enabled: false}
currency: EUR
teams: {shop: {match: {job: web}}}
nomad: {prices: {cpu_ghz_hour: 0.01, memory_gib_hour: 0.005, pools: {gpu: {cpu_ghz_hour: 0.1}}}}
"""


@pytest.fixture
def prometheus(empty_prometheus):
    return empty_prometheus


def node(name, reserves, pool="default", **more):
    return Node(name, every=300, reserves=reserves, tags={"node_id": name, "node_pool": pool}, **more)


def task(job, host, reserves, **more):
    tags = {"host": host, "alloc_id": f"{job}-{host}"}
    return Run(job, every=300, reserves=reserves, tags=tags, **{"cpu": 400, "memory": 400} | more)


FLEET = [
    *(node(f"a{number}", (1000, 6144)) for number in range(5)),
    *(task("web", f"a{number}", (1000, 6144)) for number in range(5)),
    node("idle", (0, 0)),
    node("removed", (0, 0), end=2 * DAY - HOUR // 2),
    node("g0", (9000, 1856), "gpu"),
    node("g1", (9000, 1856), "gpu", end=DAY),
    task("train", "g0", (9000, 1856), cpu=8800),
    task("train", "g1", (9000, 1856), cpu=8800, end=DAY),
]


def test_each_pools_nodes_and_their_cost(stored, answer):
    found = answer("advise", *stored(FLEET, 2 * DAY), config=PRICED)
    default, gpu = found["nomad_pools"]
    # The total is 3 nodes' worth, but no node holds two allocations of 6,144 MiB. One holds all five of 1,856.
    assert [default[key] for key in COUNTS] == [6, 5, 1, 2]
    assert (default["memory_reserved_peak_mib"], default["memory_reserved_peak_after_mib"]) == (5 * 6144, 5 * 1856)
    assert (default["memory_largest_node_mib"], default["memory_largest_allocation_mib"]) == (10_240, 1856)
    # A node costs 0.15 an hour, or 1.05 in the gpu pool, for 730 hours.
    assert (default["monthly_cost_today"], default["monthly_cost_to_survive_loss"]) == (657, 219)
    assert [gpu[key] for key in (*COUNTS, "monthly_cost_to_survive_loss")] == [1, 2, 2, 3, 2299.5]
    # 2.75 GHz at 0.01, and 20.9375 GiB at 0.005.
    assert "frees 2,750 MHz and 21,440 MiB" in (notes := " ".join(found["notes"]))
    assert "96.50 EUR a month less" in notes and "lower bound" in notes


def test_the_text_opens_with_savings_and_ends_with_the_method(prometheus, cli):
    options = into_prometheus(prometheus, FLEET, 2 * DAY)
    titles = [line for line in cli("advise", *options, config=PRICED).out.splitlines() if line.startswith("Nomad:")]
    assert [title.split()[1:3] for title in titles] == [["savings,", "and"], ["tasks", "at"], ["the", "rule,"]]
    own = cli("advise", *options, "--team", "shop", config=PRICED).out
    assert "changes 1 of 1 tasks" in own and "nodes today" not in own


def test_the_peak_after_the_advice_counts_a_batch_only_while_it_ran(prometheus, answer):
    def nightly(times):
        return np.where((times - 1) % DAY < HOUR, 8192, 0)

    runs = [node("a", (1000, nightly))]
    for start in 0, DAY:
        tags = {"host": "a", "parent_id": "report"}
        runs.append(Run(f"report/{start}", start, start + HOUR, 400, 400, (450, 8192), 300, tags=tags))
    [pool] = answer("advise", *into_prometheus(prometheus, runs, 2 * DAY))["nomad_pools"]
    assert (pool["memory_reserved_peak_mib"], pool["memory_reserved_peak_after_mib"]) == (8192, 1856)


def test_a_rise_that_no_node_could_hold_is_withheld(prometheus, jobs):
    runs = [node("a", (0, 0)), task("fits", "a", (1000, 1856), cpu=9700), task("huge", "a", (1000, 1856), cpu=9800)]
    rows = jobs("advise", *into_prometheus(prometheus, runs, 2 * DAY))
    assert (rows["fits"]["cpu_mhz"], rows["huge"]["cpu_mhz"], rows["huge"]["at_risk"]) == (10_000, None, True)
    assert "would need 10,100 MHz, and the pool's largest node has 10,000" in rows["huge"]["reason"]


@pytest.mark.parametrize(
    ("nodes", "total", "allocations", "lost", "count"),
    [
        ([10, 10, 10], 20, [], 0, 2),
        ([10, 10, 10], 21, [], 0, 3),
        ([10, 10, 10], 21, [], 1, 4),
        ([4, 16, 4, 4], 20, [], 0, 2),
        ([4, 16, 4, 4], 12, [], 1, 4),
        ([4, 16], 50, [], 0, 4),
        ([10], 0, [], 0, 0),
        ([10], 29, [4] * 7 + [1], 0, 4),
    ],
)
def test_the_fewest_nodes(nodes, total, allocations, lost, count):
    def of_one_resource(amounts):
        return np.reshape(amounts, (-1, 1)).astype(float)

    assert fewest_nodes(of_one_resource(nodes), [total], of_one_resource(allocations), lost) == count


@given(st.lists(st.tuples(st.integers(1, 10), st.integers(1, 10)), min_size=1, max_size=4))
def test_no_packing_takes_fewer_nodes(allocations):
    sizes = np.array(allocations, dtype=float)

    @cache
    def fit(members):
        return (sizes[list(members)].sum(axis=0) <= 10).all()

    best = min(
        len(set(places))
        for places in product(range(len(sizes)), repeat=len(sizes))
        if all(fit(tuple(row for row, own in enumerate(places) if own == place)) for place in set(places))
    )
    assert 1 <= fewest_nodes(np.full((3, 2), 10.0), sizes.sum(axis=0), sizes) <= best
