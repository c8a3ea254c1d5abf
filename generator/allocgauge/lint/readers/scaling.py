"""Autoscaler policies: in a job's file, in a policy file, or as the API returns them."""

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
                    query = rules.query(text, "check", str(name), _in_another_language(text.strip(), trail))
                    yield replace(query, caption="", scales=True)


def _in_another_language(text: str, trail: Trail) -> Node | None:
    """The tree for the Autoscaler's shorthand, such as `avg_cpu`, or for InfluxQL. None for any other query.

    Users choose their plugins' names, so only the query's text can tell its language.
    """
    if shorthand := _SHORTHAND.fullmatch(text):
        return Aggregation(shorthand[1], MetricSelector(text, _target(trail)))
    return NOT_PROMQL if re.match(r"select\s", text, re.IGNORECASE) else None


def _target(trail: Trail) -> tuple[Filter, ...]:
    """Filters for what the policy scales. A shorthand query leaves that to the blocks around it."""
    names = {}
    for (key, holder), (next_key, _) in zip(trail, trail[1:] + trail[-1:], strict=True):
        if key in ("job", "group"):
            names[str(key)] = str(next_key)
        names |= {
            label: value
            for label, value in (
                ("namespace", string(holder, "namespace") or string(holder, "Namespace")),
                ("job", string(holder, "Name") if key == "TaskGroups" else string(holder, "Target", "Job")),
                ("group", string(holder, "Name") if key == "Scaling" else string(holder, "Target", "Group")),
            )
            if value
        }
    return tuple(Filter.matcher(label, "=", value) for label, value in names.items())
