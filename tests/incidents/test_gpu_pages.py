"""With every GPU taken, a real Prometheus pages only if work waits for one, and says which resource it is."""

import pytest

from tests.semantics.yarn.kinds import RELATIVE
from tests.support.packs import configured
from tests.support.pages import pages_for
from tests.support.scrapes import scrape
from tests.support.yarn_gpus import GPU, page, with_gpus_at


@pytest.mark.parametrize("exporter", ["builtin", "jmx", "rest"])
@pytest.mark.matrix_except("builtin")
def test_the_page_names_the_resource(tmp_path, exporter):
    waiting = page("waiting", exporter)
    sites = {"wanted": waiting, "not-wanted": with_gpus_at(waiting, 0, "pending")}
    series = [one for site, text in sites.items() for one in scrape(text, job="yarn", instance="rm1", site=site)]
    settings = {"exporter": exporter, "cluster_label": "site", "resources": [GPU], "kind": RELATIVE}
    config = configured(nomad={"enabled": False}, backends={"datadog": False}, yarn={"prometheus": settings})
    pages = pages_for(tmp_path, config, [series] * 4)
    for alert in ("YarnPartitionFull", "YarnQueueAtMaximum"):
        [sent] = (one for one in pages if one["labels"]["alertname"] == alert)
        assert sent["labels"]["site"] == "wanted"
        assert sent["annotations"]["description"].count("The resource is ") == 1
        assert f"\nThe resource is {GPU}.\n" in sent["annotations"]["description"]
    assert "YarnQueueStarved" not in {one["labels"]["alertname"] for one in pages}
