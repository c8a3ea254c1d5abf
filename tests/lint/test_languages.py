"""The parsers against their judges: a real Prometheus, and the tests' own model of Datadog."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from allocgauge.backends.prometheus.promql.layout import laid_out
from allocgauge.kit.lint.shape import Unknown, Unparsed, series_in, walk
from allocgauge.kit.settings.selector import parse_selector
from allocgauge.lint.languages import datadog, promql
from allocgauge.lint.languages.printing import whole
from tests.lint.documents import grafana, monitor, panel, rules
from tests.support import packs
from tests.support.datadog import Invalid, Unverified, syntax
from tests.support.processes import ROOT


def joined(*pieces, most=8):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def written(pattern, *parts):
    return st.tuples(*parts).map(lambda parts: pattern.format(*parts))


def one_of(*texts):
    return st.sampled_from(texts)


def is_read(tree):
    return not any(isinstance(node, Unparsed | Unknown) for node in walk(tree))


def formatted(prometheus, query):
    """Prometheus's own reading of a query, or None if it refuses it."""
    try:
        return prometheus.api("format_query", query=query)
    except AssertionError:
        return None


REGEXES = joined(*"a.*?+|()[]{},-^#2é'", r"\\w", r"\\Q(\\E", r"\\pL", r"\\z", r"\\.", r"\"", "(?i)", "[:alpha:]", "&&")
OPERATORS = one_of("=", "!=", "=~", "=~", " !~ ", "==")
MATCHERS = written("{0}{1}{2}{3}{2}", one_of("a", "a", "on", "b_1", "1"), OPERATORS, one_of(*"\"'`"), REGEXES)
SEPARATORS = joined(",", ",", " ", "}", "\n", " or ", " # ", most=2)
SELECTORS = MATCHERS | written("{}{}{}", MATCHERS, SEPARATORS, one_of("", 'y="2"'))


@given(SELECTORS)
@example(r'host=~"a{,2}|\\Qa.b\\E|web-{x}"')
@example(r'host=~"[\\w-.]+"')
@example(r"host=~`\d+`")
@example('a="b"} offset 5m #')
@example('a=~"(?=b)"')
def test_a_selector_is_accepted_just_when_prometheus_accepts_it(prometheus, selector):
    braces = f"{{{selector}\n}}"
    theirs = formatted(prometheus, f"m{braces}")
    try:
        parse_selector(braces)
    except ValueError:
        assert theirs is None or " offset " in theirs
    else:
        assert theirs and formatted(prometheus, whole(promql.parse(f"m{braces}"), "prometheus")) == theirs
        generated = packs.promql("nomad.cpu.used", packs.configured(nomad={"prometheus": {"selector": braces}}))
        assert formatted(prometheus, laid_out(generated)) == formatted(prometheus, generated) is not None


def test_a_selector_keeps_the_quotes_of_a_prometheus_3_label():
    config = packs.configured(nomad={"prometheus": {"selector": '"k8s.ns"="a"'}})
    assert 'nomad_client_allocs_cpu_total_ticks{"k8s.ns"="a"}' in laid_out(packs.promql("nomad.cpu.used", config))


def _larger(inner):
    operators = one_of(
        "+", "-", "*", "/", "^", "> bool", "<", "and", "or", "unless on (a)", "* ignoring (a) group_left (b)"
    )
    return st.one_of(
        written("{} {} {}", inner, operators, inner),
        written("{}({})", one_of("", "-", "sum", "max without (a)", "avg by (a, b)", "abs", "scalar"), inner),
        written("{}(2, {})", one_of("topk", "bottomk by (a)", "quantile"), inner),
        written("max_over_time(({})[1h:{}]{})", inner, one_of("", "30s"), one_of("", " @ end()", " offset -1d")),
        written('label_replace({}, "a", "$1", "b", `(\\w+)`)', inner),
    )


@given(st.recursive(one_of("x", 'y{a=~"b|c"} offset 90s', "rate(x[1m30s] @ 10)", "2", "-1.5e3", "Inf"), _larger))
def test_promql_that_prometheus_accepts_is_read_and_printed_with_its_meaning(prometheus, query):
    if formatted(prometheus, query):
        tree = promql.parse(query)
        assert is_read(tree) and formatted(prometheus, printed := whole(tree, "prometheus"))
        assert promql.parse(printed) == tree


SCOPES = st.recursive(
    one_of("a:b", "a:b*", "c", "a:b:c/d-e.f", "a IN (b, c)", "a NOT IN (b)", "or:in", "android:notes", "!a:b", "*"),
    lambda inner: (
        written("{}{}{}", inner, one_of(",", ", ", " AND ", " OR ", " AND NOT "), inner) | written("({})", inner)
    ),
    max_leaves=4,
)
METRICS = written(
    "{}{}{{{}}}{}{}",
    one_of("", "sum:", "avg:"),
    one_of("a.b", "by", "a.5xx", "e1"),
    SCOPES,
    one_of("", " by {a}", " by {a, b/c}"),
    joined(".rollup(max, 60)", ".fill(null)", ".as_count()", most=2),
)
FORMULAS = st.recursive(
    METRICS | one_of("1", "0.5", "1000000"),
    lambda inner: (
        written("{}{}{}", inner, one_of("+", " - ", "-", " * ", "/"), inner)
        | written("{}({})", one_of("", "-", "abs"), inner)
        | written("top({}, 5, 'mean', 'desc')", inner)
    ),
    max_leaves=4,
)


@given(FORMULAS)
@example("-(1)")
def test_what_the_model_of_datadog_accepts_is_read_and_printed_with_its_meaning(query):
    try:
        _, metrics = syntax.parse(query)
    except (Invalid, Unverified):
        return
    tree = datadog.parse(query)
    assert is_read(tree) and {series.name for series in series_in(tree)} == {query.metric for query in metrics.values()}
    _, again = syntax.parse(printed := whole(tree, "datadog"))
    assert datadog.parse(printed) == tree or " OR " in query or "NOT (" in query
    for tags in (frozenset(tags) for tags in ([], ["a:b"], ["a:c", "c"], ["a:b", "c", "or:in", "android:notes"])):
        assert {(query.metric, query.by, query.matches(tags)) for query in again.values()} == {
            (query.metric, query.by, query.matches(tags)) for query in metrics.values()
        }


@pytest.mark.parametrize(("pattern", "language"), [("prometheus/nomad*", promql), ("datadog/*.txt", datadog)])
def test_our_own_queries_survive_printing(pattern, language):
    for path in (ROOT / "queries").glob(pattern):
        tree = language.parse(path.read_text())
        assert is_read(tree) and language.parse(whole(tree, pattern.partition("/")[0])) == tree


@pytest.mark.parametrize("piece", ['\\"', "${", "{{", "nomad_client_"])
def test_a_long_unterminated_string_is_refused(piece, findings):
    """Each of these once took a search to the end of the text, for every time that it occurs."""
    text = piece * (200_000 // len(piece))
    documents = [grafana(panel(f'up{{a="{text}')), rules(f"'{text}"), monitor(f"avg:a{{b:{text}")]
    assert [finding.check.id for finding in findings(documents)] == ["query-syntax"] * 3
    with pytest.raises(ValueError, match="is not closed"):
        parse_selector(f'a="{text}')
