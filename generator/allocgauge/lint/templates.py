"""Strips Go's templates, Jinja and HCL's directives, so that the document around them can be parsed.

Nothing is rendered. Each branch of a condition is tried in turn, and a value is left as a variable.
"""

import re
from collections.abc import Iterator

from allocgauge.kit.hidden import Hidden

_QUOTED = r'"[^"\n]*+"|`[^`]*+`'
_ACTION = re.compile(
    rf"\{{\{{(?:{_QUOTED}|[^{{}}\"`])*+\}}\}}"  # Helm, consul-template, Jinja
    rf"|\[\[(?=[\s.$-]|[a-z]\w*[ \]])(?:{_QUOTED}|[^\[\]\"`])*+\]\]"  # Go's, with square brackets as delimiters
    r"|\{%[^{}]*%\}|\{#[^{}]*#\}|%\{[^{}]*\}"  # Jinja's statements and comments, HCL's directives
    r"|\$\{[^{}]*\}"  # templatefile(), envsubst
)
_KEYWORD = re.compile(r"..[-~+]?\s*(\w+|/\*|\$\w+\s*:?=)")
_OPENS = frozenset({"if", "range", "with", "for", "define", "block", "raw", "macro"})
_BRANCHES = frozenset({"else", "elif"})
_CLOSES = frozenset({"end", "endif", "endfor", "endblock", "endraw", "endmacro"})
_MOST_BRANCHES = 4
_LOOK_BACK = 200
_IN_ANY_DOCUMENT = re.compile(r"\{\{\s*+(?:[#^/]?[\w.]+\s*\}|\$labels|\$value)|\$\{|\[\[\w+\]\]")
_NOT_IN_A_STRING = re.compile(r"^[ \t-]*(?:[\w\"./-]+[ \t]*[:=][ \t]*)?\Z", re.MULTILINE)
_LINE_START = re.compile(r"^[ \t]*\Z", re.MULTILINE)
_LINE_END = re.compile(r"[ \t]*$", re.MULTILINE)


def _keyword(action: str) -> str:
    """The action's keyword, such as `if`; "silent" for another action that prints nothing; "" if it prints a value."""
    word = keyword[1] if (keyword := _KEYWORD.match(action)) and not action.startswith("$") else ""
    if word in _OPENS | _BRANCHES | _CLOSES:
        return word
    return "silent" if action.startswith(("{%", "{#")) or word.endswith(("=", "*")) else ""


def is_template(text: str) -> bool:
    """A legend's `{{job}}`, a message's `{{ $value }}` and a variable in a string do not make a file a template."""
    actions = _ACTION.finditer(text)
    return any(not _IN_ANY_DOCUMENT.match(action[0]) or _follows(_NOT_IN_A_STRING, action) for action in actions)


def _follows(pattern: re.Pattern[str], action: re.Match[str]) -> bool:
    return pattern.search(action.string, max(action.start() - _LOOK_BACK, 0), action.start()) is not None


def has_conditions(text: str) -> bool:
    return any(_keyword(action) for action in _ACTION.findall(text))


def branches(text: str) -> Iterator[str]:
    """The text with the first branch of each condition, then with the second, and so on. Lines keep their numbers."""
    return iter(dict.fromkeys(_with_branch(text, number) for number in range(_MOST_BRANCHES)))


def _with_branch(text: str, wanted: int) -> str:
    blocks: list[list[list[str]]] = [[[]]]  # for each open block, the pieces of each of its branches

    def close() -> None:
        alternatives = ["".join(pieces) for pieces in blocks.pop()]
        # A block that holds only a comma separates the items of a loop. The loop is read once, so the comma goes.
        chosen = -1 if alternatives[0].strip() == "," else min(wanted, len(alternatives) - 1)
        blocks[-1][-1] += (
            branch if index == chosen else "\n" * branch.count("\n") for index, branch in enumerate(alternatives)
        )

    position = 0
    for action in _ACTION.finditer(text):
        if word := _keyword(action[0]):
            blocks[-1][-1] += (text[position : action.start()], "\n" * action[0].count("\n"))
            position = action.end()
            if word in _OPENS:
                blocks.append([[]])
            elif word in _BRANCHES and len(blocks) > 1:
                blocks[-1].append([])
            elif word in _CLOSES and len(blocks) > 1:
                close()
    blocks[-1][-1].append(text[position:])
    while len(blocks) > 1:
        close()
    return "".join(blocks[0][0])


def without_values(text: str, values: Hidden) -> str:
    """Replaces each action by a placeholder. An action alone on its line stands for a whole block, and is dropped."""

    def hidden(action: re.Match[str]) -> str:
        alone = _follows(_LINE_START, action) and _LINE_END.match(text, action.end())
        return ("" if alone else values.hide(action[0].replace("\n", " "))) + "\0" * action[0].count("\n")

    # An action's own line breaks go after the line on which it ends, so that later lines keep their numbers.
    lines = _ACTION.sub(hidden, text).split("\n")
    return "\n".join(line.replace("\0", "") + "\n" * line.count("\0") for line in lines)
