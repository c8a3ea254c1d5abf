"""The label matchers that a config adds to every query."""

import promql_parser

from allocgauge.model.prometheus import Matcher

# promql_parser's operators, as they print and as they are written.
MATCH_OPS = {"MatchOp.Equal": "=", "MatchOp.NotEqual": "!=", "MatchOp.Re": "=~", "MatchOp.NotRe": "!~"}


def parse_selector(selector: str) -> tuple[Matcher, ...]:
    if not (inner := selector.strip().removeprefix("{").removesuffix("}").strip()):
        return ()
    try:
        parsed = promql_parser.parse(f"metric{{{inner}}}")
    except ValueError as error:
        raise ValueError(f'expected label matchers such as env="prod", got {selector!r}: {error}') from None
    if not isinstance(parsed, promql_parser.VectorSelector) or parsed.matchers.or_matchers:
        raise ValueError(f'expected only label matchers such as env="prod", got {selector!r}')
    return tuple(Matcher(one.name, MATCH_OPS[str(one.op)], one.value) for one in parsed.matchers.matchers)
