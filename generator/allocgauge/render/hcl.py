"""Writing HCL, with every string literal."""

import json
import re
from collections.abc import Iterable, Mapping

# HCL has JSON's escapes except these two. A backslash is listed so that it is never read as the start of one.
_ESCAPES = {r"\b": r"\u0008", r"\f": r"\u000c", r"\\": r"\\"}
_ESCAPE = re.compile(r"\\[bf\\]")


def quote(text: str) -> str:
    literal = _ESCAPE.sub(lambda found: _ESCAPES[found[0]], json.dumps(text, ensure_ascii=False))
    return literal.replace("${", "$${").replace("%{", "%%{")


def attributes(values: Mapping[str, str | float | bool]) -> str:
    width = max(map(len, values), default=0)
    return "\n".join([f"{name.ljust(width)} = {_literal(value)}" for name, value in values.items()])


def _literal(value: str | float | bool) -> str:
    return quote(value) if isinstance(value, str) else str(value).lower()


def block(kind: str, labels: Iterable[str], *parts: str) -> str:
    # No string spans lines, so every line is indented but the blank ones.
    body = "\n\n".join(filter(None, parts)).replace("\n", "\n  ").replace("\n  \n", "\n\n")
    return f"{' '.join([kind, *map(quote, labels)])} {{\n  {body}\n}}"
