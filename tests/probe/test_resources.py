"""`init` finds the resources besides vcores and memory, `doctor` holds the config to them, and collectors keep them."""

import re

import pytest
import yaml

from allocgauge.api import load_config
from allocgauge.backends.prometheus.keep_rules import keep_rules
from allocgauge.packs.yarn.pack import YARN
from allocgauge.packs.yarn.sources.gauges import jmx_exporter
from tests.probe.pipelines import case, dropping, renaming
from tests.support.doctor import findings, verdicts
from tests.support.scrapes import yarn_scrape
from tests.support.yarn_gpus import GPU, config_for, moments, page, scraped, with_twin

NOTES = {"unlisted-resources", "absent-resource", "other-resources"}
# The recordings leave this gauge out, and `doctor` would take that for a keep-list's doing.
ACTIVE_USERS = [series for series in yarn_scrape("ha") if series[0]["__name__"] == "queue_metrics_active_users"]


def test_after_init_a_queue_with_3_of_its_4_gpus_reads_75(cli, on, figures):
    options = on(case("custom-resource"))
    assert cli("init", *options).code == 0
    config = load_config()
    assert config.yarn.prometheus.resources == (GPU,)
    shares = figures(config, options, "yarn.queue.dominant.of_guarantee", "queue", "resource")
    assert shares["root.ml", GPU] == pytest.approx(75)


@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase"])
@pytest.mark.matrix_except("jmx")
def test_init_finds_any_resource_behind_a_collector(cli, on, figures, exporter):
    options = on(renaming("^(.+)$", r"otel_\1_gauge", scraped(with_twin(page("light", exporter), "licences"))))
    assert cli("init", *options).code == 0
    config = load_config()
    assert config.yarn.prometheus.resources == ("licences", GPU)
    assert figures(config, options, "yarn.cluster.resources.allocated", "resource")["licences",] == 37.5


@pytest.mark.matrix
def test_a_cluster_without_gpus_shares_the_source_of_one_that_has_them(cli, on):
    cli("init", *on(moments("relative")["light"].scrape("jmx", cluster="a") + yarn_scrape("ha", "jmx", cluster="b")))
    settings = load_config().yarn.prometheus
    assert (settings.resources, settings.sources) == ((GPU,), ())


def test_doctor_holds_the_list_to_the_gauges(on, found):
    def notes(options, *resources):
        return {id: note for id, note in found("yarn", options, {"resources": resources}).items() if id in NOTES}

    options = on(scraped(page("light", "builtin")) + ACTIVE_USERS)
    assert notes(options, GPU) == {}
    wrong = notes(options, "yarn.io/fpga")
    assert wrong.keys() == NOTES
    assert f'Set yarn.prometheus.resources: ["yarn.io/fpga", "{GPU}"]' in wrong["unlisted-resources"].fix


@pytest.mark.matrix
def test_doctor_notices_a_keep_list_from_before_the_resource_was_listed(on, found):
    kept = dropping(".*(reserved|pending)_resource_.*", scraped(page("light", "builtin")))
    assert "absent-resource" in found("yarn", on(kept + ACTIVE_USERS), {"resources": [GPU]})


@pytest.mark.matrix
def test_doctor_says_that_the_fair_scheduler_has_no_gauge_of_a_queues_share_of_gpus(cli, on):
    options = on(moments("fair")["waiting"].scrape("builtin") + ACTIVE_USERS)
    config = f"nomad: {{enabled: false}}\nyarn: {{prometheus: {{resources: [{GPU}]}}}}"
    outcome = cli("doctor", *options, config=config)
    assert verdicts(outcome)["yarn.queue.waiting.of_guarantee"] == findings(outcome)["no-fair-share"] == "withheld"


@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase"])
def test_the_keep_list_has_a_listed_resources_gauges_and_one_of_any_other(exporter):
    document, _ = keep_rules(YARN, [YARN.prometheus(config_for(exporter))])
    [rule] = yaml.safe_load(document.text())["metric_relabel_configs"]
    names = {labels["__name__"] for labels, _ in scraped(with_twin(page("light", exporter), "licences"))}
    dropped = {name.lower() for name in names if not re.fullmatch(rule["regex"], name)}
    assert [name for name in dropped if "gpu" in name and "capability" not in name] == []
    assert [name for name in dropped if "allocated" in name and "licences" in name and "partition" not in name] == []


@pytest.mark.parametrize("attribute", ["GuaranteedCapacity.yarn.io/gpu", "AllocatedResource.licences"])
def test_jmx_exporters_rules_match_an_attribute_as_hadoop_spells_it(attribute):
    sample = f"Hadoop<service=ResourceManager, name=QueueMetrics, q0=root, q1=ml><>{attribute}: 4"
    assert any(re.match(rule["pattern"], sample) for rule in jmx_exporter.config("jmx", [GPU])["rules"])
