"""The examples in the docs."""

import re
from textwrap import dedent

from tests.support.processes import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return [dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)]
