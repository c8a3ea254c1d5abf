"""People's queries, routes and bookmarks hold these names. A name may join the list, and never leave it."""

from pathlib import Path

from allocgauge.documents import Kind
from tests.support.packs import PACKS, documents, rules_in


def offered():
    rules = [rule for document in documents(Kind.PROMETHEUS_RULES).values() for rule in rules_in(document)]
    return {
        *(signal.id for pack in PACKS for signal in pack.signals),
        *(rule.get("alert") or rule["record"] for rule in rules),
        *documents(Kind.GRAFANA_DASHBOARD),
    }


def test_every_released_name_is_still_offered_and_every_offered_one_is_listed():
    assert offered() == set(Path(__file__).with_name("released_names.txt").read_text().split())
