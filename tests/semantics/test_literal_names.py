"""Whatever a name holds, a query for it finds that name and no other."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from allocgauge.backends.prometheus.promql.layout import laid_out
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.expr import Match, equal
from tests.semantics.yarn.kinds import MEMORY_ONLY
from tests.support.grafana import interpolate
from tests.support.packs import DEFAULTS, configured, find_signal, promql
from tests.support.scrapes import yarn_scrape

CPU = "nomad.cpu.of_reservation"
STRING = r'"(?:[^"\\]|\\.)*"'
PIECES = [*"\"'`\\{}[]()$^*+?|,=~!#% \n\tabc", "${x}", "$job", "[[job]]", "{{", "$1", "日本", "ß", "é", "🙂", "\x7f"]
names = st.lists(st.sampled_from([*PIECES, "."]), min_size=1, max_size=6).map("".join)
queue_names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


def task(alloc, mhz, **labels):
    labels = {"exported_job": "web", "namespace": "default", "task": "app", "alloc_id": alloc, **labels}
    return [
        ({"__name__": "nomad_client_allocs_cpu_total_ticks", **labels}, mhz),
        ({"__name__": "nomad_client_allocs_cpu_allocated", **labels}, 500),
    ]


@given(name=names)
@example(name=".*")
@example(name="abc|b")
@pytest.mark.parametrize(("dim", "label"), [("job", "exported_job"), ("namespace", "namespace")])
def test_a_job_or_namespace_stays_literal(prometheus, dim, label, name):
    others = sorted({"abc", "b", f"{name}x", f"x{name}"} - {name})
    decoys = [series for other in others for series in task(other, 100, **{label: other})]
    replay = prometheus.replay([task("ours", 1500, **{label: name}) + decoys])
    pack, signal = find_signal(CPU)
    queries = PrometheusQueries(pack, DEFAULTS)

    only = queries.query(signal, (), equal(**{dim: name}))
    assert replay.value(only) == 300
    assert replay.value(queries.query(signal, (), [Match(dim, (name, "none"), negate=True)])) == 20
    assert interpolate(only, job="x") == only
    assert "[[" not in only


@given(name=queue_names)
@example(name="\n")
@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
def test_a_queue_stays_literal(prometheus, exporter, name):
    renamed = {"root.a": f"root.{name}x", "a": f"{name}x"}
    series = [
        ({key: renamed.get(value, value) for key, value in labels.items()}, amount)
        for labels, amount in yarn_scrape("memory-only", exporter)
        if labels["instance"] == "rm1"
    ]
    replay = prometheus.replay([series])
    pack, signal = find_signal("yarn.queue.memory.of_guarantee")
    # A declared kind makes the query short.
    queries = PrometheusQueries(pack, configured(yarn={"prometheus": {"exporter": exporter, "kind": MEMORY_ONLY}}))

    def queues(match):
        return set(replay.by(queries.query(signal, ["queue"], [match]), "queue"))

    ours = renamed["root.a"]
    assert queues(Match("queue", (ours,))) == {ours}
    assert queues(Match("queue", (ours, "root.b"))) == {ours, "root.b"}
    assert queues(Match("queue", (ours,), negate=True)) & {ours, "root.b"} == {"root.b"}


def test_a_selector_stays_literal_in_grafana(prometheus):
    config = configured(nomad={"prometheus": {"selector": r'team="$job \"[[x]]\"", zone=~"a.|b"'}})
    team = '$job "[[x]]"'
    replay = prometheus.replay([task("1", 1500, team=team, zone="a1") + task("2", 100, team=team, zone="c")])
    assert replay.value(interpolate(promql(CPU, config), job="web")) == 300


def test_no_name_can_leave_a_datadog_filter(cli):
    @given(name=names)
    def check(name):
        query = cli("query", CPU, "--backend", "datadog", "--where", f"namespace=a{name}").out
        scopes = re.findall(r"\{(.*?)\}", query, re.DOTALL)
        assert len(scopes) == 2
        assert all(re.fullmatch(r"namespace:a[\w./:-]*", scope) for scope in scopes)

    check()


@given(name=names)
@example(name='a\n# b" or vector(1)')
@example(name="\ufffd0")
def test_a_name_is_unchanged_when_its_query_is_laid_out(prometheus, name):
    query = promql(CPU, job=name)
    text = laid_out(query)
    assert set(re.findall(STRING, text)) == set(re.findall(STRING, query))
    assert prometheus.replay([task("ours", 1500, exported_job=name) + task("other", 100)]).value(text) == 300
