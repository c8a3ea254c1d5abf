"""Autoscaler policies: in a jobspec, in a policy file, or as the API returns them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import Aggregation, Filter, MetricSelector, Node
from allocgauge.lint.languages.promql import NOT_PROMQL
from allocgauge.lint.readers import rules
from allocgauge.lint.values import Object, objects, string

Trail = tuple[tuple[object, Object], ...]  # each key on the way down, with the object that holds it

_SHORTHAND = re.compile(r"(?:taskgroup_|node_)?(avg|sum|min|max|percentage-allocated)_[a-z]+(?:-allocated)?(?:/.*)?")


def policy(body: Object, trail: Trail) -> Iterator[Query]:
    for checks in objects(body, "check"):
        for name in checks:
            for check in objects(checks, name):
                if text := string(check, "query"):
                    query = rules.query(text, "check", str(name), _not_a_query(text.strip(), trail))
                    yield replace(query, caption="", scales=True)


def _not_a_query(text: str, trail: Trail) -> Node | None:
    """A plugin's name is the user's to choose, so its language is told from the query."""
    if found := _SHORTHAND.fullmatch(text):
        return Aggregation(found[1], MetricSelector(text, _target(trail)))
    return NOT_PROMQL if re.match(r"select\s", text, re.IGNORECASE) else None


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
    return tuple(Filter.matcher(label, "=", value) for label, value in found.items())
