"""The real kustomize, OpenTofu and Grafana provider on the generated forms."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from allocgauge.sync.diff import differences
from tests.support.fake_datadog import FakeDatadog
from tests.support.fake_grafana import TOKEN, FakeGrafana
from tests.support.forms import ODD_TITLE, generate, loaded, overrides, under
from tests.support.processes import ROOT

DATADOG_FOLDERS = ("dashboards/datadog/", "monitors/datadog/")
COMPUTED = {"id", "url", "org_id", "author_handle", "multi", "overall_state", "draft_status", "deleted", "silenced"}
COMPUTED |= {"created", "created_at", "modified", "modified_at"}


def run(*command, **options):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def installed(package):
    return Path(run(ROOT / "scripts/install-tool", package).strip())


@pytest.fixture
def tofu(tmp_path):
    """Runs offline: the only provider comes from a folder, under the address that the module asks for."""
    program = installed("opentofu=1.11.5") / "tofu"
    prefix = installed("terraform-provider-grafana=4.29.0").parent
    provider = prefix / "plugins/registry.terraform.io/hashicorp/grafana"
    mirror = tmp_path / "mirror/registry.opentofu.org/grafana/grafana"
    for platform in provider.glob("*/*"):
        (mirror / platform.parent.name).mkdir(parents=True)
        (mirror / platform.relative_to(provider)).symlink_to(platform)
    settings = tmp_path / "tofurc"
    only_the_mirror = f'provider_installation {{\n  filesystem_mirror {{\n    path = "{tmp_path}/mirror"\n  }}\n}}\n'
    settings.write_text(only_the_mirror)
    environment = os.environ | {"TF_CLI_CONFIG_FILE": str(settings), "CHECKPOINT_DISABLE": "1"}
    return lambda *arguments: run(program, *arguments, "-no-color", env=environment)


def test_kustomize_builds_every_object_unchanged(cli):
    settings = {"grafana_folder": ODD_TITLE, "kubernetes": {"namespace": "mon", "labels": {"release": "1"}}}
    files = under(generate(cli, delivery=settings, yarn=True, alerts=overrides(30)), "deploy/kubernetes/")
    del files["deploy/kubernetes/kustomization.yaml"]
    built = loaded(run(installed("kustomize=5.8.1") / "kustomize", "build", "deploy/kubernetes"))

    def by_name(objects):
        return {(resource["kind"], resource["metadata"]["name"]): resource for resource in objects}

    assert by_name(built) == by_name(resource for text in files.values() for resource in loaded(text))
    assert {resource["kind"] for resource in built} == {
        "ConfigMap",
        "GrafanaDashboard",
        "PrometheusRule",
        "DatadogGenericResource",
    }


def test_the_grafana_module_validates_and_applies(cli, tofu):
    files = generate(cli, ["terraform"], {"grafana_folder": ODD_TITLE}, yarn=True)
    tofu("fmt", "-check", "-diff", "-recursive")
    with FakeGrafana() as grafana:
        Path("main.tf").write_text(f"""
            terraform {{
              required_providers {{ grafana = {{ source = "grafana/grafana" }} }}
            }}
            provider "grafana" {{
              url  = "{grafana.url}"
              auth = "{TOKEN}"
            }}
            module "pack" {{ source = "./deploy/terraform/grafana" }}
        """)
        tofu("init")
        tofu("validate")
        tofu("apply", "-auto-approve")
    [folder] = grafana.folders.values()
    assert folder["title"] == ODD_TITLE
    for board in map(json.loads, under(files, "dashboards/grafana/").values()):
        saved = grafana.dashboards[board["uid"]]
        assert saved["meta"]["folderUid"] == folder["uid"]
        assert [panel["targets"] for panel in saved["dashboard"]["panels"] if "targets" in panel] == [
            panel["targets"] for panel in board["panels"] if "targets" in panel
        ]


def sent_by_the_datadog_module(tofu, *options):
    """{path: document}. No current Datadog provider is packaged, so the built-in terraform_data stands in for it."""
    module = Path("deploy/terraform/datadog/main.tf")
    text = module.read_text()
    text = text[text.index("variable") :]
    for kind in ("dashboard", "monitor"):
        text = text.replace(f'"datadog_{kind}_json" "this"', f'"terraform_data" "{kind}"')
        text = text.replace(f"  {kind} =", "  input =")
    module.write_text(text)
    chdir = f"-chdir={module.parent}"
    tofu(chdir, "apply", "-auto-approve", *options)
    resources = json.loads(tofu(chdir, "show", "-json"))["values"]["root_module"]["resources"]
    return {resource["index"]: json.loads(resource["values"]["input"]) for resource in resources}


def as_the_provider_compares(node):
    """Less what resource_datadog_monitor_json.go and resource_datadog_dashboard_json.go leave out of a diff."""
    if isinstance(node, list):
        return [as_the_provider_compares(item) for item in node]
    if not isinstance(node, dict):
        return node
    kept = {key: value for key, value in node.items() if key not in COMPUTED}
    if kept.get("restricted_roles") is None:
        kept.pop("restricted_roles", None)
    if not kept.get("is_read_only"):
        kept.pop("is_read_only", None)
    return {key: as_the_provider_compares(value) for key, value in kept.items()}


def test_the_datadog_module_sends_every_document_as_datadog_will_return_it(cli, tofu):
    files = under(generate(cli, ["terraform"], yarn=True, alerts=overrides(3)), DATADOG_FOLDERS)
    tofu("fmt", "-check", "-diff", "-recursive")
    sent = sent_by_the_datadog_module(tofu)
    assert sent.keys() == files.keys()
    with FakeDatadog(adds_access_list=False) as datadog:
        for path, document in sent.items():
            add = datadog.add_monitor if path.startswith("monitors") else datadog.add_dashboard
            assert as_the_provider_compares(add(document)) == as_the_provider_compares(document)
            plain = json.loads(files[path])
            assert "restricted_roles" not in document
            if path.startswith("monitors"):
                assert as_the_provider_compares(add(plain)) != as_the_provider_compares(plain)
            assert all(difference.unasked for difference in differences(document, plain))


@pytest.mark.parametrize("roles", [["sre"], []])
def test_the_datadog_module_takes_an_access_list(cli, tofu, roles):
    generate(cli, ["terraform"])
    sent = sent_by_the_datadog_module(tofu, f"-var=restricted_roles={json.dumps(roles)}")
    assert sent["dashboards/datadog/nomad.json"]["restricted_roles"] == roles
