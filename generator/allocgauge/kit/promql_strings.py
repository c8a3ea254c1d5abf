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
    """Comments go too."""

    def hidden(found: re.Match[str]) -> str:
        if found[0].startswith("#"):
            return ""
        if not (found[2] or found[3]):
            raise ValueError(f"the string that starts with {found[0][:20]} is not closed")
        value_of(found[0])
        return f'"{strings.hide(found[0])}"'

    return _STRING_OR_COMMENT.sub(hidden, query)


def value_of(literal: str) -> str:
    """What a string stands for. A name that is not in quotes stands for itself."""
    if literal.startswith("`"):
        return literal[1:-1]
    parsed = promql_parser.parse(literal) if literal.startswith(('"', "'")) else None
    return parsed.val if isinstance(parsed, promql_parser.StringLiteral) else literal


def check_regex(pattern: str) -> None:
    """Go's syntax is RE2's, but its limit on size is higher."""
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        if not (cause := error.args[0].decode(errors="replace")).startswith("pattern too large"):
            raise ValueError(f"bad regular expression: {cause[:100]}") from None
