"""A monitoring mixin. It holds copies of the documents, because jsonnet-bundler vendors only its folder."""

from collections.abc import Iterator

from allocgauge.config.model import Config
from allocgauge.documents import Document, Kind, of_kind
from allocgauge.render.gitops.parts import has_alerts, rule_groups

_FOLDER = "deploy/mixin"
_MIXIN = """\
// Settings live in allocgauge's config: change them there, and generate again.
{{
  _config+:: {{}},
  prometheusRules+:: {{ groups+: import 'rules.json' }},
  prometheusAlerts+:: {{ groups+: import 'alerts.json' }},
  grafanaDashboards+:: {{
{dashboards}  }},
}}
"""


def files(documents: list[Document], config: Config) -> Iterator[Document]:
    boards, groups = of_kind(documents, Kind.GRAFANA_DASHBOARD), rule_groups(documents)
    if not (boards or groups):
        return
    imports = "".join(f"    '{board.key}.json': import 'dashboards/{board.key}.json',\n" for board in boards)
    yield Document(f"{_FOLDER}/mixin.libsonnet", _MIXIN.format(dashboards=imports))
    yield Document(f"{_FOLDER}/rules.json", [group for group in groups if not has_alerts(group)])
    yield Document(f"{_FOLDER}/alerts.json", [group for group in groups if has_alerts(group)])
    yield from (Document(f"{_FOLDER}/dashboards/{board.key}.json", board.body) for board in boards)
