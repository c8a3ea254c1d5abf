"""The examples in the docs."""

import re
from textwrap import dedent

from tests.support.processes import ROOT


def examples(page, section=None):
    """[(language, text)] of a page, or of what stands under one of its `##` headings."""
    text = (ROOT / page).read_text(encoding="utf-8")
    if section:
        [text] = (part for part in text.split("\n## ") if part.startswith(f"{section}\n"))
    return [(language, dedent(block)) for language, block in re.findall(r"```(\w*)\n(.*?) *```", text, re.DOTALL)]


def blocks(page, language):
    return [block for found, block in examples(page) if found == language]


def commands(block):
    """[(command, the lines of output shown for it)]. In a block with no prompt, every line is a command."""
    parts = re.split(r"^\$ ", block, flags=re.MULTILINE)[1:] or block.splitlines()
    return [(command, shown) for command, *shown in map(str.splitlines, parts)]
