"""Those of HCL's functions with which people build queries. One that cannot be worked out raises an exception."""

import json
import re
from collections.abc import Callable
from typing import Any

from allocgauge.lint.values import Computed


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _format(pattern: str, *values: object) -> str:
    left = iter(values)

    def filled(verb: re.Match[str]) -> str:
        if verb[2] == "%":
            return "%"
        value = values[int(verb[1]) - 1] if verb[1] else next(left)
        return json.dumps(value) if verb[2] == "q" else as_text(value)

    return re.sub(r"%[-+# 0-9.]{0,9}(?:\[(\d+)\])?([a-zA-Z%])", filled, pattern)


def _known(*values: Any) -> tuple[Any, ...]:
    if any(isinstance(each, Computed) for each in values):
        raise ValueError("not known yet")
    return values


def _flatten(value: object) -> list[object]:
    return [each for inner in value for each in _flatten(inner)] if isinstance(value, list) else [value]


def _same(value: object) -> object:
    return value


FUNCTIONS: dict[str, Callable[..., object]] = {
    # Readers take a document as data or as text, so there is no need to turn one into the other.
    **dict.fromkeys(("jsonencode", "yamlencode", "jsondecode", "yamldecode", "nonsensitive"), _same),
    **dict.fromkeys(("toset", "tolist", "tomap", "tostring", "tonumber", "chomp", "trimspace", "distinct"), _same),
    "format": _format,
    "join": lambda separator, parts: separator.join(map(as_text, *_known(parts))),
    "replace": lambda text, old, new: text if len(text) * len(new) > 10**7 else text.replace(old, new),
    "lower": lambda text: str.lower(*_known(text)),
    "upper": lambda text: str.upper(*_known(text)),
    "merge": lambda *maps: {key: value for each in maps if isinstance(each, dict) for key, value in each.items()},
    "concat": lambda *lists: [item for each in lists if isinstance(each, list) for item in each],
    "flatten": lambda value: _flatten(*_known(value)),
    "keys": lambda mapping: list(mapping.keys()),
    "values": lambda mapping: list(mapping.values()),
    "lookup": lambda mapping, key, *default: mapping.get(*_known(key), *default),
    "try": lambda *values: next(each for each in values if not isinstance(each, Computed)),
    "coalesce": lambda *values: next(each for each in values if each not in (None, "")),
}
