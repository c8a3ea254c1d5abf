"""How the documents reach their servers: where `push` puts them, which GitOps forms wrap them, and the user's patch."""

from typing import Annotated, Literal

from allocgauge.kit.settings.fields import File, KubernetesLabels, KubernetesNamespace, Name, matching, one_or_more
from allocgauge.kit.settings.section import Section

Form = Literal[
    "provisioning",
    "sidecar",
    "grafana-operator",
    "prometheus-operator",
    "datadog-operator",
    "datadog-integration",
    "terraform",
    "mixin",
    "mimir",
    "grafana-alerting",
]


class Kubernetes(Section):
    namespace: KubernetesNamespace | None = None
    """The namespace of every object. Without it, whoever applies them chooses."""
    labels: KubernetesLabels = {}
    """Labels for every object, such as the `release` that Prometheus's `ruleSelector` asks for."""
    sidecar_labels: KubernetesLabels = {"grafana_dashboard": "1"}
    """The labels by which Grafana's sidecar finds dashboard ConfigMaps."""
    instance_selector: KubernetesLabels = {"dashboards": "grafana"}
    """The labels of the `Grafana` objects that the Grafana operator loads the dashboards into. Kubernetes refuses to
    change them on a `GrafanaDashboard` that exists: delete the objects, and apply them again."""


class Delivery(Section):
    grafana_folder: Name | None = None
    """The title of the top-level Grafana folder for the dashboards. The default is `name`."""
    grafana_folder_uid: Annotated[str, matching(r"[A-Za-z0-9_-]{1,40}", "a Grafana uid")] | None = None
    """The uid of an existing folder, at any depth, to use instead."""
    grafana_datasource_type: Annotated[str, matching(r"[a-z0-9][a-z0-9-]*", "a plugin's id, such as prometheus")] = (
        "prometheus"
    )
    """The plugin whose data sources the dashboards offer. From Grafana 13, Amazon's managed Prometheus is
    `grafana-amazonprometheus-datasource`, and Azure's is `grafana-azureprometheus-datasource`."""
    grafana_datasource: Annotated[str, matching(r"[^$\[\]]{1,190}", "a data source's uid or name")] | None = None
    """The uid or name of the data source on which the dashboards open. The default is the first of its type."""
    patch: File | None = None
    """A Jsonnet file that changes the generated documents, relative to this config."""
    forms: Annotated[tuple[Form, ...], one_or_more(Form)] = ()
    """The GitOps forms to write under `deploy/`."""
    provisioning_path: Name | None = None
    """Where Grafana sees the `dashboards/grafana` folder. The default is `/var/lib/grafana/dashboards/NAME`."""
    kubernetes: Kubernetes = Kubernetes()
