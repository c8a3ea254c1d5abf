import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from allocgauge import yamltext

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
lookalikes = st.sampled_from(["true", "null", "~", "1", "1.5", "1:30", "2026-01-01", "- a", "a: b", "#", "<<", "a\n"])
data = st.recursive(
    scalars | lookalikes, lambda inner: st.lists(inner) | st.dictionaries(st.text() | lookalikes, inner), max_leaves=20
)


@given(st.lists(data, min_size=1, max_size=3))
def test_it_reads_back_as_it_was(documents):
    assert repr(list(yaml.load_all(yamltext.dump(*documents), yaml.CSafeLoader))) == repr(documents)


@pytest.mark.parametrize("text", ["y", "N", "1e3", "089", "0o17"])
def test_text_that_kubernetes_would_take_for_something_else_is_quoted(text):
    assert yamltext.dump({"team": text}) == f"team: '{text}'\n"
