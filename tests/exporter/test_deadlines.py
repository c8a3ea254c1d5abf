"""How one scrape shares its time among ResourceManagers and among its requests."""

from threading import Event
from time import monotonic, sleep
from types import SimpleNamespace

import pytest

from allocgauge.errors import NoReply, Reason
from allocgauge.packs.yarn.sources.rest.exporter.collector import scrape
from tests.support.datadog.yarn import capture
from tests.support.yarn_exporter import reply_to

FILES = capture("fair").files


def active(path, deadline):
    return reply_to(path, FILES).encode()


def scraped(seconds, **managers):
    """Each keyword is a ResourceManager's way to answer. Gives the last value of each gauge, and the failures."""
    endpoints = [SimpleNamespace(url=name, get=get) for name, get in managers.items()]
    families, failures, _ = scrape(endpoints, monotonic() + seconds)
    return {family.name: family.samples[-1].value for family in families}, [failure.reason for failure in failures]


def test_the_list_of_applications_may_take_only_three_fifths_of_the_time_that_is_left():
    allowed = {}

    def timed(path, deadline):
        allowed[path.partition("?")[0].rpartition("/")[2]] = deadline - monotonic()
        return active(path, deadline)

    scraped(1000, rm1=timed)
    assert allowed == pytest.approx({"scheduler": 1000, "nodes": 1000, "apps": 600, "jmx": 600}, abs=20)


def test_a_standby_that_answers_first_does_not_end_the_scrape():
    def standby(path, deadline):
        raise NoReply("on standby", Reason.STANDBY)

    def slower(path, deadline):
        sleep(0.02)
        return active(path, deadline)

    gauges, failures = scraped(600, rm1=standby, rm2=slower)
    assert (gauges["yarn_cluster_active"], failures) == (1, [])


def test_the_scrape_ends_at_its_deadline_even_if_a_request_does_not():
    released = Event()

    def stuck(path, deadline):
        released.wait(5)
        return active(path, deadline)

    gauges, failures = scraped(0.05, rm1=stuck)
    released.set()
    assert (gauges["yarn_cluster_active"], failures) == (0, [Reason.TIMEOUT])


def test_jmx_that_does_not_answer_leaves_only_the_calculator_unknown():
    def without_jmx(path, deadline):
        if path.startswith("/jmx"):
            raise NoReply("no answer in time", Reason.TIMEOUT)
        return b'{"scheduler": {"schedulerInfo": {"capacities": {}}}, "nodes": null, "apps": null}'

    gauges, failures = scraped(600, rm1=without_jmx)
    assert (gauges["yarn_exporter_calculator_known"], failures) == (0, [])
