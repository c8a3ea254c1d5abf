"""Real Nomad, scraped by real Prometheus."""

import signal
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.lab.nomad.agent import Agent, agent
from tests.support.processes import wait_for
from tests.support.prometheus import Server, serve


@dataclass
class Cluster:
    agents: list[Agent]
    prometheus: Server

    @property
    def nomad(self):
        """The server, whose node runs the jobs."""
        return self.agents[0]


def scrape_config(agents, honor_labels=False):
    return {
        "job_name": "nomad",
        "honor_labels": honor_labels,
        "scrape_interval": "1s",
        "metrics_path": "/v1/metrics",
        "params": {"format": ["prometheus"]},
        "static_configs": [{"targets": [agent.address], "labels": {"instance": agent.name}} for agent in agents],
    }


@contextmanager
def cluster(folder, honor_labels=False, second_node=False, telemetry=None, docker=None):
    """`second_node` adds node-b, which stands idle in datacenter dc2. `telemetry` changes node-a's settings."""
    folder = Path(folder)
    with ExitStack() as stack:
        # A CI time-out sends SIGTERM, which would otherwise end Python and leave the servers running.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        agents = [stack.enter_context(agent(folder / "node-a", telemetry=telemetry, docker=docker))]
        if second_node:
            agents.append(stack.enter_context(agent(folder / "node-b", "node-b", "dc2", join=agents[0])))
        scrape = scrape_config(agents, honor_labels)
        prometheus = stack.enter_context(serve(folder / "prometheus", {"scrape_configs": [scrape]}))
        proof = "up == 1" if telemetry else "count by (instance) (nomad_client_uptime)"
        wait_for("first scrape", lambda: len(prometheus.query(proof)) == len(agents))
        yield Cluster(agents, prometheus)
