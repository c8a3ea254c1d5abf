"""The last step of a build: the user's patch, and then the forms that wrap the patched documents."""

from collections.abc import Callable, Iterable

from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.render.gitops import (
    datadog_integration,
    grafana_alerting,
    kubernetes,
    mimir,
    mixin,
    provisioning,
    terraform,
)
from allocgauge.render.gitops.patch import patched

_FORMS: dict[str, Callable[[list[Document], Config], Iterable[Document]]] = {
    "provisioning": provisioning.provider,
    "terraform": terraform.modules,
    "datadog-integration": datadog_integration.assets,
    "mixin": mixin.files,
    "mimir": mimir.namespace,
    "grafana-alerting": grafana_alerting.rule_file,
}


def deliver(documents: list[Document], config: Config) -> list[Document]:
    if config.delivery.patch:
        documents = patched(documents, config.delivery.patch, config)
    wrapped = [
        file for name, form in _FORMS.items() if name in config.delivery.forms for file in form(documents, config)
    ]
    return [*documents, *wrapped, *kubernetes.manifests(documents, config)]
