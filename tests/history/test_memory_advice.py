"""The rule for memory of docs/explanation/sizing.md on plain readings. Every expected size is worked out by hand."""

import numpy as np
import pytest

from allocgauge.packs.nomad.history import trends
from allocgauge.packs.nomad.history.memory_advice import memory_advice
from allocgauge.packs.nomad.history.tasks import Kill, MemoryHistory, UnderLimit
from tests.support.history import DAY, HOUR
from tests.support.packs import DEFAULTS, changed

TIMES = np.arange(0, 14 * DAY, 300)
DAYS = TIMES / DAY
BY_DAY = 50 * np.sin(2 * np.pi * DAYS)
NOISE = np.random.default_rng(1).normal(0, 10, len(TIMES))


def advised(use=400, limit=8192, with_max=False, headroom=1, killed_at=(), **more):
    usual = {"cache": 0, "reserved": limit, "limits": {}, "peak_before": 0, "was_killed_before": False}
    history = MemoryHistory(
        start=0,
        use=use + 0.0 * TIMES,
        limit=limit,
        kills=[Kill(HOUR, failed) for failed in killed_at],
        **usual | {"is_batch": False} | more,
    )
    return memory_advice(history, changed(DEFAULTS.nomad.advice, headroom=headroom), with_max)


@pytest.mark.parametrize(
    ("history", "mib"),
    [
        ({}, 1856),  # 400 + 70 √400 is 1,800
        ({"use": 4}, 144),
        ({"use": 25}, 384),  # 375
        ({"use": 900}, 3072),  # 3,000
        ({"use": 2500}, 6144),  # 6,000
        ({"headroom": 2}, 3200),
        ({"headroom": 0}, 416),
        ({"limit": 1000}, 1000),
        ({"use": 899, "limit": 1000}, 1000),
        ({"use": 900, "limit": 1000}, 1216),  # 900 + 10 √900
        ({"use": 900, "limit": 1000, "headroom": 2}, 1536),
        ({"use": 3600, "limit": 1000}, 4352),  # a limit that is not enforced
        ({"peak_before": 900}, 3072),
        ({"peak_before": 9000}, 8192),
        ({"cache": 500}, 3072),
        ({"cache": 7600}, 8192),
        ({"was_killed_before": True}, 8192),
    ],
)
def test_a_limit_is_lowered_with_ample_room_and_raised_only_when_near(history, mib):
    advice = advised(**history)
    assert (advice.reserved, advice.limit) == (mib, mib)


@pytest.mark.parametrize(
    ("killed_at", "limit", "mib", "at_risk"),
    [
        ([1000, 1000], 1000, 1216, True),
        ([1000], 1050, 1216, False),
        ([1000], 1200, 1200, False),
        ([1000], 8192, 8192, False),
        ([16384], 8192, 8192, False),
        ([1000, 1200], 1200, None, True),
        ([1000, 1200], 8192, None, False),
    ],
)
def test_a_kill_raises_the_limit_by_a_fifth_once_and_never_lowers_it(killed_at, limit, mib, at_risk):
    advice = advised(limit=limit, killed_at=killed_at)
    assert (advice.limit, advice.at_risk, "leak" in " ".join(advice.reasons)) == (mib, at_risk, mib is None)


@pytest.mark.parametrize(
    ("history", "sizes"),
    [
        ({}, (416, 8192)),
        ({"use": np.where(TIMES % DAY < HOUR, 7000, 400)}, (416, 8192)),
        ({"use": np.where(TIMES % DAY < 2 * HOUR, 7000, 400)}, (7168, 8192)),
        ({"use": 900, "limit": 1000}, (960, 1216)),
        ({"cache": 500}, (960, 8192)),
        ({"cache": 7900}, (8192, 8192)),
        ({"reserved": 200}, (416, 8192)),
        ({"reserved": 500, "limit": 1000, "killed_at": [1000]}, (500, 1216)),
        ({"use": 400 + 10 * np.floor(DAYS)}, (832, 8192)),  # 530, and 300 of growth
    ],
)
def test_with_memory_max_the_reservation_follows_the_usual_use_and_no_limit_falls(history, sizes):
    advice = advised(**history, with_max=True)
    assert (advice.reserved, advice.limit) == sizes


