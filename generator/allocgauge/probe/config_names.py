"""Whether the jobs, queues and so on that a config names are in the live telemetry."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from allocgauge.alerting.overrides import overrides_of
from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.checkup import Checkup, Verdict
from allocgauge.backends.datadog.dialect import Unsupported
from allocgauge.backends.prometheus.telemetry import Subject, Telemetry
from allocgauge.config.model import Config
from allocgauge.errors import Location, dotted
from allocgauge.expr import Dims, Match, Metric, Scope
from allocgauge.expr.wildcards import ANY
from allocgauge.model.diagnosis import State
from allocgauge.pack import Pack


class _Entry(NamedTuple):
    key: Location
    names: Mapping[str, Sequence[str]]  # by dimension; a series must have one of each
    # What an override or a team names may be idle just now. An autoscaler with no figure does not scale.
    if_unmatched: State = State.NOTE
    wildcards: bool = True


def examine_names(telemetry: Telemetry) -> Checkup:
    entries, live = list(_entries(telemetry.pack, telemetry.config)), _LiveNames(telemetry)
    problems = [list(live.problems(entry)) for entry in entries]
    verdicts = [verdict for found in problems for verdict in found]
    if matching := problems.count([]):
        verdicts.append(Verdict("entries", State.OK, f"{matching} of {len(entries)} match live series"))
    return Checkup(f"{telemetry.pack.title} overrides, teams and autoscaling", verdicts, ())


def _entries(pack: Pack, config: Config) -> Iterator[_Entry]:
    own = {dimension.name for dimension in pack.dimensions}
    for name, team in config.teams.items():
        owned = team.match.names
        yield from (_Entry(("teams", name, "match"), {dim: owned[dim]}) for dim in owned if dim in own)
    for alert in alerts_of(pack, config):
        overrides = sorted(overrides_of(pack, alert, config), key=lambda one: one.key)
        yield from (_Entry(one.key, one.names) for one in overrides)
    for policy in pack.policies(config):
        if not policy.fill_in:
            yield _Entry(policy.key, {one.dim: one.values for one in policy.where}, State.FAULT, wildcards=False)


class _LiveNames:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self._may_be_empty = {one.name for one in telemetry.pack.dimensions if one.may_be_empty}
        self._values = cache(self._find_values)
        self._metrics = cache(self._find_metrics)

    def problems(self, entry: _Entry) -> Iterator[Verdict]:
        def match(dim: str, *names: str) -> Match:
            return Match.of_patterns(dim, names) if entry.wildcards else Match(dim, names)

        # These two need no series: one takes all, and the other is a default.
        asked = {dim: names for dim, names in entry.names.items() if not {ANY, ""} & set(names)}
        unmatched = [
            self._unmatched(entry, dim, name)
            for dim, names in asked.items()
            for name in names
            if name not in self._values(dim) and not (self._values(dim) and self._has_series(match(dim, name)))
        ]
        yield from unmatched
        if len(asked) > 1 and not unmatched and not self._has_series(*(match(dim, *asked[dim]) for dim in asked)):
            yield Verdict(dotted(entry.key), entry.if_unmatched, f"no series has this {' and '.join(asked)} together")

    def _unmatched(self, entry: _Entry, dim: str, name: str) -> Verdict:
        key, values = dotted((*entry.key, dim)), self._values(dim)
        if not values and dim not in self._may_be_empty and self._metrics(frozenset({dim})):
            return Verdict(key, State.FAULT, f"{name!r} matches no series: none has {self._telemetry.label_of(dim)}")
        hint = "".join(f"; did you mean {close!r}?" for close in get_close_matches(name, sorted(values), n=1))
        return Verdict(key, entry.if_unmatched, f"{name!r} matches no series{hint}")

    def _find_values(self, dim: str) -> set[str]:
        """One query settles most names. The rest, such as patterns, are each put to the backend."""
        dims = frozenset({dim})
        return {
            value for one in self._metrics(dims) for subject in self._read(one, Scope(dims)) for _, value in subject
        }

    def _has_series(self, *matches: Match) -> bool:
        scope = Scope(where=matches)
        return any(self._read(metric, scope) for metric in self._metrics(scope.dims))

    def _find_metrics(self, dims: Dims) -> list[Metric]:
        """Of each family that has these dimensions, the first that arrives."""
        found: dict[str, Metric] = {}
        for metric in self._telemetry.metrics:
            if dims <= metric.dims and metric.family not in found and self._read(metric, Scope()):
                found[metric.family] = metric
        return list(found.values())

    def _read(self, metric: Metric, scope: Scope) -> Mapping[Subject, float]:
        try:
            return self._telemetry.read(scope.roll_up(metric))
        except Unsupported:
            return {}
