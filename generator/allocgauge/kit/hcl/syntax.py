"""python-hcl2's parse tree."""

import re

import hcl2
from lark import LarkError, Token, Tree

Syntax = Tree[Token]


class BrokenHcl(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"broken HCL: {cause}")
        self.line = line


def parsed_body(text: str) -> Syntax:
    try:
        [body] = parts_of(hcl2.parses_to_tree(text))
    except LarkError as error:
        raise BrokenHcl(max(getattr(error, "line", 1), 1), str(error).splitlines()[0][:100]) from None
    return body


def parts_of(tree: Syntax) -> list[Syntax]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    return re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", character, text)
