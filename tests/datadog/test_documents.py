"""Every generated Datadog document, against Datadog's own client, the model and the real captures."""

import json
import re
from functools import cache
from itertools import combinations

import pytest
from datadog_api_client import Configuration
from datadog_api_client.model_utils import validate_and_convert_types
from datadog_api_client.v1.model.dashboard import Dashboard
from datadog_api_client.v1.model.monitor import Monitor

from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.build import build
from allocgauge.documents import Kind
from allocgauge.packs.yarn.pack import YARN
from allocgauge.render.gitops.datadog_integration import assets
from tests.support.datadog import START
from tests.support.datadog.monitors import grouping
from tests.support.datadog.pack import widgets
from tests.support.datadog.syntax import METRIC_QUERY, expand, parse
from tests.support.datadog.yarn import CONTAINERS, OPENMETRICS, from_agents, openmetrics, stock
from tests.support.packs import configured
from tests.support.processes import FIXTURES

GIVEN = [{"queue": "root.a", "vcores": 5}, {"queue": "root.b", "partition": "spot", "memory_mb": 8192}]
SETTINGS = {
    "defaults": {},
    "tuned": {"nomad": {"datadog": {"short_lived": "weighted"}}, "yarn": {"guarantees": GIVEN}},
    "openmetrics": {"nomad": {"enabled": False}, "yarn": {"datadog": {"source": "openmetrics"}, "guarantees": GIVEN}},
}
# The capture has no fault, and queues too small for the stock check's share of vcores.
# It is also too short for a look back at lost nodes.
MAY_BE_EMPTY = "Queues with |Nodes with |Nodes lost|Vcores, of guarantee"
each_config = pytest.mark.parametrize("name", SETTINGS)


@cache
def built(name):
    return build(configured(backends={"prometheus": False}, **SETTINGS[name]))


def bodies(name, kind):
    found = [json.loads(document.text()) for document in built(name) if document.kind == kind]
    assert found
    return found


@cache
def account(yarn_source):
    """One YARN cluster and several Nomad ones, all as really sent."""
    found = (stock if yarn_source == "stock" else openmetrics)("labels")
    from_agents({"nm1": (CONTAINERS / "jmx.txt").read_text()}, found)
    for recording in ("steady", "lab-oom-and-restarts", "lab-throttled"):
        for at in (START + 20, START + 30):
            found.dogstatsd((FIXTURES / "nomad" / recording / "dogstatsd.txt").read_text(), at=at)
    return found


def account_for(name):
    return account("openmetrics" if name == "openmetrics" else "stock")


def metric_queries(name):
    texts = [monitor["query"] for monitor in bodies(name, Kind.DATADOG_MONITOR)]
    texts += [document.body for document in built(name) if re.match(r"queries/.*datadog.*\.(txt|hcl)", document.path)]
    for board in bodies(name, Kind.DATADOG_DASHBOARD):
        chosen = {variable["name"]: "x" for variable in board["template_variables"]}
        requests = [request for widget in widgets(board).values() for request in widget["requests"]]
        texts += [expand(query["query"], board, chosen) for request in requests for query in request["queries"]]
    return {query for text in texts for match in METRIC_QUERY.finditer(text) for query in parse(match[0])[1].values()}


def as_model(body, model):
    configuration = Configuration(host="http://127.0.0.1:1")
    return validate_and_convert_types(body, (model,), ["body"], True, True, configuration)


def unparsed_or_unknown(model):
    if isinstance(model, list):
        return [found for item in model for found in unparsed_or_unknown(item)]
    if not hasattr(model, "openapi_types"):
        return [model] if getattr(model, "_unparsed", False) else []
    if model._unparsed:
        return [model]
    if model._composed_schemas:
        return unparsed_or_unknown(model.get_oneof_instance())
    unknown = [key for key in model._data_store if key not in model.openapi_types]
    return unknown + unparsed_or_unknown(list(model._data_store.values()))


@each_config
@pytest.mark.matrix
def test_datadogs_client_parses_everything(name):
    for kind, model in ((Kind.DATADOG_DASHBOARD, Dashboard), (Kind.DATADOG_MONITOR, Monitor)):
        for body in bodies(name, kind):
            assert unparsed_or_unknown(as_model(body, model)) == []


@pytest.mark.parametrize("fault", [{"type": "nothing"}, {"contnet": "x"}])
def test_that_check_finds_a_bad_type_and_a_misspelt_key(fault):
    widget = {"definition": {"type": "note", "content": "x"} | fault}
    assert unparsed_or_unknown(as_model({"title": "x", "layout_type": "ordered", "widgets": [widget]}, Dashboard))


@each_config
def test_every_metric_and_tag_occurs_in_a_real_capture(name):
    sent = account_for(name).metrics
    series = [tags for found in (*sent.values(), *stock("nested").metrics.values()) for tags in found]
    keys = {tag.partition(":")[0] for tags in series for tag in tags}
    for query in metric_queries(name):
        assert query.metric in sent
        assert query.keys - {"env"} <= keys, query


def test_the_agent_configs_collect_only_what_the_pack_reads():
    configs = "".join(
        document.text() for document in built("openmetrics") if document.path.startswith("collectors/datadog/")
    )
    collected = set(re.findall(r"(?:name:|alias: allocgauge\.yarn\.) ?(\w+\.[\w.]+)", configs))
    assert {f"allocgauge.yarn.{name}" for name in collected} == {
        query.metric for query in metric_queries("openmetrics")
    }


@each_config
def test_every_widget_shows_something_and_every_monitor_evaluates(name):
    for board in bodies(name, Kind.DATADOG_DASHBOARD):
        for key, widget in widgets(board).items():
            shown = account_for(name).widget(board, *widget["requests"], seconds=60)
            assert any(shown) or re.match(MAY_BE_EMPTY, key[2]), key
    for monitor in bodies(name, Kind.DATADOG_MONITOR):
        account_for(name).status(monitor)


@each_config
def test_messages_name_the_group_and_link_the_runbook(name):
    for monitor in bodies(name, Kind.DATADOG_MONITOR):
        keys = set(monitor["options"].get("notify_by") or grouping(monitor))
        assert set(re.findall(r"\{\{(\w+)\.name\}\}", monitor["message"])) == keys
        assert re.search(r"\[Runbook\]\(runbooks/\w+\.md\)", monitor["message"])


@each_config
def test_widgets_do_not_overlap(name):
    for board in bodies(name, Kind.DATADOG_DASHBOARD):
        for group in board["widgets"]:
            for first, other in combinations([widget["layout"] for widget in group["definition"]["widgets"]], 2):
                assert first["y"] + first["height"] <= other["y"] or first["x"] + first["width"] <= other["x"]


def test_each_yarn_signal_is_declared_for_our_agent_configs():
    assert DatadogQueries(YARN, OPENMETRICS).source.variants.keys() >= {signal.id for signal in YARN.signals}


def test_the_integration_lists_each_asset_and_wraps_each_monitor():
    files = {document.path.split("/", 3)[3]: document.body for document in assets(built("defaults"), configured())}
    listed = files["manifest.json"]["assets"]
    assert [files[path] for path in listed["dashboards"].values()] == bodies("defaults", Kind.DATADOG_DASHBOARD)
    wrapped = [files[path] for path in listed["monitors"].values()]
    assert [wrapper["definition"] for wrapper in wrapped] == bodies("defaults", Kind.DATADOG_MONITOR)
    assert {wrapper["version"] for wrapper in wrapped} == {2}
    assert files.keys() > {"README.md", "CHANGELOG.md"}
