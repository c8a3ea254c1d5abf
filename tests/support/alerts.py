"""Running the generated alerts in promtool, which has Prometheus's own rule engine."""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prometheus.rules import alerting_rules
from allocgauge.build import alert_instances
from tests.support.caching import once_for_each_config
from tests.support.packs import DEFAULTS, PACKS, recording_rules, rules_in
from tests.support.processes import FOR_GO, tool


def rules_for(alert, config):
    """The alert's rules, after the records that they read. Nothing else is built."""
    return _rules_for(config, alert)


@once_for_each_config
def _rules_for(config, name):
    [(pack, alert)] = ((pack, alert) for pack in PACKS for alert in alerts_of(pack, config) if alert.name == name)
    queries = PrometheusQueries(pack, config)
    files = alerting_rules(pack, config, queries, alert_instances(pack, [alert], config, queries))
    written = [rule for document in files for rule in rules_in(document)]
    rules = [rule for rule in written if "alert" in rule]
    assert rules or name in config.alerts, f"no rule for {name}"
    shared = recording_rules(pack.name, config) if config.recording_rules else []
    for rule in reversed([*shared, *written]):
        if "record" in rule and any(rule["record"] in reader["expr"] for reader in rules):
            rules.insert(0, rule)
    return rules


def assert_firing(alert, scrapes, expected, interval=30, config=DEFAULTS, among=None, evaluated_every=None):
    """`expected` maps seconds after the first scrape to the alerts firing then, each as a dict of some of its labels.

    Every dict must have the same keys, and `[]` means that none fires. As in a replay, `[]` is a failed scrape.
    With `among`, only alerts that have those labels count.
    """
    labels = sorted({label for firing in expected.values() for alert_labels in firing for label in alert_labels})
    wanted = {"alertname": alert, "alertstate": "firing", **(among or {})}
    matchers = ", ".join(f"{name}={json.dumps(value)}" for name, value in wanted.items())
    checks = [
        {
            "expr": f"count by ({', '.join(labels)}) (ALERTS{{{matchers}}})",
            "eval_time": f"{at}s",
            "exp_samples": [{"labels": _selector(alert_labels), "value": 1} for alert_labels in firing],
        }
        for at, firing in expected.items()
    ]
    # What a page says has tests of its own, and writing it at every evaluation takes time.
    rules = [{key: value for key, value in rule.items() if key != "annotations"} for rule in rules_for(alert, config)]
    run_promtool(rules, scrapes, interval, evaluated_every or config.scrape_interval, promql_expr_test=checks)


def run_promtool(rules, scrapes, interval, evaluation_interval, **checks):
    test = {"interval": f"{interval}s", "input_series": _input_series(scrapes), **checks}
    suite = {"rule_files": ["rules.yaml"], "evaluation_interval": f"{evaluation_interval}s", "tests": [test]}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("rules", {"groups": [{"name": "all", "rules": rules}]}), ("suite", suite)):
            Path(folder, f"{name}.yaml").write_text(yaml.dump(content, Dumper=yaml.CSafeDumper))
        done = subprocess.run(
            [tool("promtool"), "test", "rules", "suite.yaml"],
            cwd=folder,
            env=os.environ | FOR_GO,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr


def _selector(labels):
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in labels.items() if value)
    return "{" + ", ".join(pairs) + "}"


def _input_series(scrapes):
    points = defaultdict(dict)
    for index, series in enumerate(scrapes):
        for labels, value in series:
            points[tuple(sorted(labels.items()))][index] = repr(float(value))
    return [
        {
            "series": _selector(dict(labels)),
            "values": " ".join(values.get(at, "stale" if at - 1 in values else "_") for at in range(len(scrapes))),
        }
        for labels, values in points.items()
    ]
