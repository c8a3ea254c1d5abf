"""A server that matches metrics' names only exactly, as Google's managed Prometheus does."""

from urllib.parse import urlencode

import pytest
import urllib3

from tests.support.doctor import findings, verdicts
from tests.support.fake_http import FakeServer, Reply
from tests.support.scrapes import nomad_scrape, yarn_scrape


@pytest.fixture
def google(prometheus):
    def relay(request, answer):
        if "__name__=~" in request.body.get("query", ""):
            server.refused += 1
            return Reply(400, {"status": "error", "error": "regex matchers on __name__ are not supported"})
        url = f"{prometheus.url}{request.path}?{urlencode(request.query)}"
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        reply = urllib3.request(request.method, url, body=urlencode(request.body), headers=form)
        return Reply(reply.status, reply.data)

    with FakeServer() as server:
        server.intercept, server.refused = relay, 0
        yield server


def test_nothing_needs_a_pattern_with_nomad_and_jmx_exporter(cli, on, google):
    options = "--prometheus", google.url, *on(nomad_scrape("burner") + yarn_scrape("containers", "jmx"))[2:]
    assert cli("init", *options).code == cli("doctor", *options).code == 0
    assert google.refused == 0


def test_on_hadoops_own_page_only_the_containers_are_lost(cli, on, google):
    options = "--prometheus", google.url, *on(yarn_scrape("containers"))[2:]
    assert cli("init", *options).code == 0
    outcome = cli("doctor", *options)
    assert (outcome.code, findings(outcome)["name-patterns"]) == (0, "off")
    assert verdicts(outcome)["yarn.queue.memory.of_guarantee"] == "ok"
