"""Whether the names in a config's teams, overrides and scaling policies are in the live telemetry."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from allocgauge.alerting.overrides import overrides_of
from allocgauge.alerting.own_alerts import alerts_of
from allocgauge.backends.base import Unsupported
from allocgauge.backends.checkup import Checkup, Verdict
from allocgauge.backends.telemetry import Subject, Telemetry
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
    key_prefix: str = ""  # what stands before a dimension's name in the config


def examine_names(telemetry: Telemetry) -> Checkup:
    entries, live = list(_entries(telemetry.pack, telemetry.config)), _LiveNames(telemetry)
    problems = [list(live.problems(entry)) for entry in entries]
    verdicts = [verdict for found in problems for verdict in found]
    if matching := problems.count([]):
        verdicts.append(Verdict("entries", State.OK, f"{matching} of {len(entries)} match live series"))
    return Checkup(f"{telemetry.pack.title} overrides, teams and autoscaling", verdicts, ())


def _entries(pack: Pack, config: Config) -> Iterator[_Entry]:
    for name, team in config.teams.items():
        for dimension in pack.dimensions:
            if dimension.owned and (owned := team.match.names.get(dimension.team_key)):
                yield _Entry(("teams", name, "match"), {dimension.name: owned}, key_prefix=dimension.team_key_prefix)
    for alert in alerts_of(pack, config):
        overrides = sorted(overrides_of(pack, alert, config), key=lambda override: override.key)
        yield from (_Entry(override.key, override.names) for override in overrides)
    for policy in pack.policies(config):
        if not policy.fill_in:
            yield _Entry(policy.key, {match.dim: match.values for match in policy.where}, State.FAULT, wildcards=False)


class _LiveNames:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self._may_be_empty = {dimension.name for dimension in telemetry.pack.dimensions if dimension.may_be_empty}
        self._values = cache(self._find_values)
        self._metrics = cache(self._find_metrics)

    def problems(self, entry: _Entry) -> Iterator[Verdict]:
        def match(dim: str, *names: str) -> Match:
            return Match.of_patterns(dim, names) if entry.wildcards else Match(dim, names)

        # `*` matches everything and the empty name is a default, so neither needs a series.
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
        key, values = dotted((*entry.key, entry.key_prefix + dim)), self._values(dim)
        if not values and dim not in self._may_be_empty and self._metrics(frozenset({dim})):
            return Verdict(key, State.FAULT, f"{name!r} matches no series: none has {self._telemetry.label_of(dim)}")
        hint = "".join(f"; did you mean {close!r}?" for close in get_close_matches(name, sorted(values), n=1))
        return Verdict(key, entry.if_unmatched, f"{name!r} matches no series{hint}")

    def _find_values(self, dim: str) -> set[str]:
        """The dimension's live values. These settle most names; a pattern then takes a query of its own."""
        dims = frozenset({dim})
        return {
            value
            for metric in self._metrics(dims)
            for subject in self._read(metric, Scope(dims))
            for _, value in subject
        }

    def _has_series(self, *matches: Match) -> bool:
        scope = Scope(where=matches)
        return any(self._read(metric, scope) for metric in self._metrics(scope.dims))

    def _find_metrics(self, dims: Dims) -> list[Metric]:
        """One metric that arrives from each family that has these dimensions."""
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
