"""To save time, most tests build one alert's rules or one pack's monitors. They must get what `generate` writes."""

import pytest

from allocgauge.documents import Kind
from tests.support.alerts import rules_for
from tests.support.datadog.pack import monitors
from tests.support.packs import PACKS, configured, documents, rules_in


@pytest.mark.parametrize("recorded", [False, True], ids=["inline", "recorded"])
def test_an_alerts_rules_are_those_of_the_whole_build(recorded):
    config = configured(recording_rules=recorded)
    written = [rule for document in documents(Kind.PROMETHEUS_RULES, config).values() for rule in rules_in(document)]
    for name in (alert.name for pack in PACKS for alert in pack.alerts):
        rules = rules_for(name, config)
        assert [rule for rule in rules if "alert" in rule] == [rule for rule in written if rule.get("alert") == name]
        assert [rule for rule in rules if rule not in written] == []


def test_the_monitors_are_those_of_the_whole_build():
    alone = [monitor for pack in PACKS for monitor in monitors(pack.name).values()]
    assert alone == [document.body for document in documents(Kind.DATADOG_MONITOR).values()]
