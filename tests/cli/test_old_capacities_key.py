"""The old key `yarn.prometheus.capacities` is read as `kind.capacities`."""

import jsonschema
import pytest
import yaml

from scripts.config_schema import config_schema
from tests.support.packs import configured


def kinds(keys):
    """The kind of each source, for these keys under `yarn.prometheus`."""
    settings = configured(yarn={"prometheus": yaml.safe_load(f"{{{keys}}}")}).yarn.prometheus
    return [source.kind.model_dump(exclude_none=True) for source in settings.each_source]


@pytest.mark.parametrize("capacities", ["relative", "absolute"])
def test_the_old_key_gives_the_same_config_as_the_new_one(capacities):
    old = configured(yarn={"prometheus": {"capacities": capacities}})
    assert old == configured(yarn={"prometheus": {"kind": {"capacities": capacities}}})


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ("capacities: detect", {}),
        ("capacities: null", {}),
        ("capacities: detect, kind: {capacities: absolute}", {"capacities": "absolute"}),
        ("capacities: absolute, kind: {capacities: absolute}", {"capacities": "absolute"}),
        ("capacities: absolute, kind: null", {"capacities": "absolute"}),
        ("capacities: relative, kind: {release: old}", {"capacities": "relative", "release": "old"}),
        ("capacities: relative, kind: {scheduler: fair}", {"scheduler": "fair"}),
    ],
)
def test_the_old_key_joins_the_rest_of_the_kind(keys, kind):
    assert kinds(keys) == [kind]


@pytest.mark.parametrize(
    ("entry", "kind"),
    [
        ("", {"capacities": "absolute", "release": "old"}),
        ("capacities: relative", {"capacities": "relative", "release": "old"}),
        ("capacities: detect", {"release": "old"}),
        ("kind: {node_labels: true}", {"capacities": "absolute", "node_labels": True}),
        ("kind: {capacities: relative}", {"capacities": "relative"}),
        ("kind: {scheduler: fair}", {"scheduler": "fair"}),
    ],
)
def test_an_entry_of_sources_inherits_the_old_key_and_the_kind_separately(entry, kind):
    sources = f"[{{selector: 'dc=\"a\"', {entry}}}, {{selector: 'dc=\"b\"'}}]"
    assert kinds(f"cluster_label: dc, capacities: absolute, kind: {{release: old}}, sources: {sources}") == [
        kind,
        {"capacities": "absolute", "release": "old"},
    ]


def test_the_old_key_of_an_entry_overrides_the_shared_kind():
    assert kinds("kind: {capacities: absolute}, sources: [{capacities: relative}]") == [{"capacities": "relative"}]


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        (
            ["kind: {capacities: absolute}", "capacities: relative"],
            "4: yarn.prometheus.capacities: kind.capacities says absolute; remove this key",
        ),
        (
            ["sources:", "- exporter: jmx", "- kind: {capacities: relative}", "  capacities: absolute"],
            "6: yarn.prometheus.sources[1].capacities: kind.capacities says relative; remove this key",
        ),
        (["capacities: absolut"], "3: yarn.prometheus.capacities: unknown value 'absolut'; did you mean 'absolute'"),
        (["capacities: [absolute]"], "3: yarn.prometheus.capacities: unknown value"),
        (["capacities: absolute", "kind: capacity"], "4: yarn.prometheus.kind: expected keys below it"),
        (["capacities: absolute", "sources: [jmx]"], "4: yarn.prometheus.sources[0]: expected keys below it"),
    ],
)
def test_a_fault_names_its_file_line_and_key(cli, lines, error):
    outcome = cli("generate", config="\n    ".join(["yarn:\n  prometheus:", *lines]))
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.startswith(f"allocgauge.yaml:{error}")


def test_the_schema_accepts_the_old_key():
    is_valid = jsonschema.Draft202012Validator(config_schema()).is_valid
    assert is_valid({"yarn": {"prometheus": {"capacities": "detect", "sources": [{"capacities": "absolute"}]}}})
    assert not is_valid({"yarn": {"prometheus": {"capacities": "weights"}}})
