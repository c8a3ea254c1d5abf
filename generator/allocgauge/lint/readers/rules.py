"""Prometheus rules, and the alert rules that Grafana manages."""

import re
from collections.abc import Iterator

from allocgauge.lint import structure
from allocgauge.lint.items import Flaw, Item
from allocgauge.lint.languages import promql
from allocgauge.lint.readers.grafana import reads_prometheus
from allocgauge.lint.values import Object, line_of, objects, string, strings
from allocgauge.model.lint.checks import Query
from allocgauge.model.lint.shape import may_have

_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_LABEL = re.compile(r"\$labels\.(\w+)")
_TEST = re.compile(r"-?\s*(?:if|with|else if|or)\b")


def prometheus_rule(rule: Object) -> Iterator[Item]:
    kind = "alert" if "alert" in rule else "record"
    found = query(string(rule, "expr"), kind, string(rule, kind))
    yield found
    for message in strings([rule.get("annotations"), rule.get("labels")]):
        actions = _ACTION.findall(message)
        # A message that tests for a label is ready for its absence.
        tested = {label for action in actions if _TEST.match(action) for label in _LABEL.findall(action)}
        for label in sorted(set(_LABEL.findall(" ".join(actions))) - tested):
            if not may_have(found.tree, label):
                yield Flaw(structure.MESSAGE_TAG, line_of(message), found.place, f"the result has no label '{label}'")


def grafana_rule(rule: Object) -> Iterator[Query]:
    for step in objects(rule, "data"):
        for model in objects(step, "model"):
            if string(model, "expr") and reads_prometheus(model.get("datasource"), step.get("datasourceUid")):
                yield query(model["expr"], "alert", string(rule, "title"))


def query(text: str, kind: str, name: str) -> Query:
    place = f'{kind} "{name}"'
    return Query(
        text=text, line=line_of(text, name), place=place, language="prometheus", tree=promql.parse(text), caption=name
    )
