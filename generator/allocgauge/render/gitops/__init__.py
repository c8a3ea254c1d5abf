"""The last step of a build: the user's patch, and then the forms that wrap the patched documents."""

from collections.abc import Callable, Iterable

from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.render.gitops import (
    datadog_integration,
    kubernetes,
    mixin,
    provisioning,
    rulers,
    terraform,
)
from allocgauge.render.gitops.patch import patched

_FORMS: dict[str, Callable[[list[Document], Config], Iterable[Document]]] = {
    "provisioning": provisioning.provider,
    "terraform": terraform.modules,
    "datadog-integration": datadog_integration.assets,
    "mixin": mixin.files,
    "mimir": rulers.for_mimir,
    "grafana-alerting": rulers.for_grafana,
}


def deliver(documents: list[Document], config: Config) -> list[Document]:
    if config.delivery.patch:
        documents = patched(documents, config.delivery.patch, config)
    wrapped = [
        file for name, form in _FORMS.items() if name in config.delivery.forms for file in form(documents, config)
    ]
    return [*documents, *wrapped, *kubernetes.manifests(documents, config)]


def how_to_load_rules(config: Config) -> str:
    """What `push` says last, since it cannot load the rules itself."""

    def first(form: str) -> str:
        return "run generate" if form in config.delivery.forms else f"add `{form}` to delivery.forms, run generate"

    return (
        "push does not load Prometheus rules. List the generated files in Prometheus's rule_files.\n"
        f"For Mimir, {first('mimir')}, and then:\n"
        f"  mimirtool rules sync --namespaces={config.name} {rulers.mimir_path(config)}\n"
        f"With no ruler, as on Grafana Cloud, {first('grafana-alerting')}, and import\n"
        f"  {rulers.grafana_path(config)} in Grafana, under Alerting, Alert rules."
    )
