"""`allocgauge export` on real clusters, against what their workloads asked for."""

import pytest

from tests.lab.yarn.cluster import get, yarn_cluster
from tests.lab.yarn.plan import App, Plan, Queue
from tests.lab.yarn.waiting import PLANS, meet_every_limit
from tests.support.yarn_exporter import exporting, values
from tests.support.yarn_limits import limits_met

GIB = 2**30


def exporter_of(cluster):
    return exporting(cluster.folder, *(word for url in cluster.urls for word in ("--resourcemanager", url)))


@pytest.mark.parametrize("name", PLANS)
def test_it_gives_what_was_asked_for_and_names_each_limit(name, tmp_path):
    with yarn_cluster(tmp_path, PLANS[name]) as cluster, exporter_of(cluster) as (url, _):
        meet_every_limit(cluster)
        page = get(url)

    def of_capped(metric):
        found = values(page, f"yarn_queue_{metric}_resources", "resource", queue="root.team.capped")
        return found["vcores"], found["memory"] / GIB

    assert values(page, "yarn_queue_waiting_applications", "queue", "limit") == dict.fromkeys(
        limits_met(name).items(), 1
    )
    # It asked for seven containers of 1 vcore and 1 GiB, and for one ApplicationMaster. Four fit.
    assert (of_capped("used"), of_capped("pending")) == ((4, 4), (4, 4))
    assert values(page, "yarn_user_used_resources", "queue", user="bob", resource="memory") == {"root.counted": GIB}
    assert values(page, "yarn_queue_am_used_resources", "queue", resource="memory")["root.masters"] == GIB
    assert values(page, "yarn_cluster_capacity_resources", "resource")["vcores"] == 32
    if not PLANS[name].fair:
        assert values(page, "yarn_queue_used_resources", "queue", resource="yarn.io/gpu")["root.ml"] == 3
        assert values(page, "yarn_user_limit_resources", "queue", resource="memory")["root.users"] == 2 * GIB


def test_it_follows_a_failover_and_back(tmp_path):
    """The lab's unmanaged applications do not outlive a failover, so each ResourceManager gets a load of its own."""
    queues = tuple(Queue(name, {"": share}) for name, share in (("a", 40), ("b", 30), ("c", 30)))
    with yarn_cluster(tmp_path, Plan(queues, ha=True)) as cluster, exporter_of(cluster) as (url, _):
        for active, queue in (0, "root.a"), (1, "root.b"), (0, "root.c"):
            cluster.submit(App(queue, vcores=2))

            def follows(active=active, queue=queue):
                page = get(url)
                read = values(page, "yarn_exporter_source_info", "resourcemanager")
                used = values(page, "yarn_queue_used_resources", "queue", resource="vcores")
                return cluster.urls[active] in read and used[queue] == 2

            cluster.wait(f"{queue}'s vcores from ResourceManager {active + 1}", follows)
            cluster.fail_over()


def test_it_counts_a_lost_node(tmp_path):
    plan = Plan(nodes=Plan().nodes * 2, settings={"yarn.nm.liveness-monitor.expiry-interval-ms": 6000})
    with yarn_cluster(tmp_path, plan) as cluster, exporter_of(cluster) as (url, _):
        cluster.daemons.pop("nm2").process.kill()
        cluster.wait("a lost node", lambda: values(get(url), "yarn_cluster_nodes", "state").get("lost") == 1)
        assert values(get(url), "yarn_cluster_capacity_resources", "resource")["vcores"] == 8
