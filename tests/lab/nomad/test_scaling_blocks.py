"""Nomad parses and stores each emitted scaling block, and the stored query finds its job."""

import time

import pytest
from pytest import approx

from tests.lab.nomad.agent import NODE_MB
from tests.lab.nomad.api_view import api_view
from tests.lab.nomad.cluster import cluster
from tests.lab.nomad.jobs import hold, job, task, with_scaling
from tests.support.nomad import as_the_plugin_reads, autoscaler_files, hcl_setting
from tests.support.packs import configured
from tests.support.processes import wait_for

NAMES = [
    "web",
    'say "hi" \\n \\',
    "${NOMAD_JOB_NAME} %{if true}",
    "$${a} %%{b} $$${c} $ %",
    "w.b|(a+)[*]{1}^",
    "служба 服务 🙂",
    "two\nlines\t\b\f \\b # // EOF",
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("lab")) as started:
        yield started


def emitted(folder, **entry):
    config = configured(scrape_interval="2s", autoscale=[{"cpu": 80, "memory": 70, "max": 4} | entry])
    [text] = (text for name, text in autoscaler_files(config, folder).items() if name != "fill-in.hcl")
    return text


def stored_checks(nomad, spec):
    """{name: check}, as the Autoscaler reads them from Nomad."""
    [stub] = (policy for policy in nomad.get("scaling/policies?namespace=*") if policy["Target"]["Job"] == spec["ID"])
    policy = nomad.get(f"scaling/policy/{stub['ID']}?namespace={spec['Namespace']}")["Policy"]
    return {name: body for check in policy["check"] for name, [body] in check.items()}


def last_point(lab, query):
    return as_the_plugin_reads(lab.prometheus, query, 2, time.time())[-1:]


@pytest.mark.parametrize("index", range(len(NAMES)), ids=map(ascii, NAMES))
def test_the_stored_query_measures_its_own_group(lab, index):
    name, job_id = NAMES[index], f"job-{index}"
    spec = job(job_id, task("app", hold(10 + 3 * index)), namespace="team-b", group=name, Name=name)
    block = emitted("prometheus/blocks", job=job_id, job_name=name, group=name, namespace="team-b")
    lab.nomad.run(with_scaling(lab.nomad, spec, block))
    checks = stored_checks(lab.nomad, spec)

    def agreed():
        [rss] = (row["rss_bytes"] for row in api_view(lab.nomad).tasks if row["job_id"] == job_id)
        return rss and last_point(lab, checks["memory"]["query"]) == approx([100 * rss / 2**26], rel=0.01)

    wait_for("agreement with the API", agreed)
    wait_for("a CPU figure", lambda: last_point(lab, checks["cpu"]["query"]))


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_a_datadog_block_is_stored_as_written(lab, name):
    spec = job("for-datadog", task("app", hold(1)), Datacenters=["nowhere"])
    block = emitted("datadog/blocks", job="web", job_name=name, group=name)
    lab.nomad.submit(with_scaling(lab.nomad, spec, block))
    assert stored_checks(lab.nomad, spec)["cpu"]["query"] == hcl_setting(block, "query")


@pytest.mark.parametrize("plugin", ["prometheus", "datadog"])
def test_the_fill_in_block_is_accepted(lab, plugin):
    spec = job(f"fill-in-{plugin}", task("app", hold(1)), Datacenters=["nowhere"])
    lab.nomad.submit(with_scaling(lab.nomad, spec, autoscaler_files(configured(), f"{plugin}/blocks")["fill-in.hcl"]))
    assert stored_checks(lab.nomad, spec)["cpu"]["source"] == plugin


def test_a_pools_query_is_one_series(lab):
    policy = emitted("prometheus/policies", pool="default", plugin={"name": "aws-asg"}, cpu=None)
    lab.nomad.run(job("filler", task("app", hold(1), memory=1024)))
    right = 100 * api_view(lab.nomad).nodes[0]["memory_reserved_mb"] / NODE_MB
    wait_for("agreement with the API", lambda: last_point(lab, hcl_setting(policy, "query")) == approx([right]))
