"""Running the generated alerts in promtool, which has Prometheus's own rule engine."""

import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from allocgauge.documents import Kind
from allocgauge.kit.settings.pack import Backends
from tests.support.packs import DEFAULTS, changed, documents, rules_in
from tests.support.processes import tool


def rules_for(alert, config):
    """The alert's rules, after the records that they read."""
    every = _all_rules(config)
    assert alert in config.alerts or any(rule.get("alert") == alert for rule in every), f"no alert {alert}"
    own = [rule for rule in every if alert == rule.get("alert") or rule.get("record") == f"alert:{alert}:figure"]
    for rule in reversed(every):
        if "record" in rule and rule not in own and any(rule["record"] in reader["expr"] for reader in own):
            own.insert(0, rule)
    return own


_rules_by_config = {}


def _all_rules(config):
    if (key := repr(config.model_dump(exclude_unset=True))) not in _rules_by_config:
        found = documents(Kind.PROMETHEUS_RULES, changed(config, backends=Backends(datadog=False)))
        records_first = sorted(found.values(), key=lambda document: document.key.endswith("-alerts"))
        _rules_by_config[key] = [rule for document in records_first for rule in rules_in(document)]
    return _rules_by_config[key]


def assert_firing(alert, scrapes, expected, interval=30, config=DEFAULTS, among=None, evaluated_every=None):
    """`expected` maps seconds after the first scrape to the alerts firing then, each as a dict of some of its labels.

    Every dict must have the same keys, and `[]` means that none fires. As in a replay, `[]` is a failed scrape.
    With `among`, only alerts that have those labels count.
    """
    labels = sorted({label for firing in expected.values() for one in firing for label in one})
    wanted = {"alertname": alert, "alertstate": "firing", **(among or {})}
    matchers = ", ".join(f"{name}={json.dumps(value)}" for name, value in wanted.items())
    checks = [
        {
            "expr": f"count by ({', '.join(labels)}) (ALERTS{{{matchers}}})",
            "eval_time": f"{at}s",
            "exp_samples": [{"labels": _selector(one), "value": 1} for one in firing],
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
            [tool("promtool"), "test", "rules", "suite.yaml"], cwd=folder, capture_output=True, text=True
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
