"""Every `yarn` command in an alert's steps, against real ResourceManagers."""

import re
import shlex
import subprocess

import pytest

from allocgauge.packs.yarn.alerts import ALERTS
from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.plan import App, Plan, Queue
from tests.lab.yarn.scenarios import RELEASES, holding
from tests.support.processes import running, wait_for

NESTED = (Queue("sci", {"": 100}, children=(Queue("etl", {"": 100}),)),)
PLANS = {
    **{release: Plan(NESTED, release=release) for release in RELEASES},
    "fair": Plan(NESTED, fair=True),
    "ha": Plan(NESTED, ha=True),
}
# A page may be about a leaf or a parent, and Datadog's stock check gives only the end of the path.
QUEUE_NAMES = ("root.sci.etl", "root.sci", "etl")


def commands(plan, application):
    steps = [step.text for alert in ALERTS for step in alert.steps if plan.ha or not step.text.startswith("With HA")]
    found = re.findall(r"`yarn ([a-z]+.*?)`", "\n".join(steps))
    return sorted({command.format(application=application, queue=queue) for command in found for queue in QUEUE_NAMES})


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_every_command_works_as_it_stands(tmp_path, monkeypatch, plan):
    monkeypatch.setenv("TERM", "xterm")  # `yarn top` asks tput how to draw
    with yarn_cluster(tmp_path, plan, agents={}) as cluster:
        [application] = holding(cluster, App("root.sci.etl"))
        found = [shlex.split(command) for command in commands(plan, application)]
        assert {words[0] for words in found} == {"application", "node", "rmadmin", "top"}
        for words in found:
            if words[0] == "top":
                assert_lists(application, cluster.yarn_command(*words), tmp_path / "top.log")
            else:
                done = subprocess.run(cluster.yarn_command(*words), capture_output=True, text=True, timeout=120)
                assert done.returncode == 0, f"{words}\n{done.stderr}"


def assert_lists(application, command, screen):
    """`yarn top` runs until it is stopped. The size is that of the terminal which it lacks here."""
    with running([*command, "-cols", "200", "-rows", "40"], screen, grace=0, stdin=subprocess.PIPE):
        wait_for(f"{application} on the screen of {command[-3:]}", lambda: application in screen.read_text())
