"""One scrape: the figures of whichever ResourceManager is active now, or the reasons why there are none."""

from collections.abc import Sequence

from prometheus_client.core import GaugeMetricFamily

from allocgauge.errors import NoReply, NoServerRead, Reason
from allocgauge.model.exporter import Endpoint, Scraped
from allocgauge.packs.yarn.sources.rest import metrics as m
from allocgauge.packs.yarn.sources.rest.exporter import preemption
from allocgauge.packs.yarn.sources.rest.exporter.page import Page, page_of
from allocgauge.packs.yarn.sources.rest.exporter.resourcemanager import read_active


def scrape(endpoints: Sequence[Endpoint], deadline: float) -> Scraped:
    try:
        manager, cluster = read_active(endpoints, deadline)
    except NoServerRead as error:
        page = Page()
        page.add(m.ACTIVE, 0)
        return Scraped(_with_health(page, error.failures), error.failures)
    page = page_of(cluster)
    preemption.add_to(page, cluster, manager)
    page.add(m.READ_FROM, 1, manager.url)
    return Scraped(_with_health(page, []), warnings=[cluster.blind_spot] if cluster.blind_spot else [])


def _with_health(page: Page, failures: Sequence[NoReply]) -> list[GaugeMetricFamily]:
    page.add(m.UP, not failures)
    for reason in Reason:
        page.add(m.FAILURE, any(failure.reason == reason for failure in failures), reason.value)
    return [*page.families()]
