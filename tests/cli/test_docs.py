"""Every config that the docs show is valid, and every link between pages leads somewhere."""

import re

import pytest
import yaml

from tests.support.packs import DEFAULTS
from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def configs():
    for page in PAGES:
        for index, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)):
            data = yaml.safe_load(text)
            if isinstance(data, dict) and data.keys() & type(DEFAULTS).model_fields.keys() - {"name", "version"}:
                yield pytest.param(text, id=f"{page.relative_to(ROOT)}-{index}")


@pytest.mark.parametrize("text", list(configs()))
@pytest.mark.matrix_except("docs/configuration.md-*", "docs/lint.md-*", "docs/upgrading.md-*")
def test_a_documented_config_generates(cli, tmp_path, text):
    if patch := re.search(r"patch: ([\w.]+)", text):
        (tmp_path / patch[1]).write_text("{}")
    code, _, err = cli("generate", config=text)
    assert (code, err) == (0, "")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text(encoding="utf-8"))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [
        (file, anchor) for file, anchor in targets if not file.exists() or (anchor and anchor not in anchors(file))
    ] == []
