"""Pages from several clusters and replicas in one Prometheus, under a config that names no label for them."""

from tests.incidents.telemetry import YarnLab
from tests.support.nomad import labelled, node, twice
from tests.support.packs import DEFAULTS
from tests.support.pages import pages_for


def test_each_page_is_for_one_cluster_and_has_only_its_amounts(tmp_path):
    def cluster(env, yarn, cpu):
        return labelled(YarnLab(yarn).scrape(0) + node(cpu=cpu, allocations=0), env=env)

    scrape = twice(cluster("prod", "nested", 9900) + cluster("staging", "labels-idle", 1000))
    pages = pages_for(tmp_path, DEFAULTS, [scrape] * 4)
    assert {page["labels"]["env"] for page in pages} == {"prod"}
    texts = {page["labels"]["alertname"]: page["annotations"]["description"] for page in pages}
    assert "for pool default in env prod. " in texts["NomadPoolCpuFull"]
    assert texts["NomadPoolCpuFull"].splitlines()[1:] == ["Reserved: 9900 MHz.", "Free: 100 MHz."]
    assert texts["YarnQueueAtMaximum"].count("\nContainers pending: ") == 1
