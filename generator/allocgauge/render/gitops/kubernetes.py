"""Sidecar ConfigMaps and operators' resources, one file to a form, with a kustomization."""

import hashlib
import json
import re
from collections.abc import Iterator

from allocgauge import yamltext
from allocgauge.config.model import Config
from allocgauge.documents import Document, Json, Kind, of_kind
from allocgauge.errors import UsageError
from allocgauge.render.gitops.parts import has_alerts, rule_groups, split

_FOLDER = "deploy/kubernetes"
_OBJECT_LIMIT = 1024 * 1024
# A client-side apply copies the object into an annotation, and annotations may total 256 KiB.
_CLIENT_SIDE_LIMIT = 255 * 1024


def manifests(documents: list[Document], config: Config) -> Iterator[Document]:
    files = {}
    for name, form in _FORMS.items():
        if name in config.delivery.forms and (objects := list(form(documents, config))):
            files[f"{name}.yaml"] = yamltext.dump(*objects)
    if files:
        yield from (Document(f"{_FOLDER}/{name}", text) for name, text in files.items())
        kustomization = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
        yield Document(f"{_FOLDER}/kustomization.yaml", {**kustomization, "resources": list(files)})


def _config_maps(documents: list[Document], config: Config) -> Iterator[Json]:
    for board in of_kind(documents, Kind.GRAFANA_DASHBOARD):
        resource = _object(config, "v1", "ConfigMap", board.key, data={f"{board.key}.json": board.text()})
        resource["metadata"]["labels"] |= config.delivery.kubernetes.sidecar_labels
        resource["metadata"]["annotations"]["grafana_folder"] = config.grafana_folder_title
        yield resource


def _grafana_dashboards(documents: list[Document], config: Config) -> Iterator[Json]:
    uid = config.delivery.grafana_folder_uid
    for board in of_kind(documents, Kind.GRAFANA_DASHBOARD):
        spec = {
            "instanceSelector": {"matchLabels": config.delivery.kubernetes.instance_selector},
            **({"folderUID": uid} if uid else {"folder": config.grafana_folder_title}),
            "json": board.text(),
        }
        yield _object(config, "grafana.integreatly.org/v1beta1", "GrafanaDashboard", board.key, spec=spec)


def _prometheus_rules(documents: list[Document], config: Config) -> Iterator[Json]:
    for group in rule_groups(documents):
        # Records stay together, to be evaluated at one instant. Alerts grow with the overrides, and must be split.
        for part in split(group) if has_alerts(group) else [group]:
            yield _object(config, "monitoring.coreos.com/v1", "PrometheusRule", part["name"], spec={"groups": [part]})


def _datadog_resources(documents: list[Document], config: Config) -> Iterator[Json]:
    for kind, what in ((Kind.DATADOG_DASHBOARD, "dashboard"), (Kind.DATADOG_MONITOR, "monitor")):
        for document in of_kind(documents, kind):
            name, spec = f"{config.name}-{what}-{document.key}", {"type": what, "jsonSpec": document.text()}
            yield _object(config, "datadoghq.com/v1alpha1", "DatadogGenericResource", name, spec=spec)


_FORMS = {
    "sidecar": _config_maps,
    "grafana-operator": _grafana_dashboards,
    "prometheus-operator": _prometheus_rules,
    "datadog-operator": _datadog_resources,
}


def _object(config: Config, api_version: str, kind: str, name: str, **content: Json) -> Json:
    settings = config.delivery.kubernetes
    # Flux's variable substitution would empty ${datasource}.
    annotations = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    metadata = {
        "name": _object_name(name),
        **({"namespace": settings.namespace} if settings.namespace else {}),
        "labels": {
            "app.kubernetes.io/name": "allocgauge",
            "app.kubernetes.io/instance": config.name,
            **settings.labels,
        },
        "annotations": annotations,
    }
    resource = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}
    size = len(json.dumps(resource))
    if size > _OBJECT_LIMIT:
        raise UsageError(
            f"delivery.forms: the {kind} {name} takes {size // 1024} KiB, and Kubernetes allows 1024; "
            "set recording_rules: true, which shortens the queries"
        )
    if size > _CLIENT_SIDE_LIMIT:
        annotations["argocd.argoproj.io/sync-options"] = "ServerSideApply=true"
    return resource


def _object_name(name: str) -> str:
    """A name that has to be changed to be valid gets a digest, so that two names never become one."""
    valid = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:200].rstrip("-")
    return name if valid == name else f"{valid}-{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip("-")
