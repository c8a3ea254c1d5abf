"""Lays a query out over indented lines, in the style of `promtool promql format`."""

import re
import textwrap

import promql_parser

from allocgauge.backends.prometheus.promql.text import STRING

_STRING = re.compile(STRING)
_PRINTED = re.compile(rf"{STRING}|\ufffd\d+_*")
_COMMENT_WIDTH = 100
_LONG_REGEX = 200  # the parser compiles each regular expression, which is slow for a list of many names


def laid_out(query: str) -> str:
    """The query over several lines, as promql_parser prints it.

    That library undoes escapes, drops a label's quotes and refuses some of Go's regular expressions. So such strings
    are swapped for stand-ins of the same length, and put back after printing.
    """
    strings: dict[str, str] = {}

    def hide(literal: re.Match[str]) -> str:
        is_label = query.startswith(("=", "!"), literal.end())
        is_regex = query.endswith("~", 0, literal.start())
        if not (
            is_label or "\\" in literal[0] or (is_regex and (len(literal[0]) > _LONG_REGEX or _is_refused(literal[0])))
        ):
            return literal[0]
        # No string holds this character, since `quote` escapes it.
        stand_in = f'"\ufffd{len(strings)}'.ljust(len(literal[0]) - 1, "_") + '"'
        strings[stand_in] = literal[0]
        return stand_in

    text = promql_parser.parse(_STRING.sub(hide, query)).prettify()
    return _PRINTED.sub(lambda literal: strings.get(literal[0], strings.get(f'"{literal[0]}"', literal[0])), text)


def _is_refused(regex: str) -> bool:
    try:
        promql_parser.parse(f"metric{{label=~{regex}}}")
    except ValueError:
        return True
    return False


def comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, _COMMENT_WIDTH, break_on_hyphens=False))


def explained(about: str, query: str) -> str:
    return f"{comment(about)}{laid_out(query)}\n"
