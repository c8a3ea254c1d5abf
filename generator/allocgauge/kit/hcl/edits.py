"""Sets numbers and adds blocks, and leaves the rest of the text as its author wrote it."""

import re
from collections.abc import Iterable, Mapping, Sequence

from allocgauge.kit.diff import Splice
from allocgauge.kit.hcl.blocks import Block, outline

Contents = Mapping[str, "int | str | Contents"]  # by name: an attribute's value as it is written, or a block

_REST_OF_LINE = re.compile(r"(?:[ \t]|/\*.*?\*/)*+(?:(?:#|//)[^\r\n]*+)?(?=\r?\n)", re.DOTALL)
_BEFORE_COMMENT = re.compile(r"[ \t]*+(?=#|//)")


def with_numbers(text: str, block: Block, numbers: Mapping[str, int], order: Sequence[str], step: str) -> Splice:
    """Sets attributes that are plain numbers or absent. A new one follows the attributes before it in `order`."""
    splices, added, position = [], dict[int, dict[str, int]](), block.body_start
    for name in order:
        if attribute := block.attributes.get(name):
            position = attribute.end
            if name in numbers:
                source = f'"{numbers[name]}"' if attribute.source.startswith('"') else str(numbers[name])
                splices.append(Splice(attribute.end - len(attribute.source), attribute.end, source))
        elif name in numbers:
            added.setdefault(position, {})[name] = numbers[name]
    inserted = [(position, _lines(contents, step)) for position, contents in added.items()]
    old, new = text[block.start : block.end], _rewritten(text, block, splices, inserted, step)
    indent = _indent(text, block.start)
    return Splice(block.start, block.end, _aligned(new, indent) if _aligned(old, indent) == old else new)


def with_blocks(text: str, block: Block, contents: Contents, step: str) -> Splice:
    """Adds to the end of the block. `step` is one level of the file's indentation."""
    ends = [item.end for item in block.items]
    inserted = max(ends, default=block.body_start), [""] * bool(ends) + _lines(contents, step)
    return Splice(block.start, block.end, _rewritten(text, block, [], [inserted], step))


def inner_indent(text: str, block: Block, step: str) -> str:
    """The indentation of the block's own lines, or one step more than the block's if it has none."""
    last = max((item.start for item in block.items), default=0)
    return _indent(text, last) if "\n" in text[block.start : last] else _indent(text, block.start) + step


def _spliced(text: str, splices: Iterable[Splice], start: int = 0, end: int | None = None) -> str:
    """The text from `start` to `end`, with splices that lie there and do not overlap."""
    pieces = []
    for splice in sorted(splices):
        pieces += [text[start : splice.start], splice.text]
        start = splice.end
    return "".join(pieces) + text[start:end]


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _lines(contents: Contents, step: str) -> list[str]:
    width = max((len(name) for name, value in contents.items() if isinstance(value, int | str)), default=0)
    lines: list[str] = []
    for name, value in contents.items():
        if isinstance(value, int | str):
            lines.append(f"{name:{width}} = {value}")
        else:
            lines += [*[""] * bool(lines), f"{name} {{", *(line and step + line for line in _lines(value, step)), "}"]
    return lines


def _rewritten(text: str, block: Block, splices: list[Splice], inserted: list[tuple[int, list[str]]], step: str) -> str:
    """The block's text with the splices, and with new lines after the line of each position."""
    newline = "\r\n" if text[text.find("\n", block.start) - 1] == "\r" else "\n"
    indent = inner_indent(text, block, step)

    def broken(lines: Iterable[str]) -> str:
        return "".join(newline + (line and indent + line) for line in lines)

    ends = [rest.end() for position, _ in inserted if (rest := _REST_OF_LINE.match(text, position))]
    if len(ends) == len(inserted):
        added = [Splice(end, end, broken(lines)) for end, (_, lines) in zip(ends, inserted, strict=True)]
        return _spliced(text, [*splices, *added], block.start, block.end)
    # A block on one line can hold one attribute at most, so it is opened up.
    body = _spliced(text, splices, block.body_start, block.end - 1).strip()
    lines = [*[body] * bool(body), *(line for _, lines in inserted for line in lines)]
    return f"{text[block.start : block.body_start]}{broken(lines)}{newline}{_indent(text, block.start)}}}"


def _aligned(text: str, indent: str) -> str:
    """One block, with the `=` and then the comments of neighbouring lines in columns, as HCL's formatter has them."""
    [block] = outline(text := indent + text).blocks
    names = [(item.start + len(name), item) for name, item in block.attributes.items() if "\n" not in item.source]
    text = _in_columns(text, [(name_end, item.end - len(item.source)) for name_end, item in names], " = ")
    [block] = outline(text).blocks
    ends = sorted([block.body_start, *(item.end for item in block.items)])
    before_comments = [gap.span() for end in ends if (gap := _BEFORE_COMMENT.match(text, end))]
    return _in_columns(text, before_comments, " ").removeprefix(indent)


def _in_columns(text: str, gaps: Sequence[tuple[int, int]], filling: str) -> str:
    """Fills each gap, after as many spaces as bring it level with the gaps on the lines next to its own."""
    runs: list[list[tuple[int, int, int]]] = []
    for start, end in gaps:
        if not runs or text.count("\n", runs[-1][-1][0], start) != 1:
            runs.append([])
        runs[-1].append((start, end, start - text.rfind("\n", 0, start)))
    splices = []
    for run in runs:
        furthest = max(column for *_, column in run)
        splices += [Splice(start, end, " " * (furthest - column) + filling) for start, end, column in run]
    return _spliced(text, splices)
