"""Recorded and inline forms give the same numbers, whatever the fleet, the grouping and the filters."""

from random import Random

import pytest

from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.expr import Match
from benchmarks import fleet, nomad_fleet, yarn_fleet
from tests.support.packs import PACKS, changed, configured, pack_named, recording_rules
from tests.support.scrapes import yarn_scrape

QUERIES_PER_SIGNAL = 3
# The ways of scheduling, and of drifting, that the generated cluster lacks.
YARN_CAPTURES = ("absolute", "fair", "ha", "labels", "memory-only", "negative-hidden", "negative-idle", "reserved")


def in_cluster(name, scrape):
    return [(labels | {"site": name}, value) for labels, value in scrape]


def nomad(random):
    moment = random.randrange(2, fleet.SCRAPES)
    fleets = {name: list(nomad_fleet.generate(150, random.random())) for name in ("east", "west")}
    scrapes = [
        [series for name, generated in fleets.items() for series in in_cluster(name, fleet.scrape_of(generated, at))]
        for at in (moment - 1, moment)
    ]
    return {}, scrapes


def yarn(random):
    exporter = random.choice(("builtin", "jmx"))
    scrape = in_cluster("generated", fleet.scrape_of(yarn_fleet.generate(12, random.random(), exporter), 30))
    for name in random.sample(YARN_CAPTURES, 3):
        scrape += in_cluster(name, yarn_scrape(name, exporter))
    # The cluster stands still, so the rules remember nothing that an inline query cannot see.
    return {"exporter": exporter}, [scrape] * 2


def random_filters(random, members):
    """Each is true of one member at least, so that few queries come out empty."""
    member = random.choice(members)
    for dim in random.sample(sorted(member), random.randint(0, min(2, len(member)))):
        others = {other[dim] for other in random.choices(members, k=2)} - {member[dim]}
        if others and random.random() < 0.3:
            yield Match(dim, tuple(sorted(others)), negate=True)
        else:
            yield Match(dim, (member[dim], *sorted(others)[: random.randint(0, 1)]))


def numbers(replay, query):
    return {tuple(sorted(labels.items())): value for labels, value in replay.query(query)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pack", PACKS, ids=lambda pack: pack.name)
@pytest.mark.matrix_except("*-0")
def test_recorded_and_inline_forms_agree(empty_prometheus, pack, seed):
    random = Random(seed)
    settings, scrapes = {"nomad": nomad, "yarn": yarn}[pack.name](random)
    config = configured(**{pack.name: {"prometheus": {"cluster_label": "site", **settings}}})
    replay = empty_prometheus.replay(scrapes, fleet.INTERVAL, recording_rules(pack.name, config))
    inline, recorded = (
        PrometheusQueries(pack, changed(config, recording_rules=recorded)) for recorded in (False, True)
    )

    compared = 0
    for signal in pack.signals:
        if inline.query(signal) == recorded.query(signal):
            continue
        dims = sorted(signal.formula.dims)
        label_of = inline.dialect.labels(dims)
        members = [
            {dim: dict(labels).get(label_of[dim], "") for dim in dims}
            for labels in sorted(numbers(replay, inline.query(signal, dims)))
        ]
        for _ in range(QUERIES_PER_SIGNAL if members else 0):
            by, where = random.sample(dims, random.randint(0, min(3, len(dims)))), [*random_filters(random, members)]
            plain, from_records = inline.query(signal, by, where), recorded.query(signal, by, where)
            expected = numbers(replay, plain)
            assert numbers(replay, from_records) == pytest.approx(expected), f"{signal.id} by {by} where {where}"
            compared += bool(expected) and plain != from_records
    assert compared >= 5


def test_one_run_of_a_job_is_found_although_the_records_fold_it(empty_prometheus):
    pack, config = pack_named("nomad"), configured()
    scrape = fleet.scrape_of(nomad_fleet.generate(400), 0)
    run = next(labels["exported_job"] for labels, _ in scrape if "dispatch_id" in labels)
    replay = empty_prometheus.replay([scrape], fleet.INTERVAL, recording_rules("nomad"))
    queries = (PrometheusQueries(pack, changed(config, recording_rules=recorded)) for recorded in (False, True))
    inline, recorded = (replay.value(form.query(pack.signals[0], (), [Match("job", (run,))])) for form in queries)
    assert inline is not None
    assert recorded == inline
