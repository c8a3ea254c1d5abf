"""Finds targets whose gauges expire between two collections, so that some successful scrapes lack them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from allocgauge.backends.prometheus.promql.text import any_of, quote
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.kit.discovery import NAME
from allocgauge.model.prometheus import Matcher

_WINDOW = 1800
_LIFETIME = 65  # in seconds, with some slack, of a gauge that is not set again
_LONGEST_SCRAPE = 300  # a gauge that is first seen so early in the window may be older than the window
_TARGETS_READ = 5


def lapsing_targets(telemetry: PrometheusTelemetry) -> dict[str, float]:
    """By each such target's name, the last time at which it had its gauges. Only the worst few are read."""
    gauge, api, dialect = telemetry.diagnosis.targets[0], telemetry.api, telemetry.unrecorded
    if not (telemetry.diagnosis.if_lapsing and (selector := dialect.sole_selector(gauge, ()))):
        return {}
    with_gauge = f"sum by (job, instance) (count_over_time({selector}[{_WINDOW}s]))"
    if not (jobs := sorted(labels.get("job", "") for labels, _ in api.query(f"count by (job) ({with_gauge})"))):
        return {}
    successful = f"sum by (job, instance) (sum_over_time(up{{job=~{quote(any_of(jobs))}}}[{_WINDOW}s]))"
    found = {}
    for suspect, _ in api.query(f"bottomk({_TARGETS_READ}, {with_gauge} / {successful} < 1)"):
        job, instance = suspect.get("job", ""), suspect.get("instance", "")
        matchers = (*telemetry.settings.matchers, Matcher("job", "=", job), Matcher("instance", "=", instance))
        of_suspect = replace(dialect, matchers=matchers).sole_selector(gauge, ()) or selector
        gauges = api.samples(of_suspect, _WINDOW, int(api.at))
        # Targets can share a job and an instance, as when an agent on each node scrapes localhost.
        for target, scrapes in api.samples(f"up{{job={quote(job)},instance={quote(instance)}}}", _WINDOW, int(api.at)):
            own = [series for series in gauges if target.items() - {(NAME, "up")} <= series[0].items()]
            times = {at for _, samples in own for at, _ in samples}
            if lapses([(at, at in times if float(up) else None) for at, up in scrapes], api.at - _WINDOW):
                found[telemetry.name_of_target(own[0][0])] = max(times)
    return found


def lapses(scrapes: Sequence[tuple[float, bool | None]], start: float) -> bool:
    """`scrapes` has the time of each scrape since `start`, and whether it had the gauge, or None if it failed.

    A restart or a new setting can end the gauge once. A lapse recurs, or ends it just one lifetime after it came.
    """
    runs = [(had, [at for at, _ in run]) for had, run in groupby(scrapes, lambda scrape: scrape[1])]
    ended = [(times[0], times[-1] - times[0]) for (had, times), (then, _) in pairwise(runs) if had and then is False]
    if len(ended) < 2 and not any(first > start + _LONGEST_SCRAPE and lasted <= _LIFETIME for first, lasted in ended):
        return False
    # Once the gauge has stayed for much longer than it did before, the setting has been mended.
    has_it, latest = runs[-1]
    return not has_it or latest[-1] - latest[0] <= 3 * max(_LIFETIME, *(lasted for _, lasted in ended))
