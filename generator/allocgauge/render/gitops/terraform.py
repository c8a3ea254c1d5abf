"""A Terraform module for each provider. They read the generated JSON files, so no query passes through HCL."""

from collections.abc import Iterator

from allocgauge.config.model import Config
from allocgauge.documents import Document, Kind, of_kind
from allocgauge.render.hcl import quote

_PROVIDER = """\
terraform {{
  required_providers {{
    {name} = {{
      source  = "{source}"
      version = ">= {version}"
    }}
  }}
}}
"""
_FOLDER = """\
variable "folder" {{
  description = "The title of the folder to create."
  type        = string
  default     = {title}
}}

variable "folder_uid" {{
  description = "The uid of an existing folder to use instead."
  type        = string
  default     = {uid}
}}

resource "grafana_folder" "this" {{
  count = var.folder_uid == null ? 1 : 0
  title = var.folder
}}
"""
_RESOURCES = """\
resource "{type}" "this" {{
  for_each = toset([
{paths}  ])

  {attribute} = {content}
{more}}}
"""
_FILE = 'file("${path.module}/../../../${each.key}")'
_ROLES = """\
variable "restricted_roles" {
  description = "The ids of the roles that may edit the dashboards. If this is null, no access list is sent."
  type        = list(string)
  default     = null
}
"""
_DATADOG_DASHBOARD = f"""\
jsonencode(merge(
    var.restricted_roles == null ? {{}} : {{ restricted_roles = var.restricted_roles }},
    jsondecode({_FILE}),
  ))"""
# The provider compares the whole of Datadog's reply, so whatever Datadog would add must be sent.
_DATADOG_MONITOR = f"""\
jsonencode([
    for monitor in [jsondecode({_FILE})] :
    merge(monitor, {{ options = merge({{ new_host_delay = 300 }}, try(monitor.options, {{}})) }})
  ][0])"""
_IN_FOLDER = "  folder      = coalesce(var.folder_uid, one(grafana_folder.this[*].uid))\n"


def modules(documents: list[Document], config: Config) -> Iterator[Document]:
    if boards := of_kind(documents, Kind.GRAFANA_DASHBOARD):
        uid = config.delivery.grafana_folder_uid
        yield _module(
            "grafana",
            _PROVIDER.format(name="grafana", source="grafana/grafana", version="3.0"),
            _FOLDER.format(title=quote(config.grafana_folder_title), uid=quote(uid) if uid else "null"),
            _resources("grafana_dashboard", "config_json", _FILE, boards, _IN_FOLDER),
        )
    boards, monitors = of_kind(documents, Kind.DATADOG_DASHBOARD), of_kind(documents, Kind.DATADOG_MONITOR)
    if boards or monitors:
        yield _module(
            "datadog",
            # Before 4.3, the provider takes fields about a monitor's access for drift, and rewrites it at every apply.
            _PROVIDER.format(name="datadog", source="DataDog/datadog", version="4.3"),
            _ROLES,
            _resources("datadog_dashboard_json", "dashboard", _DATADOG_DASHBOARD, boards),
            _resources("datadog_monitor_json", "monitor", _DATADOG_MONITOR, monitors),
        )


def _module(name: str, *blocks: str) -> Document:
    return Document(f"deploy/terraform/{name}/main.tf", "\n".join(blocks))


def _resources(resource_type: str, attribute: str, content: str, documents: list[Document], more: str = "") -> str:
    paths = "".join(f"    {quote(document.path)},\n" for document in documents)
    return _RESOURCES.format(type=resource_type, attribute=attribute, content=content, paths=paths, more=more)
