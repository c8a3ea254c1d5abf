"""The index of names finds what a comparison of every pair would."""

from hypothesis import given
from hypothesis import strategies as st

from allocgauge.alerting.names import Names
from allocgauge.expr.wildcards import covers, overlap

LISTED = st.lists(st.text("ab*", max_size=4), max_size=8, unique=True)


@given(LISTED, LISTED)
def test_the_index_misses_no_pair(first, second):
    own, others = (Names({name: (name,) for name in listed}) for listed in (first, second))
    assert [*own.overlapping(others).by_name] == [name for name in first if any(overlap(name, at) for at in second)]
    assert [*own.not_covered_by(others).by_name] == [
        name for name in first if not any(covers(pattern, name) for pattern in second)
    ]
