"""The queries of a dashboard or monitor that the user's patch has added or changed.

Every other document carries its queries. A patch gives back only JSON, whose queries may be the user's own text.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from allocgauge.documents import Document, EmittedQuery, Json, Kind

# A monitor's window, then its figure, then its comparison and threshold: `min(last_5m):FIGURE > 90`.
_MONITOR_QUERY = re.compile(r"\s*\w+\((?:\w+\(\w+\)\s*,\s*)?\w+\)\s*:(.+?)(?:[<>]=?|[=!]=)\s*[^<>=\s]+\s*", re.DOTALL)
_GROUPING = re.compile(r" by \{([^{}]*)\}")
_SCOPE_WITH_VARIABLES = re.compile(r"\{([^{}]*\$[^{}]*)\}")


def with_patched_queries(document: Document) -> Document:
    if document.is_patched and document.kind == Kind.DATADOG_DASHBOARD:
        return replace(document, queries=tuple(_of_widgets(document.body)))
    if document.is_patched and document.kind == Kind.DATADOG_MONITOR:
        return replace(document, queries=tuple(_of_monitor(document.body)))
    return document


def _of_monitor(monitor: Json) -> Iterator[EmittedQuery]:
    if parts := _MONITOR_QUERY.fullmatch(monitor["query"]):
        keys = frozenset(key.strip() for grouping in _GROUPING.findall(parts[1]) for key in grouping.split(","))
        yield EmittedQuery("datadog", parts[1].strip(), group_keys=keys)


def _of_widgets(node: Any, title: str = "") -> Iterator[EmittedQuery]:
    """A patch may add widgets of any kind, so requests for metrics are looked for at every depth."""
    match node:
        case {"queries": [*queries]}:
            if all(query.get("data_source") == "metrics" for query in queries):
                for text in _formulas_with_their_queries(node):
                    yield EmittedQuery("datadog", _SCOPE_WITH_VARIABLES.sub(_without_variables, text), title)
        case dict():
            for child in node.values():
                yield from _of_widgets(child, node.get("title", title))
        case list():
            for child in node:
                yield from _of_widgets(child, title)


def _formulas_with_their_queries(request: Json) -> list[str]:
    queries = {query["name"]: query["query"] for query in request["queries"]}
    formulas = [formula["formula"] for formula in request.get("formulas", ())] or list(queries)
    return [re.sub(r"\w+", lambda word: queries.get(word[0], word[0]), formula) for formula in formulas]


def _without_variables(scope: re.Match[str]) -> str:
    """The scope as it is while every template variable is at `*`."""
    separator = " AND " if " AND " in scope[1] else ","
    return "{" + (separator.join(part for part in scope[1].split(separator) if "$" not in part) or "*") + "}"
