import json
import re
import subprocess
from pathlib import Path

import _jsonnet
import pytest
import yaml

from allocgauge.render.gitops.parts import split
from tests.support.forms import ODD_TITLE, generate, loaded, overrides, under
from tests.support.processes import tool


def plain_rules(files):
    texts = under(files, ("monitors/prometheus/", "queries/recording-rules/")).values()
    return rules_of(group for text in texts for group in loaded(text)[0]["groups"])


def rules_of(groups):
    return sorted(json.dumps(rule, sort_keys=True) for group in groups for rule in group["rules"])


def promtool_accepts(groups):
    Path("rules.yaml").write_text(json.dumps({"groups": groups}, ensure_ascii=False), "utf-8")
    result = subprocess.run([tool("promtool"), "check", "rules", "rules.yaml"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_form_is_written_unasked_and_one_that_is_dropped_goes(cli):
    assert list(under(generate(cli, ["mimir"]), "deploy/")) == ["deploy/mimir/allocgauge.yaml"]
    generate(cli, [])
    assert not Path("deploy").exists()


@pytest.mark.parametrize(
    ("off", "word"), [("prometheus", "grafana|sidecar|prometheus|mimir|mixin|provisioning"), ("datadog", "datadog")]
)
def test_forms_leave_out_a_backend_that_is_off(cli, off, word):
    paths = under(generate(cli, backends={off: False}), "deploy/")
    assert paths
    assert not [path for path in paths if re.search(word, path)]


def test_kubernetes_objects_hold_the_plain_documents(cli):
    settings = {"namespace": "mon", "labels": {"release": "no"}, "instance_selector": {"app": "1"}}
    files = generate(cli, delivery={"kubernetes": settings, "grafana_folder": ODD_TITLE}, alerts=overrides(30))
    listed = loaded(files["deploy/kubernetes/kustomization.yaml"])[0]["resources"]
    maps, boards, rules, datadog = (loaded(files[f"deploy/kubernetes/{name}"]) for name in listed)

    grafana_files = sorted(under(files, "dashboards/grafana/").values())
    assert sorted(text for config_map in maps for text in config_map["data"].values()) == grafana_files
    assert sorted(board["spec"]["json"] for board in boards) == grafana_files
    assert rules_of(group for resource in rules for group in resource["spec"]["groups"]) == plain_rules(files)
    for kind in ("dashboard", "monitor"):
        embedded = [resource["spec"]["jsonSpec"] for resource in datadog if resource["spec"]["type"] == kind]
        assert sorted(embedded) == sorted(under(files, f"{kind}s/datadog/").values())

    assert max(len(resource["spec"]["groups"][0]["rules"]) for resource in rules) == 20

    every = [*maps, *boards, *rules, *datadog]
    assert len({(resource["kind"], resource["metadata"]["name"]) for resource in every}) == len(every)
    for metadata in (resource["metadata"] for resource in every):
        assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,251}[a-z0-9])?", metadata["name"])
        assert (metadata["namespace"], metadata["labels"]["release"]) == ("mon", "no")
    assert maps[0]["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert "grafana_dashboard" not in boards[0]["metadata"]["labels"]
    assert boards[0]["spec"]["instanceSelector"] == {"matchLabels": {"app": "1"}}
    assert boards[0]["spec"]["folder"] == maps[0]["metadata"]["annotations"]["grafana_folder"] == ODD_TITLE


def test_a_large_object_asks_for_a_server_side_apply_and_one_too_large_is_refused(cli):
    def pad(kib):
        board = f"{{ title: 'Big', panels: [], description: '{'x' * 1024 * kib}' }}"
        Path("patch.jsonnet").write_text(
            f"{{ grafanaDashboards+: {{ big: {board}, small: {{ title: 'S', panels: [] }} }} }}"
        )

    pad(256)
    maps = loaded(generate(cli, ["sidecar"], {"patch": "patch.jsonnet"})["deploy/kubernetes/sidecar.yaml"])
    annotations = {
        config_map["metadata"]["name"]: config_map["metadata"]["annotations"].values() for config_map in maps
    }
    assert "ServerSideApply=true" in annotations["big"]
    assert "ServerSideApply=true" not in annotations["small"]
    pad(1024)
    code, _, err = cli("generate")
    assert code == 2
    assert "the ConfigMap big takes 1024 KiB" in err


def test_no_datadog_form_sends_an_access_list_unasked(cli):
    files = generate(cli, ["terraform", "datadog-operator"])
    module = files.pop("deploy/terraform/datadog/main.tf")
    assert re.search(r'variable "restricted_roles" \{[^}]*default += null', module)
    assert [path for path, text in files.items() if "restricted_roles" in text] == []


def test_the_datadog_module_asks_for_the_first_provider_that_gives_a_clean_plan(cli):
    """The provider's changelog for 4.3.0: datadog_monitor_json leaves `run_as` and `restricted` out of its diff."""
    module = generate(cli, ["terraform"])["deploy/terraform/datadog/main.tf"]
    assert re.search(r'source += "DataDog/datadog"\s+version = ">= 4\.3"', module)


def test_the_provisioning_file_keeps_dollars_from_grafanas_expansion(cli):
    files = generate(cli, ["provisioning"], {"grafana_folder": "US$ ${HOME}"}, name="prod")
    provider = {
        "name": "prod",
        "type": "file",
        "folder": "US$$ $${HOME}",
        "allowUiUpdates": False,
        "options": {"path": "/var/lib/grafana/dashboards/prod"},
    }
    assert loaded(files["deploy/provisioning/prod.yaml"]) == [{"apiVersion": 1, "providers": [provider]}]


@pytest.mark.matrix
def test_mimirs_groups_are_small_and_read_no_later_groups_record(cli):
    files = generate(cli, ["mimir"], yarn=True, name="prod", recording_rules=True, alerts=overrides(30))
    [namespace] = loaded(files["deploy/mimir/prod.yaml"])
    groups = namespace.pop("groups")
    assert namespace == {"namespace": "prod"}
    assert max(len(group["rules"]) for group in groups) == 20
    assert rules_of(groups) == plain_rules(files)
    rules = [rule for group in groups for rule in group["rules"]]
    last_written = {rule["record"]: index for index, rule in enumerate(rules) if "record" in rule}
    reads = [
        (last_written[name], index)
        for index, rule in enumerate(rules)
        for name in re.findall(r"[\w:]+", rule["expr"])
        if name in last_written
    ]
    assert reads
    assert all(written <= read for written, read in reads)  # a record that remembers reads itself
    promtool_accepts(groups)


@pytest.mark.parametrize(("scraped", "evaluated"), [("5s", "10s"), ("15s", "20s"), ("1m", "1m")])
def test_grafanas_import_gets_every_rule_at_an_interval_that_it_accepts(cli, scraped, evaluated):
    files = generate(cli, ["grafana-alerting"], name="prod", scrape_interval=scraped)
    [file] = loaded(files["deploy/grafana-alerting/prod.yaml"])
    groups = file.pop("groups")
    assert file == {"namespace": "prod-rules"}
    assert [(group["name"], group["interval"]) for group in groups] == [
        (f"prod-nomad-{kind}", evaluated) for kind in ("records", "alerts")
    ]
    plain = [rule.replace("{{ externalURL }}", r"\"$PROMETHEUS_URL\"") for rule in plain_rules(files)]
    assert any("| query" in rule for rule in plain)
    # Grafana's templates have no `query` function. All else on a page stays.
    assert rules_of(groups) == [re.sub(r"\\n\{\{- range printf .*\{\{- end \}\}", "", rule) for rule in plain]
    assert not any("| query" in rule for rule in rules_of(groups))
    promtool_accepts(groups)


def test_a_split_keeps_a_numerator_with_its_denominator():
    names = ["first:alone:sum", *(f"job:m{n}:{side}" for n in range(15) for side in ("used", "allocated"))]
    parts = split({"name": "g", "rules": [{"record": name} for name in names]})
    assert [[rule["record"] for rule in part["rules"]] for part in parts] == [names[:19], names[19:]]


def test_the_mixin_joins_another_and_its_rules_pass_promtool(cli):
    files = generate(cli, ["mixin"], yarn=True, recording_rules=True)
    vendored = Path("deploy/mixin").rename("vendored")
    program = f"""
        local theirs = {{ name: 'theirs', rules: [{{ alert: 'Down', expr: 'up == 0' }}] }};
        local mixin = {{ prometheusAlerts+:: {{ groups+: [theirs] }} }} + import '{vendored}/mixin.libsonnet';
        [mixin.prometheusRules.groups, mixin.prometheusAlerts.groups, mixin.grafanaDashboards]
    """
    records, alerts, boards = json.loads(_jsonnet.evaluate_snippet("user.jsonnet", program))
    assert alerts[0]["name"] == "theirs"
    assert all("record" in rule for group in records for rule in group["rules"])
    assert rules_of(records + alerts[1:]) == plain_rules(files)
    plain = map(json.loads, under(files, "dashboards/grafana/").values())
    assert boards == {f"{board['uid']}.json": board for board in plain}
    promtool_accepts(records + alerts)


def test_changing_a_threshold_changes_only_the_lines_that_hold_it(cli):
    before, after = (
        generate(cli, alerts={"NomadCpuOverReservation": {"thresholds": {"critical": at}}}) for at in (700, 900)
    )
    assert before.keys() == after.keys()
    changed = set()
    for path in before:
        for old, new in zip(before[path].splitlines(), after[path].splitlines(), strict=True):
            if old != new:
                changed.add(path)
                assert new == old.replace("700", "900").replace("679", "873")  # the monitor recovers 3% lower
    assert changed >= {
        "deploy/kubernetes/prometheus-operator.yaml",
        "deploy/kubernetes/datadog-operator.yaml",
        "deploy/mimir/allocgauge.yaml",
        "deploy/mixin/alerts.json",
    }


@pytest.mark.parametrize(
    ("delivery", "says"),
    [
        ({"forms": "terafrom"}, "did you mean 'terraform'?"),
        ({"kubernetes": {"namespace": "My Space"}}, "expected a Kubernetes namespace"),
        ({"kubernetes": {"labels": {"team": "a b"}}}, "expected a Kubernetes label value"),
        ({"patch": "gone.jsonnet"}, "there is no file gone.jsonnet"),
    ],
)
def test_bad_settings(cli, delivery, says):
    code, _, err = cli("generate", config=yaml.safe_dump({"delivery": delivery}))
    assert code == 2
    assert re.match(r"allocgauge\.yaml:\d+: delivery\.", err)
    assert says in err
