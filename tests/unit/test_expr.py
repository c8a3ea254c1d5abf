import re
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prometheus.records import records
from allocgauge.expr import (
    ExpressionError,
    Match,
    Metric,
    Named,
    OverTime,
    Ratio,
    Scope,
    Total,
    Unit,
    conjunction,
    walk,
)
from allocgauge.expr.wildcards import covers, overlap
from allocgauge.packs.nomad.metrics import CPU_ALLOCATED, CPU_TICKS
from tests.support.packs import DEFAULTS, pack_named

TASK = frozenset({"job", "task"})
USED = Metric("used", Unit.MHZ, TASK, "task")
RESERVED = Metric("reserved", Unit.MHZ, TASK, "task")
PERCENT = Metric("percent", Unit.CORE_PERCENT, TASK, "task")
MEMORY = Metric("memory", Unit.MIB, frozenset({"node"}), "node")
NODE_CPU = Metric("node_cpu", Unit.MHZ, frozenset({"node"}), "node")


@pytest.mark.parametrize(
    ("tree", "unit", "dims"),
    [
        (USED / RESERVED, Unit.FRACTION, TASK),
        ((USED / RESERVED) * RESERVED, Unit.MHZ, TASK),
        (USED - 1, Unit.MHZ, TASK),
        (USED / RESERVED.reduce("sum", ["job"]), Unit.FRACTION, TASK),
        (USED.reduce("count", ["job"]), Unit.COUNT, {"job"}),
        (MEMORY.to(Unit.BYTES), Unit.BYTES, {"node"}),
        (Ratio(USED, RESERVED).build(Scope(frozenset({"job"}))), Unit.PERCENT, {"job"}),
    ],
)
def test_unit_and_dimensions_are_inferred(tree, unit, dims):
    assert (tree.unit, tree.dims) == (unit, dims)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: USED / PERCENT, "cannot divide MHz by percent"),
        (lambda: Ratio(PERCENT, RESERVED), "do not mix"),
        (lambda: USED + PERCENT, "do not mix"),
        (lambda: USED > PERCENT, "do not mix"),
        (lambda: USED | PERCENT, "do not mix"),
        (lambda: USED * RESERVED, "cannot multiply"),
        (lambda: MEMORY.to(Unit.MHZ), "cannot convert"),
        (lambda: OverTime("rate", USED, 4), "no running total"),
        (lambda: USED / NODE_CPU, "no dimension"),
        (lambda: USED.reduce("sum", ["node"]), "no dimension"),
        (lambda: USED.reduce("sum", ["job"]).where(task="app"), "no dimension"),
        (lambda: USED.unless(MEMORY, on=["job"]), "no dimension"),
    ],
)
def test_nonsense_fails_when_it_is_built(build, cause):
    with pytest.raises(ExpressionError, match=cause):
        build()


def test_filters_on_one_dimension_are_merged():
    listed, without_a = Match("job", ("a", "b")), Match("job", ("a",), negate=True)
    assert conjunction([listed, without_a]) == (Match("job", ("b",)),)
    assert conjunction([without_a, Match("job", ("c",), negate=True)]) == (Match("job", ("a", "c"), negate=True),)
    assert conjunction([Match("job", ("a",)), without_a]) is None


def test_a_walk_gives_each_part_once_and_before_its_readers():
    inner = Named("inner", USED)
    outer = Named("outer", inner + inner)
    assert [node.name for node in walk([outer, inner]) if isinstance(node, Named)] == ["inner", "outer"]


def test_two_parts_with_one_name_are_refused():
    pack = pack_named("nomad")
    twins = tuple(
        replace(pack.signals[0], formula=Total(Named("a:twin", metric))) for metric in (CPU_TICKS, CPU_ALLOCATED)
    )
    dialect = PrometheusQueries(pack, DEFAULTS).dialect
    assert [record.name for record in records(replace(pack, signals=twins[:1] * 2), dialect)] == ["a:twin"]
    with pytest.raises(ExpressionError, match="two parts are named a:twin"):
        records(replace(pack, signals=twins), dialect)


PATTERNS = st.text("ab*[?", max_size=3)
NAMES = ["".join(letters) for length in range(5) for letters in product("ab[?", repeat=length)]


def matched(pattern):
    return {name for name in NAMES if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name)}


@settings(max_examples=300)
@given(PATTERNS, PATTERNS)
def test_patterns_compare_as_the_sets_of_names_that_they_match(first, second):
    assert {name for name in NAMES if covers(first, name)} == matched(first)
    assert overlap(first, second) == bool(matched(first) & matched(second))
    assert matched(second) <= matched(first) or not covers(first, second)


@given(st.lists(st.builds(Match.of_patterns, st.just("job"), st.lists(PATTERNS, min_size=1), st.booleans())))
def test_merged_filters_accept_the_same_names(filters):
    merged = conjunction(filters)
    for name in NAMES[:85]:
        assert all(match.accepts(name) for match in filters) == (
            merged is not None and all(match.accepts(name) for match in merged)
        )
