"""One faulty query is found, on its own line, however it is wrapped."""

import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocgauge.lint.engine import lint
from tests.lint.documents import (
    DATADOG_PERCENT,
    PERCENT,
    datadog,
    findings_in,
    grafana,
    jobspec,
    monitor,
    panel,
    rules,
    widget,
    write,
)  # fmt: skip
from tests.support.packs import DEFAULTS

BOARD = grafana(panel("up"), panel(PERCENT))
DATADOG_BOARD = datadog({"definition": {"type": "group", "widgets": [widget("query1", DATADOG_PERCENT)]}})
MONITOR = monitor(DATADOG_PERCENT)
POLICY = {"check": [{"load": [{"query": PERCENT, "source": "prometheus"}]}]}
RULE_FILE = f"groups:\n- name: mine\n  rules:\n  - record: cpu\n    expr: |\n      {PERCENT}\n"
POLICY_FILE = f'scaling "pool" {{\n policy {{\n  check "load" {{\n   query = <<-Q\n    {PERCENT}\n   Q\n  }}\n }}\n}}\n'


def block(head, text):
    return f"{head}: |\n{textwrap.indent(text, '    ')}\n"


FORMS = {
    "bare.json": BOARD,
    "api.json": {"dashboard": BOARD, "meta": {"slug": "board"}},
    "list.json": [grafana(panel("up")), BOARD],
    "resource.yaml": {"apiVersion": "dashboard.grafana.app/v1beta1", "spec": BOARD},
    "collapsed-row.json": grafana({"type": "row", "panels": [panel(PERCENT)]}),
    "old-rows.json": {"title": "Board", "rows": [{"panels": [panel(PERCENT)]}]},
    "library-panel.json": {"result": {"model": panel(PERCENT)}},
    "v2.json": {
        "layout": {},
        "elements": {
            "a": {"spec": {"data": {"spec": {"queries": [{"spec": {"query": {"spec": {"expr": PERCENT}}}}]}}}}
        },
    },
    "configmap.yaml": block("kind: Namespace\n---\nkind: ConfigMap\ndata:\n  a.json", json.dumps(BOARD, indent=2)),
    "configmap.json": {"kind": "ConfigMap", "data": {"a.json": json.dumps(BOARD, indent=2)}},
    "operator.yaml": block("kind: GrafanaDashboard\nspec:\n  json", json.dumps(BOARD, indent=2)),
    "rules.yml": rules(PERCENT),
    "block.rules": RULE_FILE,
    "rules-configmap.yaml": block("kind: ConfigMap\ndata:\n  rules.yml", RULE_FILE),
    "prometheusrule.yaml": {"kind": "List", "items": [{"kind": "PrometheusRule", "spec": rules(PERCENT)}]},
    "rules-api.json": {"data": {"groups": [{"rules": [{"type": "alerting", "name": "Busy", "query": PERCENT}]}]}},
    "grafana-alert.yaml": {"groups": [{"rules": [{"condition": "A", "data": [{"model": {"expr": PERCENT}}]}]}]},
    "datadog.json": DATADOG_BOARD,
    "datadog-legacy.json": datadog({"definition": {"requests": [{"q": f"avg:system.load.1{{*}}, {DATADOG_PERCENT}"}]}}),
    "datadogdashboard.yaml": {"spec": {"layoutType": "ordered", "widgets": json.dumps(DATADOG_BOARD["widgets"])}},
    "monitor.json": MONITOR,
    "monitors.json": [{"type": "log alert", "query": 'logs("nomad").last("5m") > 1'}, MONITOR],
    "asset.json": {"version": 2, "definition": MONITOR},
    "datadogmonitor.yaml": {
        "kind": "DatadogMonitor",
        "spec": MONITOR | {"options": {"thresholds": {"critical": "80"}}},
    },
    "generic.yaml": block("kind: DatadogGenericResource\nspec:\n  jsonSpec", json.dumps(MONITOR, indent=2)),
    "monitor.tf": f'resource "datadog_monitor" "a" {{\n type = "query alert"\n query = "{MONITOR["query"]}"\n}}',
    "web.nomad": jobspec(PERCENT),
    "web.nomad.tpl": jobspec(PERCENT),
    "datadog.nomad.hcl": jobspec(DATADOG_PERCENT),
    "policy.hcl": POLICY_FILE,
    "autoscaler.nomad": f'job "a" {{\n template {{\n  data = <<EOF\n{POLICY_FILE}EOF\n }}\n}}\n',
    "job.json": {"Job": {"Name": "web", "TaskGroups": [{"Name": "front", "Scaling": {"Policy": POLICY}}]}},
    "policy.json": {"scaling": {"pool": {"policy": {"check": {"load": {"query": PERCENT}}}}}},
    "cpu.txt": DATADOG_PERCENT,
    "slo.yaml": {"slos": [{"name": "cpu", "sli": {"raw": {"error_ratio_query": PERCENT}}}]},
    "module.tf": f'module "cpu" {{\n query = "{MONITOR["query"]}"\n}}',
    "locals.tf": f"""locals {{
  by = {{ cpu = {json.dumps(PERCENT)} }}
}}
resource "mimir_rule_group_alerting" "a" {{
  dynamic "rule" {{
    for_each = {{ for name, query in local.by : upper(name) => query }}
    iterator = one
    content {{
      alert = one.key
      expr  = one.value
    }}
  }}
}}""",
    "for-each.tf": f"""resource "datadog_monitor" "a" {{
  for_each = toset(["a", "b"])
  type     = var.type
  query    = "avg(${{var.window}}):{DATADOG_PERCENT} ${{var.comparator}} ${{lookup(var.limits, each.key, 80)}}"
}}""",
    "formulas.tf": f'''resource "datadog_dashboard" "a" {{
  widget {{
    group_definition {{
      widget {{
        query_value_definition {{
          request {{
            formula {{ formula_expression = "a" }}
            query {{
              metric_query {{
                name  = "a"
                query = "{DATADOG_PERCENT}"
              }}
            }}
          }}
        }}
      }}
    }}
  }}
}}''',
    "heredoc.tf": f"""variable "title" {{ default = "CPU" }}
resource "grafana_rule_group" "a" {{
  rule {{
    data {{
      model = <<-EOT
        {{"title": "${{var.title}}", "hide": false,
         "expr": {json.dumps(PERCENT)}}}
      EOT
    }}
  }}
}}""",
    "helm.yaml": f"""{{{{- if .Values.on }}}}
metadata:
  name: {{{{ include "chart.name" . }}}}-rules
  labels:
    {{{{- toYaml .Values.labels | nindent 4 }}}}
groups:
- rules:
  - alert: Busy
    {{{{- if .Values.strict }}}}
    expr: up == 0
    {{{{- else }}}}
    expr: {PERCENT} > {{{{ .Values.limit | default 80 }}}}
    {{{{- end }}}}
    annotations:
      summary: {{{{`{{{{ $labels.task }}}}`}}}} is busy
{{{{- end }}}}""",
    "rules.yml.j2": f"{{% for job in jobs %}}\n- alert: {{{{ job }}}}\n  expr: {PERCENT}\n{{% endfor %}}",
    "board.json.tftpl": json.dumps(BOARD | {"id": "ID", "uid": "${uid}"}, indent=2).replace('"ID"', "${id}"),
    "pack.nomad.tpl": "[[- /* scaled */ -]]\n[[ $max := 5 ]]\n"
    + jobspec(PERCENT).replace('namespace = "shop"', '[[ template "namespace" . ]]').replace("5", "[[ $max ]]")
    + "datacenters = [ [[ range $at, $name := .names ]][[ if $at ]],[[ end ]][[ $name | quote ]][[ end ]] ]",
    "wrapped-action.yaml": "{{ if .on }}\na: >-\n  {{ $value\n  | humanize }}%.\n{{ end }}\n" + RULE_FILE,
    "cpu.promql": PERCENT,
    "saved-as.txt": json.dumps(BOARD, indent=2),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_query_is_found_on_its_line(name, findings):
    (finding,) = findings(FORMS[name], name)
    assert finding.check.id == "nomad-total-percent"
    assert "total_percent" in finding.path.read_text().splitlines()[finding.line - 1]


def test_terraform_reads_a_variable_from_another_file_of_its_module(tmp_path):
    write(tmp_path / "variables.tf", 'variable "metric" {\n default = "nomad.client.allocs.cpu.total_percent"\n}')
    write(tmp_path / "main.tf", 'resource "datadog_monitor" "a" {\n query = "avg(last_5m):avg:${var.metric}{*} > 1"\n}')
    [finding] = lint([tmp_path], DEFAULTS).findings
    assert (finding.path.name, finding.line, finding.check.id) == ("main.tf", 2, "nomad-total-percent")


@pytest.mark.parametrize("name", ["bare.json", "configmap.yaml", "policy.hcl"])
def test_a_file_saved_on_windows_reads_the_same(name, findings):
    (clean,) = findings(FORMS[name], name)
    clean.path.write_bytes(b"\xef\xbb\xbf" + clean.path.read_bytes().replace(b"\n", b"\r\n"))
    assert lint([clean.path], DEFAULTS).findings == [clean]


@pytest.mark.parametrize(
    "query",
    [
        "rate(x[$__rate_interval])",
        "max_over_time(x[${v}:$__interval] offset -$v)",
        "rate(x[[[v]]])",
        "topk($v, x) * ${v:raw}",
        "sum by ($v, task) (x)",
        'x{$v="a", b=~"${v:regex}"}',
        "$v(x)",
        'x{$v, a="b" $v}',
        "rate(x[5m * 2] offset 0s) * 1_000",
        "${v}_total{a='b'} # costs $5 (roughly",
    ],
)
def test_variables_do_not_hide_a_mistake(query, ids):
    assert ids(grafana(panel(f"{PERCENT} + {query}"), variables=["v"])) == ["nomad-total-percent"]


@pytest.mark.parametrize(
    "target",
    [
        {"expr": 'sum(rate({job="nomad"} |= "error" [5m]))'},
        {"expr": "not promql at all", "datasource": {"type": "loki"}},
        {"expr": "up $comparison"},
        {"expr": ""},
    ],
)
def test_what_is_not_known_to_be_promql_is_left_alone(target, ids):
    assert ids(grafana(panel(targets=[target]), variables=["comparison"])) == []


def test_a_template_inside_a_jobspec_does_not_hide_its_policy(ids):
    template = (
        'job "b" {\n template {\n  data = <<EOF\ngroups:\n{{ range services }}\n- expr: up\n{{ end }}\nEOF\n }\n}'
    )
    assert ids(jobspec(PERCENT) + template, "web.nomad") == ["nomad-total-percent"]


def _locations(value, at=()):
    yield at
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _locations(inner, (*at, key))


@pytest.mark.parametrize(
    "name",
    [
        "collapsed-row.json",
        "v2.json",
        "rules.yml",
        "grafana-alert.yaml",
        "datadog.json",
        "datadogmonitor.yaml",
        "job.json",
    ],
)
def test_a_value_of_the_wrong_type_anywhere_is_no_crash(name, tmp_path):
    for *above, last in filter(None, _locations(FORMS[name])):
        for wrong in (None, 7, "text", [None, {}], {"a": []}):
            holder = document = json.loads(json.dumps(FORMS[name]))
            for key in above:
                holder = holder[key]
            holder[last] = wrong
            assert lint([write(tmp_path / "odd.json", document)], DEFAULTS).queries <= 3


@given(st.lists(st.sampled_from([*"(){}[]\"'$,:*/-> ", "sum", " by ", PERCENT, DATADOG_PERCENT, "1e999", "0", " OR "])))
def test_any_text_as_a_query_is_no_crash(tmp_path_factory, pieces):
    text = "".join(pieces)
    documents = [grafana(panel(text)), rules(text), monitor(text), datadog(widget(text, text))]
    assert all(finding.line > 0 for finding in findings_in(tmp_path_factory.mktemp("any") / "any.json", documents))
