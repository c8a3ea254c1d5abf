"""What a configured source has wrong about a target group that it reads: a label, or the names of some metrics."""

from collections.abc import Iterator, Mapping
from functools import reduce

from allocgauge.backends.prometheus.doctor.sources import ProposedSource, config_with, inline_yaml
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.kit.discovery import normalised
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.discovery import TargetGroup
from allocgauge.model.prometheus import carriers
from allocgauge.tables.text import listing

WRONG_NAMES = "names"  # the id of a finding


def mismatches(source: PrometheusTelemetry, group: TargetGroup, config: Config) -> list[Cause]:
    """If the source leaves an ambiguous key unset, that alone is reported, since the other checks depend on it."""
    configured = source.settings.model_dump(exclude_unset=True)
    return [*_unset_ambiguous_keys(source, group, configured)] or [
        *_wrong_labels(source, group),
        *_wrong_names(source, group, configured, config),
    ]


def unlisted(source: PrometheusTelemetry, group: TargetGroup) -> Iterator[Cause]:
    """A note for each of the source's lists that lacks something which the survey has found."""
    for key, found in group.settings.items():
        if isinstance(found, list) and isinstance(listed := getattr(source.settings, key, None), tuple):
            known = set(map(normalised, listed))
            if more := [name for name in found if normalised(name) not in known]:
                says = f"The config's {key} leave out {listing(more)}, which no figure, alert or bill then covers."
                fix = f"Set {source.key}.{key}: {inline_yaml([*listed, *more])}, and generate again."
                yield Cause(f"unlisted-{key}", State.NOTE, says, fix)


def _unset_ambiguous_keys(
    source: PrometheusTelemetry, group: TargetGroup, configured: Mapping[str, object]
) -> Iterator[Cause]:
    for key, candidates in group.ambiguities:
        if _value_at(configured, key) is None:
            says = f"The series fit more than one value of {key}: {' or '.join(map(repr, candidates))}."
            yield Cause("ambiguous", State.FAULT, says, f"Set {source.key}.{key} to the right one.")


def _wrong_labels(source: PrometheusTelemetry, group: TargetGroup) -> Iterator[Cause]:
    """A fault for each dimension that the source reads from a label that does not hold it."""
    for dim, usable in group.usable_labels.items():
        if usable and (spelling := source.unrecorded.spelling(dim)) and carriers(spelling)[0] not in usable:
            best = next(iter(usable))
            key = f"{dim}_label" if f"{dim}_label" in group.settings else f"names.labels.{dim}"
            says = f"The {dim} is in the label {best}, not in {carriers(spelling)[0]}."
            fix = f"Set {source.key}.{key}: {inline_yaml(group.settings.get(key) or best)}."
            yield Cause(f"{dim}-label", State.FAULT, says, fix)


def _wrong_names(
    source: PrometheusTelemetry, group: TargetGroup, configured: Mapping[str, object], config: Config
) -> Iterator[Cause]:
    """A fault if metrics are empty under the source's names, but have data under the names that the survey found."""
    section = ProposedSource(dict(group.settings), [group]).section
    proposed = PrometheusTelemetry(source.pack, config_with(source.pack, config, section), source.api, 0)
    proposed_names = proposed.unrecorded.source.names
    renamed = [
        metric
        for metric, series in source.unrecorded.source.names.items()
        if series and (other := proposed_names.get(metric)) and other.name != series.name and not group.ambiguities
        if proposed.count(metric) and not source.count(metric)
    ]
    if renamed or _lacks_counter_suffix(group, configured):
        which = listing(proposed.live_names(renamed)) or "the counters"
        says = f"Some metrics arrive under other names than the config reads: {which}."
        fix = f"Set {source.key}.names: {inline_yaml(section.get('names', {}))}."
        yield Cause(WRONG_NAMES, State.FAULT, says, fix, affects=tuple(renamed))


def _lacks_counter_suffix(group: TargetGroup, configured: Mapping[str, object]) -> bool:
    """Counters are often absent, so a wrong name may not show as missing data. The settings are compared instead."""
    key = "names.counter_suffix"
    return bool(group.settings.get(key)) and not (_value_at(configured, key) or _value_at(configured, "names.metrics"))


def _value_at(settings: object, dotted_key: str) -> object:
    """The value of a key such as `names.prefix` in nested settings, or None."""
    steps = dotted_key.split(".")
    return reduce(lambda section, step: section.get(step) if isinstance(section, dict) else None, steps, settings)
