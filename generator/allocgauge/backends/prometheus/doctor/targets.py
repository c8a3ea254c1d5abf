"""Every target that sends a pack's series: whether the config reads it, and if not, why."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import re2

from allocgauge.backends.checkup import LEFT_OUT, Verdict
from allocgauge.backends.prometheus.doctor import sources as estate
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.kit.discovery import NAME, cluster_of, is_host_like, target_of
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.discovery import Ambiguity, Labels, Survey, TargetGroup
from allocgauge.model.prometheus import Matcher, carriers
from allocgauge.pack import Pack
from allocgauge.tables.text import listing


@dataclass
class Account:
    verdicts: list[Verdict] = field(default_factory=list)
    findings: list[Cause] = field(default_factory=list)  # about targets that no source reads
    # By a source's key: what it reads wrongly, and in which sighting.
    misread: dict[str, list[tuple[Cause, TargetGroup]]] = field(default_factory=lambda: defaultdict(list))


def selects(matchers: Iterable[Matcher], labels: Labels) -> bool:
    def holds(label: str, op: str, value: str) -> bool:
        own = labels.get(label, "")
        return (bool(re2.fullmatch(value, own)) if "~" in op else own == value) != op.startswith("!")

    return all(holds(*one) for one in matchers)


def asking_for(ambiguity: Ambiguity, key: str) -> Cause:
    says = f"The series fit more than one value of {ambiguity.key}: {' or '.join(map(repr, ambiguity.readings))}."
    return Cause("ambiguous", State.FAULT, says, f"Set {key}.{ambiguity.key} to the right one.")


class Accountant:
    def __init__(self, pack: Pack, config: Config, sources: Sequence[PrometheusTelemetry]) -> None:
        self._pack, self._config, self._sources = pack, config, sources
        self._settings = pack.settings(config).prometheus
        self._survey = pack.diagnosis.survey(sources[0].api) if pack.diagnosis.survey else Survey(())
        self._names = [estate.names_read(pack, one.config) for one in sources]

    def account(self) -> Account:
        account, target_groups = Account(), self._survey.target_groups
        unread: dict[TargetGroup, list[Labels]] = {}
        states: dict[tuple[str, ...], Counter[tuple[State, str]]] = defaultdict(Counter)
        for target_group in target_groups:
            for source in self._readers(target_group):
                account.misread[source.key] += [(cause, target_group) for cause in self._mistakes(source, target_group)]
            account.findings += self._better_copy(target_group)
            for labels in target_group.targets:
                state = self._state(labels, target_group)
                states[cluster_of(labels)][state] += 1
                if state[0] == State.FAULT:
                    unread.setdefault(target_group, []).append(labels)
        strays = self._strays()
        for labels in strays:
            states[cluster_of(labels)][self._state(labels, None)] += 1
        account.findings += self._for_unread(unread)
        account.findings += self._for_strays([one for one in strays if self._state(one, None)[0] == State.FAULT])
        everything = [*(labels for one in target_groups for labels in one.targets), *strays]
        left_out = [one for one in everything if not selects(self._settings.matchers, one)]
        if left_out and any(map(self._reads, everything)):
            says = f"{self._settings.selector} leaves out {_named(left_out)}."
            account.findings.append(Cause(LEFT_OUT, State.NOTE, says, "If another config reads them, all is well."))
        account.verdicts = [
            Verdict(" ".join(("cluster", *cluster)) if cluster else "targets", state, f"{count} {words}")
            for cluster, counts in sorted(states.items())
            for (state, words), count in counts.items()
        ]
        return account

    def _reads(self, labels: Labels) -> list[PrometheusTelemetry]:
        sources = zip(self._sources, self._names, strict=True)
        return [one for one, names in sources if labels[NAME] in names and selects(one.settings.matchers, labels)]

    def _readers(self, target_group: TargetGroup) -> list[PrometheusTelemetry]:
        return self._reads(target_group.targets[0])

    def _state(self, labels: Labels, target_group: TargetGroup | None) -> tuple[State, str]:
        if self._reads(labels):
            return State.OK, "read"
        if not selects(self._settings.matchers, labels):
            return State.NOTE, "not read: the selector leaves them out"
        others = (one for one in self._survey.target_groups if one is not target_group and self._readers(one))
        if target_group and any(estate.are_copies(target_group, one) for one in others):
            return State.OK, "not needed: the same daemons are read through another exporter"
        return State.FAULT, "not read: their metrics' names or labels differ from the config's"

    def _strays(self) -> list[Labels]:
        """One series of each daemon that is in no sighting."""
        seen = {target_of(labels) for target_group in self._survey.target_groups for labels in target_group.targets}
        # Where Nomad's job has taken the scrape's label, only the address is left to go by.
        places = {(*target[:-2], target[-1]) for target in seen}
        strays: dict[tuple[str, ...], Labels] = {}
        for labels in sorted(self._survey.others, key=lambda labels: not self._reads(labels)):
            target = target_of(labels)
            if (*target[:-2], target[-1]) not in places:
                strays.setdefault(target, labels)
        return [*strays.values()]

    def _mistakes(self, source: PrometheusTelemetry, target_group: TargetGroup) -> Iterator[Cause]:
        """What the source has that is not as the series are."""
        found = estate.Source(dict(target_group.settings), [target_group])
        own = source.settings.model_dump(exclude_unset=True)
        if ambiguities := [ambiguity for ambiguity in target_group.ambiguities if _at(own, ambiguity.key) is None]:
            yield from (asking_for(ambiguity, source.key) for ambiguity in ambiguities)
            return
        dialect = source.unrecorded
        for dim, serving in target_group.labels.items():
            if serving and (spelling := dialect.spelling(dim)) and carriers(spelling)[0] not in serving:
                key = f"{dim}_label" if f"{dim}_label" in target_group.settings else f"names.labels.{dim}"
                says = f"The {dim} is in the label {next(iter(serving))}, not in {carriers(spelling)[0]}."
                value = _text(target_group.settings.get(key) or next(iter(serving)))
                yield Cause(f"{dim}-label", State.FAULT, says, f"Set {source.key}.{key}: {value}.")
        right = PrometheusTelemetry(self._pack, estate.under(self._pack, self._config, found.keys), source.api, 0)
        theirs = right.unrecorded.source.names
        renamed = [
            metric
            for metric, series in dialect.source.names.items()
            if series and (other := theirs.get(metric)) and other.name != series.name and not target_group.ambiguities
            if right.count(metric) and not source.count(metric)
        ]
        if renamed or _counters_differ(own, target_group):
            which = listing(right.live_names(renamed)) or "the counters"
            says = f"Some metrics arrive under other names than the config reads: {which}."
            fix = f"Set {source.key}.names: {_text(found.keys.get('names', {}))}."
            yield Cause("names", State.FAULT, says, fix, affects=tuple(renamed))

    def _better_copy(self, target_group: TargetGroup) -> Iterator[Cause]:
        if not target_group.is_preferred or self._readers(target_group):
            return
        if any(estate.are_copies(target_group, one) and self._readers(one) for one in self._survey.target_groups):
            says = f"{_named(target_group.targets)} sends the same cluster's figures, and withholds none."
            yield Cause("exporter", State.NOTE, says, f"{self._setting(estate.nested(target_group.settings))}.")

    def _for_unread(self, unread: Mapping[TargetGroup, Sequence[Labels]]) -> Iterator[Cause]:
        is_alone = not any(map(self._readers, self._survey.target_groups)) and not self._settings.entries
        for source in estate.sources(self._pack, self._config, self._survey.target_groups):
            if targets := [labels for one in source.target_groups for labels in unread.get(one, ())]:
                says = f"The config does not read {_named(targets)}, whose metrics have names like {targets[0][NAME]}."
                fix = f"Add {_text(source.keys)} to {self._pack.name}.prometheus.sources, or run allocgauge init again."
                name = "names" if "names" in source.keys else "exporter"
                yield Cause(name, State.FAULT, says, f"{self._setting(source.keys)}." if is_alone else fix)

    def _for_strays(self, strays: Sequence[Labels]) -> Iterator[Cause]:
        diagnosis, key = self._pack.diagnosis, f"{self._pack.name}.prometheus.names"
        fix = f"{diagnosis.setup} If they have other names, give those in {key}."
        unknown = Cause("unread-targets", State.FAULT, "Some targets send none of the metrics that are needed.", fix)
        by_cause = defaultdict(list)
        for labels in strays:
            known = (one.cause for one in diagnosis.unreadable if re.match(one.pattern, labels[NAME]))
            by_cause[next(known, unknown)].append(labels)
        for cause, targets in by_cause.items():
            found = f"{_named(targets)}, with {listing(labels[NAME] for labels in targets)}"
            yield replace(cause, says=f"{cause.says} Found: {found}.")

    def _setting(self, keys: Mapping[str, object]) -> str:
        return "Set " + " and ".join(
            f"{self._pack.name}.prometheus.{key}: {_text(value)}" for key, value in keys.items()
        )


def _counters_differ(own: Mapping[str, object], target_group: TargetGroup) -> bool:
    """Counters are often absent, so their names can be wrong before any of them is missed."""
    key = "names.counter_suffix"
    return bool(target_group.settings.get(key)) and not _at(own, key) and not _at(own, "names.metrics")


def _at(keys: object, dotted: str) -> object:
    return reduce(lambda section, key: section.get(key) if isinstance(section, dict) else None, dotted.split("."), keys)


def _text(value: object) -> str:
    """As YAML on one line."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _named(targets: Sequence[Labels]) -> str:
    def name(labels: Labels) -> str:
        hosts = dict.fromkeys(labels[label] for label in sorted(labels, key="instance".__ne__) if is_host_like(label))
        return " ".join([*hosts][:2]) or labels.get("job", "a target")

    clusters = listing(" ".join(cluster_of(one)) for one in targets if cluster_of(one))
    return listing(map(name, targets)) + (f" (cluster {clusters})" if clusters else "")
