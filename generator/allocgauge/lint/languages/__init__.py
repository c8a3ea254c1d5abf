"""Parses queries to the nodes of `kit.lint.shape`. Bad text gives an `Unparsed` or `Unknown` node, never an error."""

import re

from allocgauge.kit.lint.shape import Unknown

# promql-parser takes quadratic time in a query's depth, and overflows the C stack on a very deep one.
MAX_DEPTH = 200
MAX_LENGTH = 500_000
TOO_COMPLEX = Unknown(
    f"it is past lint's limit of {MAX_DEPTH} chained or nested operators, or of {MAX_LENGTH:,} characters"
)
NEEDS_VARIABLES = Unknown("it does not parse without the values of its variables")
_TOKEN = re.compile(r"\{[^{}]*\}|([-+*/%^()<>\[]|[=!]=|\b(?:and|or|unless|atan2)\b)", re.IGNORECASE)


def too_complex(text: str) -> bool:
    """Whether the query is too long or too deep to parse safely. The depth is an upper bound, from its tokens."""
    operators, deepest = [0], [0]  # for each open bracket: the operators in it, and the deepest bracket in it
    for token in filter(None, _TOKEN.findall(text[:MAX_LENGTH])):
        if token == "(":
            operators.append(0)
            deepest.append(0)
        elif token == ")" and len(operators) > 1:
            closed = operators.pop() + deepest.pop() + 1
            deepest[-1] = max(deepest[-1], closed)
        else:
            operators[-1] += 1
    return len(text) > MAX_LENGTH or len(operators) + sum(operators) + max(deepest) > MAX_DEPTH
