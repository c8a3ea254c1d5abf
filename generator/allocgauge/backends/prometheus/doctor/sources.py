"""From what a pack has sighted to the sources that read each cluster once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from allocgauge.backends.prometheus.promql.text import any_of, matcher
from allocgauge.config.model import Config
from allocgauge.kit.discovery import NAME, cluster_of, label_names, values
from allocgauge.model.discovery import Ambiguity, Labels, TargetGroup
from allocgauge.pack import Pack

_MOST_VALUES_LISTED = 50


@dataclass
class Source:
    settings: dict[str, object]  # by dotted key. None is the default
    target_groups: list[TargetGroup] = field(default_factory=list)

    @property
    def targets(self) -> list[Labels]:
        return [labels for one in self.target_groups for labels in one.targets]

    @property
    def ambiguities(self) -> list[Ambiguity]:
        return list(dict.fromkeys(ambiguity for one in self.target_groups for ambiguity in one.ambiguities))

    @property
    def keys(self) -> dict[str, Any]:
        """As a config file has them. A key that is in doubt is left out."""
        ambiguous = {ambiguity.key for ambiguity in self.ambiguities}
        return nested({key: value for key, value in self.settings.items() if key not in ambiguous})


def nested(settings: Mapping[str, object]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in settings.items():
        if value is not None:
            *above, last = key.split(".")
            section = found
            for step in above:
                section = section.setdefault(step, {})
            section[last] = value
    return found


def under(pack: Pack, config: Config, keys: Mapping[str, Any]) -> Config:
    """The config with these keys as all of the pack's `prometheus` section."""
    section = pack.settings(config)
    changed = section.model_copy(update={"prometheus": type(section.prometheus).model_validate(keys)})
    return config.model_copy(update={pack.name: changed})


def names_read(pack: Pack, config: Config) -> set[str]:
    return {form.name for series in pack.prometheus(config).names.values() if series for form in series.forms}


def are_copies(first: TargetGroup, second: TargetGroup) -> bool:
    """Where no label names their cluster, only a shared host shows that they are of one."""
    cluster = cluster_of(first.targets[0])
    if not (first.is_whole and second.is_whole) or cluster != cluster_of(second.targets[0]):
        return False
    return bool(cluster or first.is_preferred or second.is_preferred or _hosts(first) & _hosts(second))


def _hosts(target_group: TargetGroup) -> set[str]:
    return {re.sub(r":\d+$", "", address) for address in values(target_group.targets, "instance")}


def sources(pack: Pack, config: Config, target_groups: Sequence[TargetGroup]) -> list[Source]:
    found: list[Source] = []
    for target_group in _without_copies(target_groups):
        agreeing = (
            one
            for one in found
            if all(one.settings.get(key, value) == value for key, value in target_group.settings.items())
        )
        if not (source := next(agreeing, None)):
            found.append(source := Source({}))
        source.settings |= target_group.settings
        source.target_groups.append(target_group)
    for source in found:
        read = names_read(pack, under(pack, config, source.keys))
        others = (labels for one in target_groups if one not in source.target_groups for labels in one.targets)
        if rivals := [labels for labels in others if labels[NAME] in read]:
            source.settings = {"selector": _selector(source, rivals), **source.settings}
    return found


def _without_copies(target_groups: Sequence[TargetGroup]) -> Iterator[TargetGroup]:
    chosen: list[TargetGroup] = []
    for target_group in sorted(target_groups, key=lambda one: (not one.is_preferred, -one.merit)):
        if not any(are_copies(target_group, one) for one in chosen):
            chosen.append(target_group)
            yield target_group


def telling_labels(source: Source, others: Sequence[Labels]) -> list[str]:
    """Those whose values on the source's targets no other target has, the one with fewest values first."""
    own = source.targets
    # A label that holds one of the pack's dimensions has other values on other series.
    names = label_names([*own, *others]).difference(str(value) for value in source.settings.values())
    on_all_or_none = (one for one in names if sum(one in labels for labels in own) in (0, len(own)))
    found = [one for one in on_all_or_none if values(own, one).isdisjoint(values(others, one))]
    return sorted(found, key=lambda one: (len(values(own, one)), "" in values(own, one), one != "job", one))


def _selector(source: Source, rivals: Sequence[Labels]) -> str | None:
    """None if no label can tell. `doctor` then says that a cluster is read twice."""
    labels = (one for one in telling_labels(source, rivals) if len(values(source.targets, one)) <= _MOST_VALUES_LISTED)
    if not (label := next(labels, None)):
        return None
    first, *more = own = sorted(values(source.targets, label))
    return matcher(label, "=~", any_of(own)) if more else matcher(label, "=", first)
