"""Datadog's real collectors, with our Agent configs, on real YARN."""

from pytest import approx

from tests.lab.datadog.collectors import openmetrics_check
from tests.lab.datadog.record import from_live_cluster, from_pages
from tests.support.datadog.pack import datadog
from tests.support.datadog.yarn import CAPTURES, OPENMETRICS, capture, from_agents, recorded, sent_from
from tests.support.packs import configured, promql
from tests.support.scrapes import scrape
from tests.support.yarn_exporter import FakeResourceManager, exporting
from tests.support.yarn_recordings import WAITING, load

CPU = "yarn.container.cpu.of_allocation"


def test_the_recording_is_what_the_check_sends_with_todays_config():
    sent = from_pages({name: capture(name) for name in CAPTURES})
    assert len(sent) > 10
    assert sent == {name: recorded()[name].files for name in sent}


def test_a_live_cluster_gives_220_and_the_container_cpu_that_prometheus_gives(tmp_path, prometheus):
    files = from_live_cluster(tmp_path)
    account = from_agents({"rm1": files["rm1.txt"], "nm1": files["nm1.txt"] + files["jmx.txt"]})
    assert account.value(datadog("yarn.queue.vcores.of_guarantee", OPENMETRICS, queue="root.a")) == approx(220)
    assert account.value(datadog("yarn.queue.memory.of_guarantee", OPENMETRICS, queue="root.a")) == approx(
        28.1, abs=0.1
    )
    replay = prometheus.replay([scrape(files["nm1.prom"], job="yarn", instance="nm1")] * 2)
    theirs = replay.by(promql(CPU, configured(yarn={"prometheus": {"exporter": "jmx"}}), ["container"]), "container")
    assert len(theirs) == 3
    assert account.by(datadog(CPU, OPENMETRICS, ["container"]), "container") == approx(theirs, abs=0.1)


def test_the_check_sends_the_exporters_page_as_the_other_tests_assume(tmp_path):
    [moment] = load("3.4.2-capacity", WAITING)
    with (
        FakeResourceManager(moment.files) as manager,
        exporting(tmp_path, "--resourcemanager", manager.url) as (url, _),
        openmetrics_check() as check,
    ):
        sent = check("exporter", url)
    assert "limit:am_share" in sent
    assert sent == sent_from(moment.exported)
