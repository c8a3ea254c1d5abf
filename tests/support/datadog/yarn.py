"""What Datadog's real collectors sent for YARN, as the lab recorded it."""

import json
import lzma
from functools import cache
from pathlib import Path

from allocgauge.packs.yarn.pack import YARN
from tests.support.datadog import START, Account
from tests.support.datadog.stock_check import sent_for
from tests.support.packs import configured
from tests.support.processes import FIXTURES
from tests.support.yarn_exporter import as_the_agent_sends
from tests.support.yarn_recordings import Moment, load

RECORDING = FIXTURES / "yarn-datadog/openmetrics.json.xz"
CONTAINERS = FIXTURES / "yarn-datadog/containers"
CAPTURES = sorted(path.name for path in (FIXTURES / "yarn").iterdir())
OPENMETRICS = configured(yarn={"datadog": {"source": "openmetrics"}})
REST = configured(yarn={"datadog": {"source": "rest"}})
# Every alert after two minutes, so that a test needs only a few points.
QUICK = {alert.name: {"duration": "2m"} for alert in YARN.alerts}
LONG_ENOUGH = 240


def capture(name):
    folder = FIXTURES / "yarn" / name
    files = [path for path in sorted(folder.glob("*/*")) if path.name != "yarn-site.xml"]
    return Moment(name, {path.relative_to(folder).as_posix(): path.read_text() for path in files})


def unusual():
    """{name: Moment} of real clusters with a GPU container, with opportunistic ones, and with every node draining."""
    return {moment.name: moment for moment in load("unusual", RECORDING.parent)}


@cache
def recorded():
    """{name: Moment}. Each holds REST's replies, and `datadog/DAEMON.txt`: the OpenMetrics check's output."""
    return {name: Moment(name, files) for name, files in json.loads(lzma.decompress(RECORDING.read_bytes())).items()}


def from_agents(sent, account=None, seconds=30, start=START, **tags):
    """`sent` is {host: a check's output}. Each host's Agent runs its check at another second."""
    account = account or Account()
    for offset, (host, text) in enumerate(sent.items()):
        account.check(text, start + offset, seconds, host=host, **tags)
    return account


def sent_by(moment):
    return {Path(path).stem: text for path, text in moment.files.items() if path.startswith("datadog/")}


def openmetrics(name, **options):
    return from_agents(sent_by(recorded()[name]), **options)


def stock(name, agents=("rm1",), **options):
    real = FIXTURES / "yarn" / name / "datadog-agent-check.txt"
    text = real.read_text() if real.exists() else sent_for(unusual().get(name) or capture(name))
    return from_agents(dict.fromkeys(agents, text), **options)


def sent_from(page):
    """What an Agent with the generated config sends for the exporter's page."""
    [agent_config] = YARN.datadog(REST).agent_configs.values()
    return as_the_agent_sends(page, agent_config)


def exported_to_datadog(page, **options):
    return from_agents({"exporter": sent_from(page)}, **options)
