"""One scrape: the figures of whichever ResourceManager is active now, or the reasons why there are none."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import suppress
from time import monotonic

from prometheus_client.core import GaugeMetricFamily

from allocgauge.background import in_background
from allocgauge.errors import NoReply, Reason
from allocgauge.model.exporter import Endpoint, Scraped
from allocgauge.packs.yarn.sources.rest import metrics as m
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Cluster
from allocgauge.packs.yarn.sources.rest.exporter.page import Page, page_of
from allocgauge.packs.yarn.sources.rest.exporter.resourcemanager import ResourceManager


def scrape(endpoints: Sequence[Endpoint], deadline: float) -> Scraped:
    """Returns the page's metrics and, if no ResourceManager could be read, the failure of each.

    All ResourceManagers are asked at once, so a hanging one costs no time. A standby only redirects, so the first
    complete answer is the active ResourceManager's.
    """
    reading: dict[Future[Cluster], str] = {
        in_background(ResourceManager(endpoint).read, deadline): endpoint.url for endpoint in endpoints
    }
    failures = {url: NoReply(f"{url}: no complete answer in time", Reason.TIMEOUT) for url in reading.values()}
    with suppress(TimeoutError):
        for done in as_completed(reading, deadline - monotonic()):
            if isinstance(failure := done.exception(), NoReply):
                failures[reading[done]] = failure
                continue
            page = page_of(done.result())
            page.add(m.READ_FROM, 1, reading[done])
            return Scraped([*_with_health(page, [])])
    page = Page()
    page.add(m.ACTIVE, 0)
    return Scraped([*_with_health(page, [*failures.values()])], [*failures.values()])


def _with_health(page: Page, failures: Sequence[NoReply]) -> Iterator[GaugeMetricFamily]:
    page.add(m.UP, not failures)
    for reason in Reason:
        page.add(m.FAILURE, any(failure.reason == reason for failure in failures), reason.value)
    return page.families()
