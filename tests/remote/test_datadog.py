import pytest
from datadog_api_client.v1.api.monitors_api import MonitorsApi

from allocgauge.backends.datadog.client import DatadogClient
from allocgauge.errors import UsageError
from tests.support.fake_datadog import API_KEY, APP_KEY, FakeDatadog


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("DD_API_KEY", API_KEY)
    monkeypatch.setenv("DD_APP_KEY", APP_KEY)


@pytest.mark.parametrize(
    ("site", "api", "app"),
    [
        ("", "api.datadoghq.com", "app.datadoghq.com"),
        ("datadoghq.eu", "api.datadoghq.eu", "app.datadoghq.eu"),
        ("https://app.datadoghq.eu/", "api.datadoghq.eu", "app.datadoghq.eu"),
        ("us5.datadoghq.com", "api.us5.datadoghq.com", "us5.datadoghq.com"),
        ("ap1.datadoghq.com", "api.ap1.datadoghq.com", "ap1.datadoghq.com"),
        ("ddog-gov.com", "api.ddog-gov.com", "app.ddog-gov.com"),
    ],
)
def test_the_site_gives_both_addresses(monkeypatch, site, api, app):
    monkeypatch.delenv("DD_HOST")
    monkeypatch.setenv("DD_SITE", site)
    datadog = DatadogClient()  # sends nothing
    assert (datadog.server.url, datadog.app_url) == (f"https://{api}", f"https://{app}")


def test_a_site_that_is_no_domain_is_refused(monkeypatch):
    monkeypatch.delenv("DD_HOST")
    monkeypatch.setenv("DD_SITE", "EU")
    with pytest.raises(UsageError, match="DD_SITE must be"):
        DatadogClient()


def test_the_host_overrides_the_site_and_bodies_are_plain_json(monkeypatch):
    with FakeDatadog() as fake:
        monkeypatch.setenv("DD_HOST", fake.url + "/")
        monkeypatch.setenv("DD_SITE", "site.invalid")
        sent = {"type": "query alert", "query": "avg(last_5m):avg:up{*} < 1", "priority": None, "new_field": [1]}
        created = MonitorsApi(DatadogClient().client).create_monitor(sent)
        assert fake.requests[0].body == sent
        assert created == fake.monitors[created["id"]]
