"""Sizes at a stated limit are accepted, and those past it are refused with the key and the limit."""

import pytest

from allocgauge.alerting import names, selections
from allocgauge.alerting.overrides import MAX_COMPLEX_OVERRIDES, MAX_PATTERNS
from allocgauge.errors import UsageError
from tests.support.packs import configured


def overridden(overrides, **keys):
    return {"alerts": {"NomadMemoryNearLimit": {"overrides": overrides}}, **keys}


def patterns(count):
    return overridden([{"job": f"job-{n}-*", "enabled": False} for n in range(count)])


def several_dimensions(count):
    return overridden([{"job": f"job-{n}", "task": "envoy", "enabled": False} for n in range(count)])


def patterns_in_one(count):
    return overridden([{"job": [f"job-{n}-*" for n in range(count)], "enabled": False}])


def teams(count):
    return {"teams": {f"team-{n}": {"match": {"namespace": f"space-{n}"}} for n in range(count)}}


def owned(count):
    return {"teams": {"all": {"match": {"job": [f"job-{n}" for n in range(count)]}}}}


def jobs_in_twenty_teams(count):
    return overridden([{"job": f"job-{n}", "duration": "1m"} for n in range(count // 20)], **teams(20))


@pytest.mark.parametrize(
    ("sized", "accepted", "refused", "words"),
    [
        (patterns, MAX_COMPLEX_OVERRIDES, MAX_COMPLEX_OVERRIDES + 1, "overrides.*limit of 50 "),
        (several_dimensions, MAX_COMPLEX_OVERRIDES, MAX_COMPLEX_OVERRIDES + 1, "overrides.*limit of 50 "),
        (patterns_in_one, MAX_PATTERNS, MAX_PATTERNS + 1, "overrides.*limit of 1,000 patterns"),
        (teams, 200, 201, "teams.*limit of 200"),
        (owned, 2000, 2001, "teams.*limit of 2,000"),
        (jobs_in_twenty_teams, 1960, 2020, "overrides times teams exceed the limit of 2,000"),
    ],
)
def test_a_limit(sized, accepted, refused, words):
    configured(**sized(accepted))
    with pytest.raises(UsageError, match=words):
        configured(**sized(refused))


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls of some functions while a config is read."""

    def count(keys, owner, *functions):
        made = []
        with monkeypatch.context() as patch:
            for name in functions:
                real = getattr(owner, name)
                patch.setattr(owner, name, lambda *given, real=real: made.append(given) or real(*given))
            selections._shared_division.cache_clear()
            configured(**keys, backends={"datadog": False})
        return len(made)

    return count


@pytest.mark.parametrize(
    ("dim", "name"), [("queue", "root.q{}"), ("job", "web-*-j{}"), ("job", "j{}-*"), ("job", "*-j{}")]
)
def test_a_team_s_names_are_not_compared_with_those_of_every_other_team(calls, dim, name):
    def comparisons(count):
        owners = {f"t{n}": {"match": {dim: name.format(n)}} for n in range(count)}
        return calls({"teams": owners}, names, "covers", "overlap")

    assert comparisons(40) <= 2 * comparisons(20)


def test_an_override_is_not_compared_with_every_team(calls):
    def narrowings(count):
        owners = {f"t{n}": {"match": {"job": f"job-{n}", "namespace": f"space-{n}"}} for n in range(count)}
        keys = overridden([{"job": f"job-{n}", "duration": "1m"} for n in range(count)], teams=owners)
        return calls(keys, selections.Selection, "_narrowed")

    assert narrowings(40) <= 2 * narrowings(20)


def test_alerts_that_have_the_same_teams_share_one_division(calls):
    assert calls(teams(20), selections.Selection, "_narrowed") == 20
