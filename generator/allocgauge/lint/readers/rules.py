"""Prometheus rules, and the alert rules that Grafana manages."""

import re
from collections.abc import Iterator

from allocgauge.kit.lint.checks import Language, Query
from allocgauge.kit.lint.shape import Node, may_have
from allocgauge.lint import formats, structure
from allocgauge.lint.items import Flaw, Item
from allocgauge.lint.languages import NEEDS_VARIABLES, datadog, promql
from allocgauge.lint.readers.grafana import tree_of
from allocgauge.lint.values import Object, SourceText, dig, line_of, objects, string, strings

_ACTION = re.compile(r"\{\{([^{}]*)\}\}")
_LABEL = re.compile(r"\$labels\.(\w+)")
_TEST = re.compile(r"-?\s*(?:if|with|else if|or)\b")


def prometheus_rule(rule: Object) -> Iterator[Item]:
    kind = "alert" if "alert" in rule else "record"
    expression = query(string(rule, "expr"), kind, string(rule, kind))
    yield expression
    for message in strings([rule.get("annotations"), rule.get("labels")]):
        actions = _ACTION.findall(message)
        # A message that tests for a label is ready for its absence.
        tested = {label for action in actions if _TEST.match(action) for label in _LABEL.findall(action)}
        for label in sorted(set(_LABEL.findall(" ".join(actions))) - tested):
            if not may_have(expression.tree, label):
                yield Flaw(
                    structure.MESSAGE_TAG, line_of(message), expression.place, f"the result has no label '{label}'"
                )


def grafana_rule(rule: Object) -> Iterator[Query]:
    """The queries of a rule. Terraform names some keys differently, and gives each model as a JSON string."""
    name = string(rule, "title") or string(rule, "name")
    for step in objects(rule, "data"):
        model = step.get("model")
        if isinstance(model, SourceText) and model.lstrip().startswith("{"):
            model = formats.from_json(model)
        if text := string(model) or string(model, "expr") or string(model, "query"):
            datasources = dig(model, "datasource"), step.get("datasourceUid"), step.get("datasource_uid")
            yield query(text, "alert", name, NEEDS_VARIABLES if text is model else tree_of(model, *datasources))


def query(text: str, kind: str, name: str, tree: Node | None = None) -> Query:
    """A `Query` for this text, which is taken for PromQL unless it looks like a Datadog query."""
    language: Language = "datadog" if datadog.QUERY.search(text) else "prometheus"
    tree = tree or (datadog.parse(text) if language == "datadog" else promql.parse(text))
    place = f'{kind} "{name}"'
    return Query(text=text, line=line_of(text, name), place=place, language=language, tree=tree, caption=name)
