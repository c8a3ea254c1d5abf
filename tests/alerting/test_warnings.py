"""Configs that are valid, and do not say what their author meant. Each gets a warning at its line, and is generated."""

import pytest

from tests.support.processes import FIXTURES

CPU = "nomad.cpu.of_reservation"
ALERT = "alerts:\n  NomadMemoryNearLimit:\n"


def case(name):
    return (FIXTURES / f"config/{name}.yaml").read_text()


each_mistake = pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        pytest.param(case("comma"), 4, 'write namespace: ["dev", "staging"]', id="comma"),
        pytest.param(case("commaq"), 4, 'write queue: ["root.a", "root.b"]', id="comma between queues"),
        pytest.param(case("shortq"), 4, "needs its full path, such as 'root.adhoc'", id="short queue"),
        pytest.param(case("fraction"), 3, "for 95%, write 95", id="fraction"),
        pytest.param(case("same-leaf"), 6, "stock check cannot tell", id="same leaf"),
        (ALERT + "    overrides:\n      - {job: a, thresholds: {warning: 0.8}}\n", 4, "for 80%, write 80"),
        (ALERT + "    overrides:\n      - {job: a|b, enabled: false}\n", 4, 'write job: ["a", "b"]'),
        (ALERT + "    overrides:\n      - {job: batch-.*, enabled: false}\n", 4, "no regular expression"),
        (ALERT + "    overrides:\n      - {job: a*, enabled: false}\n      - {job: ab}\n", 5, "never applies"),
        (ALERT + "    overrides:\n      - {job: a*z, enabled: false}\n", 4, "Datadog"),
        ("teams:\n  a:\n    match: {namespace: 'pay, shop'}\n", 3, 'write namespace: ["pay", "shop"]'),
        ("teams:\n  a:\n    match: {queue: eng}\n", 3, "needs its full path"),
        ("teams:\n  a: {match: {job: x}}\n  b: {match: {job: x}}\n", 3, "an earlier team"),
    ],
)


@each_mistake
def test_a_likely_mistake_gets_a_warning(cli, text, line, words):
    code, _, err = cli("query", CPU, config=text)
    assert code == 0
    assert any(f"allocgauge.yaml:{line}" in warning and words in warning for warning in err.splitlines()), err


@each_mistake
@pytest.mark.matrix_except("comma", "same leaf")
def test_it_is_generated_all_the_same(cli, tmp_path, text, line, words):
    code, _, err = cli("generate", config=text)
    assert code == 0
    assert (tmp_path / "monitors").is_dir()
    assert any(f"allocgauge.yaml:{line}" in warning and words in warning for warning in err.splitlines()), err


@pytest.mark.parametrize("name", ["glob", "braces", "job-steals-route"])
def test_a_sound_config_gets_no_warning(cli, name):
    code, _, err = cli("generate", config=case(name))
    assert (code, err) == (0, "")


def test_a_selector_may_keep_its_braces(cli):
    with_braces = cli("query", CPU, config=case("braces")).out
    assert 'env="prod"' in with_braces
    assert with_braces == cli("query", CPU, config=case("braces").replace("{", "")[:-2]).out
