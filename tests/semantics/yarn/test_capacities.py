"""`yarn.prometheus.kind.capacities`, which settles what the queries would otherwise find out from every queue."""

import pytest

from tests.semantics.yarn.absolute import OVERDRAWN, with_fractions_that_add_up
from tests.semantics.yarn.telemetry import WITHHELD, Figures, about, changed, jmx
from tests.support.packs import configured, recording_rules

FIGURES = ("vcores.of_guarantee", "memory.of_guarantee", "dominant.of_guarantee", "vcores.of_maximum")


def config(capacities):
    return configured(
        scrape_interval="15s", yarn={"prometheus": {"exporter": "jmx", "kind": {"capacities": capacities}}}
    )


@pytest.fixture
def told(prometheus, recorded):
    def figures(capacities, scrape):
        rules = recording_rules("yarn", config(capacities)) if recorded else ()
        return Figures(prometheus.replay([scrape], rules=rules), config(capacities), recorded)

    return figures


@pytest.mark.parametrize(
    ("capacities", "capture"),
    [("relative", "over-guarantee"), ("relative", "fair"), ("absolute", "absolute"), ("absolute", "memory-only")],
)
def test_the_truth_changes_no_figure(told, capacities, capture):
    settled, detected = (
        [figures.by(f"queue.{name}", "queue") for name in FIGURES]
        for figures in (told(capacities, jmx(capture)), told(None, jmx(capture)))
    )
    assert any(detected)
    assert settled == detected


def test_absolute_withholds_what_detection_gets_wrong(told):
    """root.a holds 5 of its 10 vcores, and its gauge says 50."""
    scrape = with_fractions_that_add_up(changed(OVERDRAWN, "root.b", AvailableVCores=0, AvailableMB=0))
    assert told(None, scrape).of_guarantee("root.a") == about(10, 120)
    assert told("absolute", scrape).of_guarantee("root.a") == (WITHHELD, WITHHELD)
