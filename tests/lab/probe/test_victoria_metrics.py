"""The three commands on VictoriaMetrics, against what they say on Prometheus."""

import json
import time
from contextlib import contextmanager

import pytest

from tests.probe.pipelines import dropping
from tests.support.doctor import findings, verdicts
from tests.support.processes import free_port, running, tool, wait_for
from tests.support.prometheus import Server
from tests.support.scrapes import nomad_scrape, yarn_scrape

SCRAPES = {
    "builtin": [*nomad_scrape("steady"), *yarn_scrape("over-guarantee")],
    "jmx": [*nomad_scrape("burner", honor_labels=True, cluster="a"), *yarn_scrape("containers", "jmx", cluster="a")],
    "faults": [
        *dropping(".*_allocs_(complete|failed)", nomad_scrape("redeploy")),
        *dropping("queue_metrics_reserved_mb", yarn_scrape("nested")),
    ],
}


@contextmanager
def victoria_with(scrape, folder, *flags):
    address = f"127.0.0.1:{free_port()}"
    command = [tool("victoria-metrics"), f"-httpListenAddr={address}", f"-storageDataPath={folder}/data", *flags]
    with running(command, folder / "server.log"):
        server = Server(f"http://{address}", victoria=True)
        wait_for("answer from VictoriaMetrics", server.ready)
        # Into the future, so that the data stays current for as long as a test may take.
        server.replay([scrape] * 60, end=int(time.time()) + 600)
        wait_for("stored samples", lambda: server.query("up"))
        yield server


def said(cli, tmp_path, *options):
    assert cli("init", "--force", *options).code == 0
    doctor = cli("doctor", *options)
    rows = json.loads(cli("report", *options, "--format", "json").out)["rows"]
    return {
        "config": (tmp_path / "allocgauge.yaml").read_text(),
        "code": doctor.code,
        "findings": findings(doctor),
        "verdicts": verdicts(doctor),
        "figures": {f"{row['signal']} {row['subject']} {row['arithmetic']}" for row in rows},
    }


@pytest.mark.parametrize("case", SCRAPES)
def test_it_says_the_same_as_on_prometheus(cli, tmp_path, lab_folder, prometheus, case):
    expected = said(cli, tmp_path, "--prometheus", prometheus.url, "--at", prometheus.replay([SCRAPES[case]] * 8).end)
    assert expected["code"] == (case == "faults")
    with victoria_with(SCRAPES[case], lab_folder, "-search.maxQueryLen=128KiB") as victoria:
        assert said(cli, tmp_path, "--prometheus", victoria.url) == expected


def test_a_limit_on_the_length_of_queries_is_named_with_its_flag(cli, lab_folder):
    with victoria_with(yarn_scrape("ha"), lab_folder, "-search.maxQueryLen=6KiB") as victoria:
        undeclared = "nomad: {enabled: false}"
        doctor, report = (
            cli(command, "--prometheus", victoria.url, config=undeclared) for command in ("doctor", "report")
        )
    assert (doctor.code, findings(doctor)["query-length"], report.code) == (1, "FAULT", 3)
    assert verdicts(doctor)["yarn.queue.dominant.of_guarantee"] == "FAULT"
    assert verdicts(doctor)["yarn.node.vcores.allocated"] == "ok"
    assert "-search.maxQueryLen" in doctor.out
    assert "-search.maxQueryLen" in report.err


@pytest.mark.parametrize(("capture", "exporter"), [("labels", "builtin"), ("nested", "jmx")])
def test_after_init_no_query_passes_the_default_limit(cli, lab_folder, capture, exporter):
    with victoria_with(yarn_scrape(capture, exporter, cluster="a"), lab_folder) as victoria:
        assert [cli(command, "--prometheus", victoria.url).code for command in ("init", "doctor", "report")] == [
            0,
            0,
            0,
        ]
