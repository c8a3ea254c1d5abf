"""The provider file that has Grafana read the generated dashboards from disk."""

from collections.abc import Iterator

from allocgauge.config.model import Config
from allocgauge.documents import Document, Kind, of_kind


def provider(documents: list[Document], config: Config) -> Iterator[Document]:
    if not of_kind(documents, Kind.GRAFANA_DASHBOARD):
        return
    delivery = config.delivery
    entry = {
        "name": config.name,
        "type": "file",
        "folder": _literal(config.grafana_folder_title),
        **({"folderUid": delivery.grafana_folder_uid} if delivery.grafana_folder_uid else {}),
        "allowUiUpdates": False,
        "options": {"path": _literal(delivery.provisioning_path or f"/var/lib/grafana/dashboards/{config.name}")},
    }
    yield Document(f"deploy/provisioning/{config.name}.yaml", {"apiVersion": 1, "providers": [entry]})


def _literal(text: str) -> str:
    """Grafana expands environment variables in these files."""
    return text.replace("$", "$$")
