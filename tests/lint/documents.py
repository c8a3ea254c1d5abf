"""Made-up documents, each the smallest that holds a given query."""

import json

import yaml

from allocgauge.lint.engine import lint
from tests.support.packs import DEFAULTS, PACKS

MISTAKES = {mistake.id: mistake for pack in PACKS for mistake in pack.lint.mistakes}
PERCENT = 'avg(nomad_client_allocs_cpu_total_percent{exported_job="web"})'
DATADOG_PERCENT = "avg:nomad.client.allocs.cpu.total_percent{job:web}"


def panel(*queries, title="Usage", unit="", **more):
    targets = [{"refId": chr(ord("A") + index), "expr": query} for index, query in enumerate(queries)]
    return {
        "type": "timeseries",
        "title": title,
        "fieldConfig": {"defaults": {"unit": unit}},
        "targets": targets,
    } | more


def grafana(*panels, variables=(), **more):
    listed = [{"name": variable, "type": "custom"} if isinstance(variable, str) else variable for variable in variables]
    return {"title": "Board", "panels": list(panels), "templating": {"list": listed}} | more


def widget(formula, *queries, title="Usage"):
    named = [{"data_source": "metrics", "name": f"query{n}", "query": query} for n, query in enumerate(queries, 1)]
    return {"definition": {"title": title, "requests": [{"queries": named, "formulas": [{"formula": formula}]}]}}


def datadog(*widgets, variables=(), **more):
    listed = [{"name": name, "prefix": name} for name in variables]
    return {"title": "Board", "layout_type": "ordered", "widgets": list(widgets), "template_variables": listed} | more


def monitor(query, condition="> 80", **more):
    return {"name": "Busy", "type": "query alert", "query": f"avg(last_5m):{query} {condition}"} | more


def rules(query, name="Busy", **more):
    return {"groups": [{"name": "mine", "rules": [{"alert": name, "expr": query} | more]}]}


def jobspec(query):
    return f"""job "web" {{
  namespace = "shop"
  group "front" {{
    scaling {{
      max = 5
      policy {{
        check "load" {{
          query = {json.dumps(query)}
          strategy "target-value" {{ target = 80 }}
        }}
      }}
    }}
  }}
}}
"""


def write(path, document):
    """As its suffix says, unless it is text already."""
    if not isinstance(document, str):
        document = json.dumps(document, indent=2) if path.suffix == ".json" else yaml.safe_dump(document, width=10_000)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document)
    return path


def findings_in(path, document, config=None, notices=False):
    report = lint([write(path, document)], config or DEFAULTS)
    assert report.errors == []
    return report.findings + (report.notices if notices else [])
