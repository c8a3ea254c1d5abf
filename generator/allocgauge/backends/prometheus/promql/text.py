"""PromQL's syntax: strings, selectors and operator precedence."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import NamedTuple

from allocgauge.expr.wildcards import ANY
from allocgauge.model.prometheus import Matcher, Series

ATOM = 6  # the precedence of what never needs brackets
STRING = r'"(?:[^"\\]|\\.)*"'  # a regular expression for a string, as `quote` writes it
_PRECEDENCE = {"or": 1, "and": 2, "unless": 2, "+": 4, "-": 4, "*": 5, "/": 5}
_COMPARISON = 3
_LONGEST_ROW = 8
_REGEX_SPECIALS = re.compile(r"[\\.+*?()|\[\]{}^$]")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]")


class Text(NamedTuple):
    text: str
    precedence: int = ATOM

    def within(self, precedence: int) -> str:
        """The text as an operand of an operator with this precedence, in brackets if it needs them."""
        return self.text if self.precedence >= precedence else f"({self.text})"


def quote(value: str) -> str:
    """A string literal. Grafana would expand `$name` and `[[name]]` even inside one, so those are escaped too."""
    literal = _UNPRINTABLE.sub(lambda character: f"\\u{ord(character[0]):04x}", json.dumps(value, ensure_ascii=False))
    return literal.replace("$", r"\x24").replace("[[", r"\x5b\x5b")


def any_of(values: Iterable[str], wildcards: bool = False) -> str:
    """A regular expression for exactly these values."""

    def escaped(special: re.Match[str]) -> str:
        return ".*" if wildcards and special[0] == ANY else f"\\{special[0]}"

    return "|".join(_REGEX_SPECIALS.sub(escaped, value) for value in values)


def matcher(label: str, op: str, value: str) -> str:
    """Prometheus 3 takes any label name, in quotes."""
    return f"{label if label.isascii() and label.isidentifier() else quote(label)}{op}{quote(value)}"


def selector(series: Series, matchers: Sequence[str]) -> str:
    by_name = [Matcher("__name__", "=~", series.name)] if series.pattern else []
    # For `label!=""`, Prometheus 2 reads every value of the label. It is left out where an equality implies it.
    implied = {Matcher(text.partition('="')[0], "!=", "") for text in matchers if not text.endswith('=""')}
    of_series = [*by_name, *(required for required in series.matchers if required not in implied)]
    inner = ",".join(dict.fromkeys([*starmap(matcher, of_series), *matchers]))
    return ("" if series.pattern else series.name) + (f"{{{inner}}}" if inner else "")


def binary(left: Text, op: str, right: Text, matching: str = "") -> Text:
    precedence = _PRECEDENCE.get(op, _COMPARISON)
    operator = f"{op} {matching}" if matching else op
    return Text(f"{left.within(precedence)} {operator} {right.within(precedence + 1)}", precedence)


def union(atoms: Iterable[str]) -> Text:
    parts = list(atoms)
    # Each `or` in a row nests one level deeper, which is costly to parse and to lay out. So long rows are bracketed.
    while len(parts) > _LONGEST_ROW:
        parts = [
            f"({' or '.join(parts[start : start + _LONGEST_ROW])})" for start in range(0, len(parts), _LONGEST_ROW)
        ]
    return Text(" or ".join(parts), ATOM if len(parts) == 1 else _PRECEDENCE["or"])


def aggregate(reducer: str, labels: Iterable[str], arguments: str) -> str:
    by = ", ".join(labels)
    return f"{reducer} by ({by}) ({arguments})" if by else f"{reducer}({arguments})"


def on(labels: Iterable[str]) -> str:
    return f"on ({', '.join(labels)})"


def with_label(vector: str, label: str, value: str) -> str:
    return f'label_replace({vector}, "{label}", {quote(value.replace("$", "$$"))}, "", "")'


def copy_label(vector: str, new: str, old: str) -> str:
    return f'label_replace({vector}, "{new}", "$1", "{old}", "(.+)")'
