"""Autoscaler policies: in a jobspec, in a policy file, or as the API returns them."""

import json
import re
from collections.abc import Iterator

from allocgauge.lint.languages import datadog, promql
from allocgauge.lint.values import Object, line_of, objects, string
from allocgauge.model.lint.checks import Language, Query
from allocgauge.model.lint.shape import VARIABLE, Filter, Node, Series, Word

Trail = tuple[tuple[object, Object], ...]  # each key on the way down, with the object that holds it

# A plugin's name is the user's to choose, so its language is told from the query.
_DATADOG = re.compile(r"\b(?:avg|sum|min|max):[\w.]+\{")
_SHORTHAND = re.compile(r"(?:taskgroup_|node_)?(?:avg|sum|min|max|percentage-allocated)_[a-z]+(?:-allocated)?(?:/.*)?")


def policy(body: Object, trail: Trail) -> Iterator[Query]:
    for checks in objects(body, "check"):
        for name in checks:
            for check in objects(checks, name):
                if text := string(check, "query"):
                    language, tree = _parse(text.strip(), trail)
                    place = f'check "{name}"'
                    yield Query(text=text, line=line_of(text), place=place, language=language, tree=tree, scales=True)


def _parse(text: str, trail: Trail) -> tuple[Language, Node]:
    if _SHORTHAND.fullmatch(text):
        return "prometheus", Series(text, _target(trail))
    if _DATADOG.search(text):
        return "datadog", datadog.parse(text)
    if re.match(r"select\s", text, re.IGNORECASE) or re.fullmatch(r"\$\{.*\}", text, re.DOTALL):
        return "prometheus", Word(text)
    return "prometheus", promql.parse(text)


def _target(trail: Trail) -> tuple[Filter, ...]:
    """What the policy scales, which a shorthand query leaves unsaid."""
    found = {}
    for (key, holder), (next_key, _) in zip(trail, trail[1:] + trail[-1:], strict=True):
        if key in ("job", "group"):
            found[str(key)] = str(next_key)
        found |= {
            label: value
            for label, value in (
                ("namespace", string(holder, "namespace") or string(holder, "Namespace")),
                ("job", string(holder, "Name") if key == "TaskGroups" else string(holder, "Target", "Job")),
                ("group", string(holder, "Name") if key == "Scaling" else string(holder, "Target", "Group")),
            )
            if value
        }
    literal = {label: value for label, value in found.items() if not VARIABLE.search(value)}
    return tuple(Filter(label, "=", value, f"{label}={json.dumps(value)}") for label, value in literal.items())
