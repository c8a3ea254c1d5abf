"""Each incident and its near miss in promtool, which has Prometheus's own rule engine."""

import re

import pytest

from allocgauge.backends.prometheus.queries import PrometheusQueries
from tests.incidents.catalogue import INCIDENTS
from tests.incidents.telemetry import PROMETHEUS, NomadLab
from tests.support.alerts import assert_firing, rules_for
from tests.support.packs import PACKS, configured

SCRAPED = [incident for incident in INCIDENTS if PROMETHEUS in incident.happens.sources]
NEAR_MISS_MINUTES = 20  # the length of the Nomad lab's


def test_every_alert_has_an_incident():
    assert {incident.alert for incident in SCRAPED} == {alert.name for pack in PACKS for alert in pack.alerts}


def cases():
    """Nomad's run under the default config too, as its counters expire between scrapes."""
    for incident in SCRAPED:
        for interval in (5, 15, 60):
            for told in (interval, 30) if isinstance(incident.happens, NomadLab) else (interval,):
                yield pytest.param(incident, interval, told, id=f"{incident.monitor}-{interval}s-config {told}s")


@pytest.mark.parametrize(("incident", "interval", "told"), list(cases()))
@pytest.mark.matrix_except("Nomad*-15s-config 30s*", "Yarn*-60s-*")
def test_the_incident_pages_once_and_its_near_miss_does_not(incident, interval, told):
    [pack] = (pack for pack in PACKS if incident.alert.startswith(pack.name.title()))
    exporter = {"exporter": incident.happens.exporter}
    config = configured(
        scrape_interval=f"{told}s",
        **{pack.name: {"prometheus": {"kind": dict(incident.kind)} | (exporter if pack.name == "yarn" else {})}},
    )
    labels = PrometheusQueries(pack, config).dialect.labels(incident.place)
    place = {label: incident.place[dim] for dim, label in labels.items()}
    read = "".join(rule["expr"] for rule in rules_for(incident.alert, config))

    def check(telemetry, minutes, expected, among=None):
        """promtool is given only the metrics that the rules name, and evaluates each minute. Both save much time."""
        names = set(re.findall(r"\w+", read))
        scrapes = [
            [series for series in scrape if series[0]["__name__"] in names]
            for scrape in telemetry.scrapes(interval, minutes)
        ]
        by_second = {minute * 60: firing for minute, firing in expected.items()}
        assert_firing(incident.alert, scrapes, by_second, interval, config, among, evaluated_every=60)

    one_of_each = [{"severity": severity} for severity in incident.severities]
    check(
        incident.happens, incident.minutes, {incident.quiet_at: []} | dict.fromkeys(incident.pages, one_of_each), place
    )
    minutes = NEAR_MISS_MINUTES if pack.name == "nomad" else incident.minutes
    check(incident.near_miss, minutes, {minute: [] for minute in range(minutes + 1)})
