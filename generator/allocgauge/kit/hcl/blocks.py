"""A file's blocks and attributes, each with its position in the text. No expression is evaluated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lark import Token, Tree

from allocgauge.kit.hcl.syntax import BrokenHcl, Syntax, parsed_body, parts_of, unescaped

_PLAIN_STRING = re.compile(r'"((?:(?![$%]\{)[^"\\]|\\(?!U(?!000|0010)).)*+)"')
_PLAIN_NUMBER = re.compile(r'"?(-?[0-9]{1,12})"?')


class Attribute(NamedTuple):
    start: int
    end: int
    source: str  # of the value, which ends at `end`

    @property
    def number(self) -> int | None:
        """The value, if it is a whole number, bare or in quotes."""
        return int(plain[1]) if (plain := _PLAIN_NUMBER.fullmatch(self.source)) else None


@dataclass
class Block:
    kind: str
    label: str  # the first label, as it is written
    start: int
    body_start: int  # just after the opening brace
    end: int  # just after the closing brace
    attributes: dict[str, Attribute] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    @property
    def items(self) -> list["Attribute | Block"]:
        return [*self.attributes.values(), *self.blocks]

    def each(self, kind: str) -> list["Block"]:
        return [block for block in self.blocks if block.kind == kind]

    def first(self, kind: str) -> "Block | None":
        return next(iter(self.each(kind)), None)

    def generates(self, kind: str) -> bool:
        """Whether a `dynamic` block in this one makes blocks of that kind."""
        return any(block.label.strip('"') == kind for block in self.each("dynamic"))


def plain_string(source: str) -> str | None:
    """The value of a string in quotes, or None for any other expression."""
    return unescaped(plain[1]) if (plain := _PLAIN_STRING.fullmatch(source)) else None


def outline(text: str) -> Block:
    """The whole file, as a block of no kind."""
    return _filled(Block("", "", 0, 0, len(text)), _body(text), text)


def comments(text: str) -> Iterator[str]:
    return (str(token) for gap in _body(text).find_data("new_line_or_comment") for token in gap.children)


def _body(text: str) -> Syntax:
    # The parser refuses a byte order mark. A space in its place keeps every position.
    return parsed_body(re.sub(r"\A\ufeff", " ", text))


def _filled(block: Block, body: Syntax, text: str) -> Block:
    end = 0  # of the item before
    for item in parts_of(body):
        *head, inner = parts_of(item)
        name, label, *_ = (*(text[part.meta.start_pos : part.meta.end_pos] for part in head), "")
        start = item.meta.start_pos
        # python-hcl2 lets both of these through.
        if end and "\n" not in text[end:start]:
            raise BrokenHcl(item.meta.line, f"{name} needs a line of its own")
        if item.data == "attribute" and name in block.attributes:
            raise BrokenHcl(item.meta.line, f"{name} is set twice")
        if item.data == "block":
            opening, end = (child.end_pos or 0 for child in item.children if isinstance(child, Token))
            block.blocks.append(_filled(Block(name, label, start, opening, end), inner, text))
        else:
            end = _value_end(inner)
            block.attributes[name] = Attribute(start, end, text[inner.meta.start_pos : end])
    return block


def _value_end(node: Syntax | Token) -> int:
    """The tree of a sum takes in the comments and line breaks after it, and that of a heredoc its last line break."""
    while isinstance(node, Tree):
        node = [child for child in node.children if getattr(child, "data", "") != "new_line_or_comment"][-1]
    return (node.start_pos or 0) + len(node.rstrip("\r\n"))
