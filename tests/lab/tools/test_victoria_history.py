"""`usage` and `advise` on YARN's gauges, in a VictoriaMetrics that has limits."""

import json
from contextlib import contextmanager

import numpy as np
import pytest

from tests.support.history import HOUR
from tests.support.processes import free_port, running, tool, wait_for
from tests.support.prometheus import Server
from tests.support.scrapes import yarn_scrape

LENGTH = 12 * HOUR


@contextmanager
def victoria_with(scrape, folder, *flags):
    """Has the scrape at every minute. Gives the options that read them all."""
    address = f"127.0.0.1:{free_port()}"
    command = [tool("victoria-metrics"), f"-httpListenAddr={address}", f"-storageDataPath={folder}/data"]
    with running([*command, "-retentionPeriod=100y", *flags], folder / "server.log"):
        server = Server(f"http://{address}", victoria=True)
        wait_for("answer from VictoriaMetrics", server.ready)
        times = server.reserve(LENGTH) + np.arange(60, LENGTH + 1, 60)
        server.write(
            {
                tuple(sorted(labels.items())): np.column_stack([times, np.full(len(times), value)])
                for labels, value in scrape
            }
        )
        wait_for("stored samples", lambda: server.query("up", times[-1]))
        yield "--prometheus", server.url, "--at", times[-1], "--since", f"{LENGTH}s", "--format", "json"


def queues(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)["yarn"]


@pytest.mark.parametrize("limit", ["maxPointsPerTimeseries", "maxSamplesPerSeries"])
def test_slices_that_are_refused_are_shortened_and_give_the_same_bill(cli, tmp_path_factory, limit):
    """Each refusal repeats the query, which is several kB long, before it gives the cause."""
    with victoria_with(yarn_scrape("nested"), tmp_path_factory.mktemp("free")) as options:
        expected = queues(cli("usage", *options))
    assert sorted(row["vcore_hours"] for row in expected) == [2 * 12, 8 * 12, 16 * 12]
    folder = tmp_path_factory.mktemp("limited")
    with victoria_with(yarn_scrape("nested"), folder, f"-search.{limit}=200") as options:
        assert queues(cli("usage", *options)) == expected
    assert f"-search.{limit}" in (folder / "server.log").read_text().partition("error when")[2]


@pytest.mark.parametrize("command", ["usage", "advise"])
def test_with_no_config_no_query_passes_the_default_length(cli, tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("victoria")
    with victoria_with(yarn_scrape("labels", cluster="a", env="prod", prometheus_replica="a"), folder) as options:
        assert queues(cli(command, *options))
    assert "-search.maxQueryLen" not in (folder / "server.log").read_text()
