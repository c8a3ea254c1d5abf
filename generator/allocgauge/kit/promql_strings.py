"""PromQL's strings, read as Prometheus reads them.

promql-parser holds regular expressions to Rust's syntax, and undoes escapes in raw strings. So it is shown stand-ins.
"""

import re

import promql_parser
import re2

from allocgauge.kit.hidden import Hidden

# promql-parser's operators, as they print and as they are written.
MATCH_OPS = {"MatchOp.Equal": "=", "MatchOp.NotEqual": "!=", "MatchOp.Re": "=~", "MatchOp.NotRe": "!~"}
# The closing quote is optional, or each escaped quote in an unterminated string would start another search to the end.
_STRING_OR_COMMENT = re.compile(r"""(["'])(?:(?!\1)[^\\]|\\.)*+(\1)?|`[^`]*(`)?|#[^\n]*""", re.DOTALL)


def without_strings(query: str, strings: Hidden) -> str:
    """The query with a stand-in for each string, and without its comments."""

    def hidden(match: re.Match[str]) -> str:
        if match[0].startswith("#"):
            return ""
        if not (match[2] or match[3]):
            raise ValueError(f"the string that starts with {match[0][:20]} is not closed")
        value_of(match[0])
        return f'"{strings.hide(match[0])}"'

    return _STRING_OR_COMMENT.sub(hidden, query)


def value_of(literal: str) -> str:
    """The value of a string literal, with its escapes undone. A name that is not in quotes is returned as it is."""
    if literal.startswith("`"):
        return literal[1:-1]
    parsed = promql_parser.parse(literal) if literal.startswith(('"', "'")) else None
    return parsed.val if isinstance(parsed, promql_parser.StringLiteral) else literal


def check_regex(pattern: str) -> None:
    """Raises ValueError if Prometheus would refuse the pattern. Go's syntax is RE2's, with a higher limit on size."""
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        if not (cause := error.args[0].decode(errors="replace")).startswith("pattern too large"):
            raise ValueError(f"bad regular expression: {cause[:100]}") from None