@pytest.mark.parametrize(
    ("a_day", "limit", "mib", "at_risk"),
    [
        (100, 16384, 9728, False),  # 1,700 today and 4,700 in 30 days, so 9,499
        (100, 8192, 8192, False),
        (100, 4096, 5632, True),  # 4,700 + 10 √4,700 is 5,386
        (1, 8192, 1856, False),  # 30 MiB is under a tenth of the peak
    ],
)
def test_growth_is_given_room_for_thirty_days(a_day, limit, mib, at_risk):
    advice = advised(400 + a_day * np.floor(DAYS), limit)
    assert (advice.limit, advice.at_risk, "grows" in " ".join(advice.reasons)) == (mib, at_risk, a_day > 1)


def test_following_the_advice_does_not_hide_growth():
    assert advised(400 + 100 * np.floor(DAYS), 9728, limits={16384: UnderLimit(12 * DAY, 1500)}).limit == 9728


def test_use_under_a_higher_limit_raises_nothing_but_is_not_cut_into():
    use, limits = np.where(DAYS < 7, 3000, 400), {16384: UnderLimit(7 * DAY, 3000)}
    assert [advised(use, limit, limits=limits).limit for limit in (1024, 8192)] == [1024, 6912]
    just_lowered = advised(400, 4096, limits={8192: UnderLimit(13.5 * DAY, 400)})
    assert just_lowered.limit is None and "lowered from 8,192 MiB" in just_lowered.reasons[0]


@pytest.mark.parametrize(("earlier_peak", "killed_at", "mib"), [(900, [], None), (899, [], 1664), (900, [1000], 1664)])
def test_a_reading_that_fills_a_second_limit_with_no_kill_is_not_followed(earlier_peak, killed_at, mib):
    limits = {1000: UnderLimit(DAY, earlier_peak), 1300: UnderLimit(14 * DAY, 1290)}
    assert advised(1290, 1300, limits=limits, killed_at=killed_at).limit == mib


@pytest.mark.parametrize(("peak", "mib"), [(2000, 2560), (2001, None)])
def test_a_lone_reading_past_twice_the_limit_is_not_believed(peak, mib):
    assert advised(np.where(TIMES == DAY, peak, 400), 1000).limit == mib


@pytest.mark.parametrize("limit", [0, np.nan])
def test_without_todays_limit_there_is_no_advice(limit):
    assert advised(limit=limit).limit is None


@pytest.mark.parametrize(
    ("use", "a_day"),
    [
        (400 + 30 * DAYS + BY_DAY + NOISE, 30),
        (400 + 30 * DAYS + 900 * (TIMES == 12 * DAY), 30),
        (400 + 30 * DAYS - 80 * (DAYS >= 12), 30),
        (400 + 60 * (DAYS - 7).clip(0) + BY_DAY + NOISE, 60),
        (np.where(DAYS >= 12, 400 + 100 * DAYS, np.nan), 100),
        (400 + BY_DAY + NOISE, 0),
        (np.where(DAYS >= 12, 400 + BY_DAY, np.nan), 0),
        (400 + 500 * (DAYS > 7) + NOISE, 0),
        (400 + 500 * (DAYS > 11) + NOISE, 0),
        (2000 - 30 * DAYS, 0),
    ],
    ids=["noisy", "spike", "weekend", "lately", "young", "flat", "young-flat", "step", "late-step", "shrinking"],
)
def test_growth_is_told_from_cycles_steps_and_spikes(use, a_day):
    assert trends.daily_growth(use) == pytest.approx(a_day, rel=0.15)


@pytest.mark.parametrize(
    ("use", "count"),
    [
        (200 + 200 * (DAYS % 4) + NOISE, 3),
        (np.fmax(200 + 200 * (DAYS % 4), 200 + 200 * ((DAYS + 2) % 4)), 6),
        (np.where(abs(DAYS - 6) < 1, np.nan, 200 + 200 * (DAYS % 4)), 3),
        (400 + 30 * DAYS, 0),
        (400 + BY_DAY + NOISE, 0),
        (400 + 500 * (DAYS % 1 > 0.5), 0),
        (900 - 700 * np.exp(-10 * (DAYS % 4)), 0),
        (400 + 5 * (DAYS % 4), 0),
        (400 + 200 * (DAYS < 4) * (DAYS % 2), 0),
        (200 + TIMES % 1200, 0),
    ],
    ids=["leak", "two-allocations", "gap", "growth", "cycle", "shifts", "warm-up", "slight", "long-ago", "quick"],
)
def test_a_leak_is_told_from_other_shapes(use, count):
    assert trends.climbs_and_falls(use) == count


def test_the_runs_of_a_batch_job_are_no_leak():
    use = 200 + 200 * (DAYS % 1)
    assert [advised(use, is_batch=is_batch).limit for is_batch in (True, False)] == [1856, None]
