"""Refreshes every committed file that is generated. The golden tests compare the same files."""

from pathlib import Path

from allocgauge.api import parse_config
from allocgauge.build import build
from allocgauge.documents import Document
from allocgauge.output import Folder
from allocgauge.plugins import installed_packs
from scripts import checks_reference, datadog_coverage, references
from scripts.built_in import hide_other_packs
from scripts.config_schema import config_schema

ROOT = Path(__file__).parents[1]


def default_pack():
    return Folder(ROOT, {document.path: document.text() for document in build(parse_config({}))})


def reference_documents():
    return [
        Document("schema/allocgauge.schema.json", config_schema()),
        Document("docs/reference/signals.md", references.signals_page()),
        Document("docs/reference/alerts.md", references.alerts_page()),
        Document("docs/reference/yarn-exporter.md", references.exporter_page()),
        Document("docs/reference/options.md", references.options_page()),
        Document("docs/reference/findings.md", references.findings_page()),
        Document("docs/reference/config.md", references.config_page()),
        Document("docs/reference/datadog-coverage.md", datadog_coverage.page()),
        Document("docs/reference/checks.md", checks_reference.markdown(installed_packs())),
    ]


if __name__ == "__main__":
    hide_other_packs()
    default_pack().write()
    for document in reference_documents():
        (ROOT / document.path).write_text(document.text(), encoding="utf-8")
