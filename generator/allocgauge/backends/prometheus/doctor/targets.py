"""For every target that a pack's survey finds: whether the config reads it, and if not, why.

This is where target groups meet the sources of an existing config. A source reads a target if it has the name of the
target's metric, and its selector matches the target's labels.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from allocgauge.backends.checkup import LEFT_OUT, Verdict
from allocgauge.backends.prometheus.doctor.mismatches import WRONG_NAMES, mismatches, unlisted
from allocgauge.backends.prometheus.doctor.sources import (
    are_copies,
    inline_yaml,
    names_read,
    nested,
    propose_sources,
    selects,
)
from allocgauge.backends.prometheus.promql.text import any_of, matcher
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.kit.discovery import NAME, cluster_of, is_host_like, target_of, values
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.discovery import Companion, Labels, Survey, TargetGroup
from allocgauge.pack import Pack
from allocgauge.tables.text import listing

_LEFT_OUT = "not read: the selector leaves them out"
_NOT_NEEDED = "not needed: the same daemons are read through another exporter"


class TargetCoverage(NamedTuple):
    """How well a config's sources cover the live targets."""

    verdicts: list[Verdict]  # for each cluster, how many targets are read, and how many are not for each reason
    findings: list[Cause]  # about the targets that no source reads
    # By a source's key: what it has wrong about the targets that it does read, each with the group concerned.
    mismatches: Mapping[str, list[tuple[Cause, TargetGroup]]]


def target_coverage(pack: Pack, config: Config, sources: Sequence[PrometheusTelemetry]) -> TargetCoverage:
    return _CoverageCheck(pack, config, sources).run()


