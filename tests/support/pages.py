"""Pages as a real Prometheus writes them."""

import re
import time
from contextlib import contextmanager
from datetime import datetime

import yaml

from allocgauge.documents import Kind
from tests.support.packs import documents, rules_in
from tests.support.processes import wait_for
from tests.support.prometheus import serve


@contextmanager
def alerting(folder, config, **settings):
    """A Prometheus with the config's rules as one group, which is evaluated every second."""
    folder.mkdir(exist_ok=True)
    files = sorted(documents(Kind.PROMETHEUS_RULES, config).items(), reverse=True)  # records before alerts
    wanted = [document for key, document in files if config.recording_rules or key.endswith("alerts")]
    group = {"name": "all", "interval": "1s", "rules": [rule for document in wanted for rule in rules_in(document)]}
    (folder / "rules.yaml").write_text(yaml.dump({"groups": [group]}, Dumper=yaml.CSafeDumper))
    with serve(folder, {"rule_files": [str(folder / "rules.yaml")], **settings}) as server:
        yield server


def pages_now(server):
    """The alerts, pending or firing, of an evaluation that began after this call."""
    called = time.time()

    def evaluated():
        [group] = server.get("rules")["groups"]
        began = datetime.fromisoformat(group["lastEvaluation"]).timestamp()
        return began > called and group

    rules = wait_for("an evaluation of the rules", evaluated)["rules"]
    assert [rule["lastError"] for rule in rules if rule["health"] != "ok"] == []
    return [alert for rule in rules for alert in rule.get("alerts", ())]


def pages_for(folder, config, scrapes, interval=15):
    """The last of the scrapes is now."""
    with alerting(folder, config) as server:
        server.replay(scrapes, interval, end=int(time.time()))
        return pages_now(server)


def commands(annotations):
    return re.findall(r"`((?:nomad|yarn|allocgauge) .*?)`", annotations["description"] + annotations["steps"])
