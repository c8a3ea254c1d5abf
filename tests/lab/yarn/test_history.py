"""`advise` and `usage` on a real cluster, in which one queue borrows everything, one is starved and one is idle."""

import json
import time

from pytest import approx

from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.live import INTERVAL, scraping
from tests.lab.yarn.plan import App, Plan, Queue
from tests.support.processes import wait_for

PLAN = Plan((Queue("greedy", {"": 25}), Queue("starved", {"": 25}), Queue("idle", {"": 50})))
CONFIG = f"scrape_interval: {INTERVAL}s\nnomad: {{enabled: false}}\nyarn: {{advice: {{min_history: 1m}}}}"
LASTS = 90


def test_the_advice_and_yarns_own_sums(tmp_path, cli):
    with yarn_cluster(tmp_path, PLAN) as cluster, scraping(cluster, "lab", ["builtin"]) as [feed]:

        def until_scraped(signal, queue, value):
            wait_for(f"{signal} at {value}", lambda: feed.by(signal, "queue", False).get(queue) == value, 120)

        until_scraped("yarn.queue.vcores.used", "root", 0)
        start = time.time()
        greedy = cluster.submit(App("root.greedy", containers=8, mb=2048))
        until_scraped("yarn.queue.vcores.used", "root.greedy", 8)
        starved = cluster.submit(App("root.starved", containers=4, mb=2048, user="bob"))
        until_scraped("yarn.queue.vcores.pending", "root.starved", 4)
        waiting = time.time()
        cluster.wait("a history", lambda: time.time() > waiting + LASTS)
        for application in starved, greedy:
            cluster.kill(application)
        until_scraped("yarn.queue.vcores.used", "root", 0)
        ended = time.time()
        cluster.wait("the last step", lambda: time.time() > ended + 2 * INTERVAL)

        def rows(command):
            options = "--prometheus", feed.server.url, "--since", f"{time.time() - start + INTERVAL:.0f}s"
            (tmp_path / f"{command}.txt").write_text(cli(command, *options, config=CONFIG).out)
            return {row["queue"]: row for row in json.loads(cli(command, *options, "--format", "json").out)["yarn"]}

        advice, usage = rows("advise"), rows("usage")
        truth = cluster.rest(f"apps/{greedy}")["app"]

    # The idle queue keeps a quarter of its 50. The other two each lack more than half of the rest, so they halve it.
    shares = {queue: row["share_percent"] for queue, row in advice.items()}
    assert shares == {"root.starved": 43.75, "root.greedy": 43.75, "root.idle": 12.5}
    assert [queue for queue, row in advice.items() if row["starved"]] == list(advice)[:1] == ["root.starved"]
    assert advice["root.starved"]["waited_below_guarantee_seconds"] == approx(LASTS, abs=4 * INTERVAL)
    # Each end of a container's life is known only to within a scrape.
    ours = usage["root.greedy"]["vcore_hours"] * 3600, usage["root.greedy"]["memory_gib_hours"] * 3600 * 1024
    assert ours == approx((truth["vcoreSeconds"], truth["memorySeconds"]), rel=2 * INTERVAL / LASTS)
