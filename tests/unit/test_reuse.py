"""A query that is filled in from one compiled earlier is the query that would have been compiled."""

from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from allocgauge.alerting import instances
from allocgauge.datadog_queries import DatadogQueries
from allocgauge.dialects.reuse import Blanks
from allocgauge.expr import equal
from allocgauge.packs.registry import find_signal
from allocgauge.packs.yarn.pack import YARN
from allocgauge.queries import PrometheusQueries
from allocgauge.render import datadog_monitors
from tests.support.packs import DEFAULTS, configured

PACK, SIGNAL = find_signal("nomad.cpu.of_reservation")
INLINE, RECORDED = (PrometheusQueries(PACK, DEFAULTS, recorded) for recorded in (False, True))
DATADOG = DatadogQueries(PACK, DEFAULTS)
names = st.from_regex(r"a[ab1._-]{0,4}", fullmatch=True) | st.from_regex(r"a[aB./: $\"_]{1,4}", fullmatch=True)


def both_dialects(where):
    return INLINE.query(SIGNAL, (), where) + RECORDED.query(SIGNAL, (), where) + DATADOG.query(SIGNAL, (), where).inline


@given(namespace=names, job=names)
@example(namespace="default", job="a" * 300)
@example(namespace="allocgauge_placeholder_01", job="web")
def test_for_any_names(namespace, job):
    where = equal(namespace=namespace, job=job)
    blanks = Blanks(where)
    assert blanks.fill(both_dialects(blanks.where)) == both_dialects(where)


def test_plain_names_share_one_compilation():
    every = [Blanks(equal(job=f"web-{n}")) for n in range(5)]
    [where] = {blanks.where for blanks in every}
    assert len({blanks.fill(both_dialects(where)) for blanks in every}) == 5


@pytest.mark.parametrize("source", ["agent-check", "openmetrics"])
def test_for_monitors_of_queues_that_have_formulas_of_their_own(monkeypatch, source):
    overrides = [{"queue": queue} for queue in ("root", "root.a", "root.b", "root.c", "root.a.x", "root.a.x.y", "x")]
    config = configured(
        yarn={"datadog": {"source": source}, "guarantees": [{"queue": "root.b", "vcores": 4, "memory_mb": 4096}]},
        alerts={alert.name: {"overrides": overrides} for alert in YARN.alerts if "queue" in alert.override_dims},
    )

    def monitors():
        every = [one for alert in YARN.alerts for one in instances(alert, config)]
        return list(datadog_monitors.monitors(YARN, config, DatadogQueries(YARN, config), every))

    reused = monitors()
    monkeypatch.setattr(datadog_monitors, "Blanks", lambda where, _: SimpleNamespace(where=where, fill=str))
    assert reused == monitors()
    assert {"yarnqueuestarved-queue-root_a", "yarnqueuestarved-queue-root_b"} <= {one.key[:29] for one in reused}
