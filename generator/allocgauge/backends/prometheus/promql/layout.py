"""A query over indented lines, in the style of `promtool promql format`."""

import re
import textwrap

import promql_parser

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_PRINTED = re.compile(rf"{_STRING.pattern}|\ufffd\d+_*")
_COMMENT_WIDTH = 100


def laid_out(query: str) -> str:
    """The printer undoes escapes, drops a label's quotes and refuses some of Go's regular expressions.

    So it sees stand-ins of the same length.
    """
    strings: dict[str, str] = {}

    def hide(found: re.Match[str]) -> str:
        is_label = query.startswith(("=", "!"), found.end())
        is_regex = query.endswith("~", 0, found.start())
        if not (is_label or "\\" in found[0] or (is_regex and _is_refused(found[0]))):
            return found[0]
        # No string holds this character, since `quote` escapes it.
        stand_in = f'"\ufffd{len(strings)}'.ljust(len(found[0]) - 1, "_") + '"'
        strings[stand_in] = found[0]
        return stand_in

    text = promql_parser.parse(_STRING.sub(hide, query)).prettify()
    return _PRINTED.sub(lambda found: strings.get(found[0], strings.get(f'"{found[0]}"', found[0])), text)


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
