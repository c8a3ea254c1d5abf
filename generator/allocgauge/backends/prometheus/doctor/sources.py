"""Merges a survey's target groups into the sources that a config needs to read each cluster exactly once.

Copies of a cluster are dropped, and groups whose settings agree share a source. A source gets a selector only if its
metrics' names would also match other targets. For example, two clusters that are scraped alike share one source, and
a third behind a collector that adds `otel_` to the names gets another.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import re2

from allocgauge.backends.prometheus.promql.text import any_of, matcher
from allocgauge.config.model import Config
from allocgauge.kit.discovery import NAME, cluster_of, label_names, values
from allocgauge.kit.settings.selector import parse_selector
from allocgauge.model.discovery import Ambiguity, Labels, TargetGroup
from allocgauge.model.prometheus import Matcher
from allocgauge.pack import Pack

_MOST_VALUES_IN_A_SELECTOR = 50


@dataclass
class ProposedSource:
    """A source for the config, and the target groups that it would read."""

    settings: dict[str, object]  # by dotted key, as in a target group
    target_groups: list[TargetGroup] = field(default_factory=list)

    @property
    def targets(self) -> list[Labels]:
        return [labels for group in self.target_groups for labels in group.targets]

    @property
    def ambiguities(self) -> list[Ambiguity]:
        return list(dict.fromkeys(ambiguity for group in self.target_groups for ambiguity in group.ambiguities))

    @property
    def section(self) -> dict[str, Any]:
        """The settings, nested as in a config file. An ambiguous key is left out, for the user to set."""
        ambiguous = {ambiguity.key for ambiguity in self.ambiguities}
        return nested({key: value for key, value in self.settings.items() if key not in ambiguous})

    def agrees_with(self, group: TargetGroup) -> bool:
        """Whether every key that both have has the same value."""
        return all(self.settings.get(key, value) == value for key, value in group.with_companion.items())


def propose_sources(pack: Pack, config: Config, target_groups: Sequence[TargetGroup]) -> list[ProposedSource]:
    sources: list[ProposedSource] = []
    for group in _without_copies(target_groups):
        if not (source := next((earlier for earlier in sources if earlier.agrees_with(group)), None)):
            sources.append(source := ProposedSource({}))
        source.settings |= group.with_companion
        source.target_groups.append(group)
    for source in sources:
        names = names_read(pack, config_with(pack, config, source.section))
        others = (labels for group in target_groups if group not in source.target_groups for labels in group.targets)
        if unwanted := [labels for labels in others if labels[NAME] in names]:
            source.settings = {"selector": _selector(source, unwanted), **source.settings}
        source.settings |= _companions_selector(source, target_groups)
    return sources


def _companions_selector(source: ProposedSource, target_groups: Sequence[TargetGroup]) -> dict[str, object]:
    """Companions need a selector of their own if the source's drops some of them, or picks other clusters' too."""
    if not (companions := [group.companion for group in source.target_groups if group.companion]):
        return {}
    own = ProposedSource({}, [companion.group for companion in companions])
    groups = (*target_groups, *(group.companion.group for group in target_groups if group.companion))
    names, clusters = values(own.targets, NAME), set(map(cluster_of, own.targets))
    others = (labels for group in groups for labels in group.targets if cluster_of(labels) not in clusters)
    unwanted = [labels for labels in others if labels[NAME] in names]
    inherited = parse_selector(str(source.settings.get("selector") or ""))
    if all(selects(inherited, labels) == (labels not in unwanted) for labels in (*own.targets, *unwanted)):
        return {}
    return {f"{companions[0].key}.selector": (unwanted and _selector(own, unwanted)) or ""}


def selects(matchers: Iterable[Matcher], labels: Labels) -> bool:
    """Whether Prometheus would select a series with these labels."""

    def holds(label: str, op: str, value: str) -> bool:
        actual = labels.get(label, "")
        return (bool(re2.fullmatch(value, actual)) if "~" in op else actual == value) != op.startswith("!")

    return all(holds(*matcher) for matcher in matchers)


def _without_copies(target_groups: Sequence[TargetGroup]) -> Iterator[TargetGroup]:
    """The groups, best first, without any that is a copy of a better one."""
    chosen: list[TargetGroup] = []
    for group in sorted(target_groups, key=lambda group: (not group.is_preferred, -group.quality)):
        if not any(are_copies(group, better) for better in chosen):
            chosen.append(group)
            yield group


def are_copies(first: TargetGroup, second: TargetGroup) -> bool:
    """Whether both groups give the same cluster's figures.

    Where no label names the cluster, they are taken for copies only if they share a host, or one of them is preferred.
    """
    cluster = cluster_of(first.targets[0])
    if not (first.covers_cluster and second.covers_cluster) or cluster != cluster_of(second.targets[0]):
        return False
    return bool(cluster or first.is_preferred or second.is_preferred or _hosts(first) & _hosts(second))


def _hosts(group: TargetGroup) -> set[str]:
    return {re.sub(r":\d+$", "", address) for address in values(group.targets, "instance")}


def _selector(source: ProposedSource, unwanted: Sequence[Labels]) -> str | None:
    """A matcher that keeps the source's targets and drops the unwanted ones.

    None if no label separates them. `doctor` then says that a cluster is read twice.
    """
    for label in distinguishing_labels(source, unwanted):
        wanted = sorted(values(source.targets, label))
        if len(wanted) <= _MOST_VALUES_IN_A_SELECTOR:
            return matcher(label, "=~", any_of(wanted)) if len(wanted) > 1 else matcher(label, "=", wanted[0])
    return None


def distinguishing_labels(source: ProposedSource, others: Sequence[Labels]) -> list[str]:
    """The labels in which the source's targets share no value with the others. A label with fewer values is first."""
    targets = source.targets
    # A label that the settings name holds one of the pack's dimensions, so its value differs within one target.
    names = label_names([*targets, *others]).difference(str(value) for value in source.settings.values())
    on_all_or_none = (label for label in names if sum(label in target for target in targets) in (0, len(targets)))
    disjoint = [label for label in on_all_or_none if values(targets, label).isdisjoint(values(others, label))]
    return sorted(
        disjoint, key=lambda label: (len(values(targets, label)), "" in values(targets, label), label != "job", label)
    )


def config_with(pack: Pack, config: Config, section: Mapping[str, Any]) -> Config:
    """A copy of the config, with `section` in place of the pack's whole `prometheus` section."""
    settings = pack.settings(config)
    changed = settings.model_copy(update={"prometheus": type(settings.prometheus).model_validate(section)})
    return config.model_copy(update={pack.name: changed})


def names_read(pack: Pack, config: Config) -> set[str]:
    """The live names of all the metrics that the pack reads under this config."""
    return {form.name for series in pack.prometheus(config).names.values() if series for form in series.forms}


def nested(settings: Mapping[str, object]) -> dict[str, Any]:
    """Turns {"names.prefix": "x"} into {"names": {"prefix": "x"}}, and leaves out the keys whose value is None."""
    top: dict[str, Any] = {}
    for key, value in settings.items():
        if value is not None:
            *parents, last = key.split(".")
            section = top
            for parent in parents:
                section = section.setdefault(parent, {})
            section[last] = value
    return top


def inline_yaml(value: object) -> str:
    """A setting's value as YAML on one line, for the text of a fix."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