class _CoverageCheck:
    def __init__(self, pack: Pack, config: Config, sources: Sequence[PrometheusTelemetry]) -> None:
        self._pack, self._config, self._sources = pack, config, sources
        self._settings = pack.settings(config).prometheus
        self._names_read = [names_read(pack, source.config) for source in sources]
        survey = pack.diagnosis.survey(sources[0].api) if pack.diagnosis.survey else Survey(())
        self._groups = survey.target_groups
        self._ungrouped = self._ungrouped_targets(survey.daemon_series)
        # Each companion of a group that is read, with the source that reads that group.
        self._companions = [
            (group.companion, source)
            for group in self._groups
            if group.companion
            for source in self._readers(group.targets[0])[:1]
        ]
        self._of_companions = {target_of(labels) for found, _ in self._companions for labels in found.group.targets}

    def run(self) -> TargetCoverage:
        by_source: dict[str, list[tuple[Cause, TargetGroup]]] = {source.key: [] for source in self._sources}
        for group in self._groups:
            for source in self._readers(group.targets[0]):
                by_source[source.key] += [(cause, group) for cause in mismatches(source, group, self._config)]
        findings = [*self._unused_preferred(), *self._unread_groups(), *self._unread_ungrouped(), *self._left_out()]
        for companion, beside in self._companions:
            findings += self._about_companion(companion, beside)
            for source in self._readers(companion.group.targets[0]):
                if source.diagnosis.is_companion:
                    by_source[source.key] += [
                        (cause, companion.group) for cause in mismatches(source, companion.group, self._config)
                    ]
        return TargetCoverage(self._verdicts(), [*findings, *self._unlisted()], by_source)

    def _unlisted(self) -> Iterable[Cause]:
        read = ((source, group) for group in self._groups for source in self._readers(group.targets[0]))
        return {note.fix: note for source, group in read for note in unlisted(source, group)}.values()

    def _ungrouped_targets(self, daemon_series: Sequence[Labels]) -> list[Labels]:
        """One series of each daemon that is in no target group. A series that some source reads is preferred."""

        # With honor_labels, a daemon's own `job` label replaces the scrape's, so `job` cannot be compared.
        def address(labels: Labels) -> tuple[str, ...]:
            return *cluster_of(labels), labels.get("instance", "")

        grouped = {address(labels) for group in self._groups for labels in group.targets}
        ungrouped: dict[tuple[str, ...], Labels] = {}
        for labels in sorted(daemon_series, key=lambda labels: not self._readers(labels)):
            if address(labels) not in grouped:
                ungrouped.setdefault(target_of(labels), labels)
        return [*ungrouped.values()]

    def _all_targets(self) -> Iterator[tuple[Labels, TargetGroup | None]]:
        yield from ((target, group) for group in self._groups for target in group.targets)
        yield from ((target, None) for target in self._ungrouped)

    def _readers(self, target: Labels) -> list[PrometheusTelemetry]:
        """The sources that read the target."""
        return [
            source
            for source, names in zip(self._sources, self._names_read, strict=True)
            if target[NAME] in names and selects(source.settings.matchers, target)
        ]

    def _is_read(self, group: TargetGroup) -> bool:
        return bool(self._readers(group.targets[0]))

    def _copy_is_read(self, group: TargetGroup) -> bool:
        return any(other is not group and self._is_read(other) and are_copies(group, other) for other in self._groups)

    def _is_replaced(self, group: TargetGroup) -> bool:
        """Whether some of the group's targets are read as another group's companions, whatever the selector says."""
        return any(target_of(target) in self._of_companions and self._readers(target) for target in group.targets)

    def _status(self, target: Labels, group: TargetGroup | None) -> tuple[State, str]:
        if self._readers(target):
            return State.OK, "read"
        if target_of(target) in self._of_companions:
            return State.NOTE, "not read: they would add figures"
        if group and self._is_replaced(group):
            return State.OK, _NOT_NEEDED
        if not selects(self._settings.matchers, target):
            return State.NOTE, _LEFT_OUT
        if group and self._copy_is_read(group):
            return State.OK, _NOT_NEEDED
        return State.FAULT, "not read: their metrics' names or labels differ from the config's"

    def _unread(self, targets: Sequence[Labels], group: TargetGroup | None) -> list[Labels]:
        """The targets that the config should read, but does not."""
        return [target for target in targets if self._status(target, group)[0] == State.FAULT]

    def _verdicts(self) -> list[Verdict]:
        by_cluster: dict[tuple[str, ...], Counter[tuple[State, str]]] = defaultdict(Counter)
        for target, group in self._all_targets():
            by_cluster[cluster_of(target)][self._status(target, group)] += 1
        return [
            Verdict(" ".join(("cluster", *cluster)) if cluster else "targets", state, f"{count} {words}")
            for cluster, counts in sorted(by_cluster.items())
            for (state, words), count in counts.items()
        ]

    def _unused_preferred(self) -> Iterator[Cause]:
        """A note for each preferred group that is not read, while a copy of it is."""
        for group in self._groups:
            if group.is_preferred and not self._is_read(group) and self._copy_is_read(group):
                says = f"{_describe(group.targets)} sends the same cluster's figures, and withholds none."
                yield Cause("exporter", State.NOTE, says, self._fix_by_setting(nested(group.with_companion)))

    def _about_companion(self, companion: Companion, beside: PrometheusTelemetry) -> Iterator[Cause]:
        """A note if the companion is not read as one, or lacks some nodes under the names that `beside` has."""
        targets, key = companion.group.targets, f"{beside.key}.{companion.key}"
        section = nested(companion.group.settings)
        if not selects(beside.settings.matchers, targets[0]):
            section["selector"] = matcher("job", "=~", any_of(sorted(values(targets, "job"))))
        if not (readers := self._readers(targets[0])):
            says = f"Only {_describe(targets)} can give the figures of {companion.gives}, and no source reads them."
            yield Cause(companion.key, State.NOTE, says, f"Set {key}: {inline_yaml(section)}.")
        elif not any(reader.diagnosis.is_companion for reader in readers):
            says = f"{readers[0].key} names nodes otherwise than {beside.key}, so a board lists each twice."
            yield Cause(companion.key, State.NOTE, says, f"Set {key}: {inline_yaml(section)}.")
        elif companion.strangers:
            says = (
                f"No target is named after the node {listing(companion.strangers)}, so it shows no {companion.gives}."
            )
            fix = f"Scrape each node by its host name, or give that name in a label and set {key}.names.labels.node."
            yield Cause("node-names", State.NOTE, says, fix)

    def _unread_groups(self) -> Iterator[Cause]:
        """A fault for each source that the config lacks. If its only source reads nothing, the fix is to change it."""
        change_in_place = not any(map(self._is_read, self._groups)) and not self._settings.entries
        for source in propose_sources(self._pack, self._config, self._groups):
            if targets := [target for group in source.target_groups for target in self._unread(group.targets, group)]:
                example, section, key = targets[0][NAME], source.section, f"{self._pack.name}.prometheus.sources"
                says = f"The config does not read {_describe(targets)}, whose metrics have names like {example}."
                add = f"Add {inline_yaml(section)} to {key}, or run allocgauge init again."
                fix = self._fix_by_setting(section) if change_in_place else add
                yield Cause(WRONG_NAMES if "names" in section else "exporter", State.FAULT, says, fix)

    def _unread_ungrouped(self) -> Iterator[Cause]:
        """Faults for the daemons that the survey found no settings for, with the reason where the pack knows one."""
        diagnosis, key = self._pack.diagnosis, f"{self._pack.name}.prometheus.names"
        fix = f"{diagnosis.setup} If they have other names, give those in {key}."
        unknown = Cause("unread-targets", State.FAULT, "Some targets send none of the metrics that are needed.", fix)
        by_cause = defaultdict(list)
        for target in self._unread(self._ungrouped, None):
            known = (feed.cause for feed in diagnosis.unreadable if re.match(feed.pattern, target[NAME]))
            by_cause[next(known, unknown)].append(target)
        for cause, targets in by_cause.items():
            names = listing(target[NAME] for target in targets)
            yield replace(cause, says=f"{cause.says} Found: {_describe(targets)}, with {names}.")

    def _left_out(self) -> Iterator[Cause]:
        """A note of the targets that the selector drops, so long as some other target is read."""
        targets = [target for target, _ in self._all_targets()]
        left_out = [target for target, group in self._all_targets() if self._status(target, group)[1] == _LEFT_OUT]
        if left_out and any(map(self._readers, targets)):
            says = f"{self._settings.selector} leaves out {_describe(left_out)}."
            yield Cause(LEFT_OUT, State.NOTE, says, "If another config reads them, all is well.")

    def _fix_by_setting(self, section: Mapping[str, object]) -> str:
        settings = (f"{self._pack.name}.prometheus.{key}: {inline_yaml(value)}" for key, value in section.items())
        return f"Set {' and '.join(settings)}."


def _describe(targets: Sequence[Labels]) -> str:
    """Names targets for a message: each by up to two of its host-like labels, and then all their clusters."""

    def name(labels: Labels) -> str:
        instance_first = sorted(labels, key=lambda label: label != "instance")
        hosts = dict.fromkeys(labels[label] for label in instance_first if is_host_like(label))
        return " ".join([*hosts][:2]) or labels.get("job", "a target")

    clusters = listing(" ".join(cluster_of(target)) for target in targets if cluster_of(target))
    return listing(map(name, targets)) + (f" (cluster {clusters})" if clusters else "")
