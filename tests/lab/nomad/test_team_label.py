"""The guide's telemetry block, on a client of its own: a -dev agent makes labels of `meta` whatever its settings."""

import pytest

from allocgauge.lint.formats import from_hcl
from allocgauge.lint.values import SourceText
from tests.lab.nomad.agent import agent
from tests.lab.nomad.cluster import scrape_config
from tests.lab.nomad.jobs import IDLE, job, task
from tests.support.docs import blocks
from tests.support.packs import promql
from tests.support.processes import wait_for
from tests.support.prometheus import serve

META = {"team": "payments", "owner": "ada"}


def guides_telemetry():
    [block] = blocks("docs/guides/nomad.md", "hcl")
    [telemetry] = from_hcl(SourceText.at(block, line=1))["telemetry"]
    return telemetry


@pytest.mark.parametrize(
    ("left_out", "labels"),
    [
        (None, {"team"}),
        ("allowed_metadata_keys_in_metrics", {"team", "owner"}),
        ("include_alloc_metadata_in_metrics", set()),
    ],
)
def test_the_settings_that_give_a_team_label(left_out, labels, tmp_path):
    telemetry = {key: value for key, value in guides_telemetry().items() if key != left_out}
    with (
        agent(tmp_path / "server") as server,
        agent(tmp_path / "client", "node-b", "dc2", join=server, telemetry=telemetry) as client,
        serve(tmp_path / "prometheus", {"scrape_configs": [scrape_config([client])]}) as prometheus,
    ):
        server.run(job("ledger", task("idle", IDLE, cpu=300), Datacenters=["dc2"], Meta=META))

        [(by_team, reserved)] = wait_for(
            "a figure", lambda: prometheus.query(promql("nomad.cpu.reserved", by=["team"]))
        )
        assert (by_team.get("team"), reserved) == ("payments" if labels else None, 300)
        [(published, _)] = prometheus.query("nomad_client_allocs_cpu_allocated")
        assert META.keys() & published.keys() == labels
