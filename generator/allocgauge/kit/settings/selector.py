"""The label matchers that a config adds to every query."""

import re

import promql_parser

from allocgauge.kit.hidden import Hidden
from allocgauge.kit.promql_strings import MATCH_OPS, check_regex, value_of, without_strings
from allocgauge.model.prometheus import Matcher

_SHOWN = 200


def parse_selector(selector: str) -> tuple[Matcher, ...]:
    try:
        return _matchers(selector)
    except ValueError as error:
        shown = selector if len(selector) <= _SHOWN else f"{selector[:_SHOWN]}..."
        raise ValueError(f'expected label matchers such as env="prod", got {shown!r}: {error}') from None


def _matchers(selector: str) -> tuple[Matcher, ...]:
    strings = Hidden("string")
    inner = without_strings(selector, strings).strip().removeprefix("{").removesuffix("}")
    if re.search("[{}]", inner):
        raise ValueError("only label matchers are allowed, with no metric's name and nothing after the braces")
    parsed = promql_parser.parse(f"metric{{{inner}}}")
    if not isinstance(parsed, promql_parser.VectorSelector) or parsed.matchers.or_matchers:
        raise ValueError("separate them with commas")
    matchers = tuple(
        Matcher(
            value_of(strings.restore(matcher.name)),
            MATCH_OPS[str(matcher.op)],
            value_of(strings.restore(matcher.value)),
        )
        for matcher in parsed.matchers.matchers
    )
    for label, op, value in matchers:
        if label in ("", "__name__"):
            raise ValueError(f"{label!r} is not a label")
        if "~" in op:
            check_regex(value)
    return matchers
