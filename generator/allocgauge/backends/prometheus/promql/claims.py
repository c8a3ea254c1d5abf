"""Sources that read the same cluster. Only the series can show that, so the queries of one check for the other's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from allocgauge.backends.prometheus.promql.dialect import Claimed, PromQL
from allocgauge.backends.prometheus.promql.selectors import Guesses
from allocgauge.backends.prometheus.promql.text import Text, copy_label

_OF_THE_SCRAPE = {"job", "instance"}  # these differ between two exporters of one cluster


def giving_way(members: Sequence[PromQL]) -> tuple[PromQL, ...]:
    """The dialects of a pack's sources, each with what the others claim from it."""
    return tuple(replace(member, claimed=tuple(_claimed(member, members))) for member in members)


def _claimed(member: PromQL, members: Sequence[PromQL]) -> Iterator[Claimed]:
    label = member.cluster_label
    on = (label,) if label else member.guesses.clusters
    for other in members:
        claim, apart = other.source.claim, _selected_differently(member, other) - {label} - _OF_THE_SCRAPE
        is_later_alike = other.source.id == member.source.id and members.index(other) >= members.index(member)
        if not claim or other.source.id not in member.source.gives_way_to or is_later_alike or apart:
            continue
        clusters = replace(other, guesses=Guesses(), replica_label=None).compile(claim.seen)
        if label and other.cluster_label and other.cluster_label != label:
            clusters = copy_label(clusters, label, other.cluster_label)
        yield Claimed(claim.facts, Text(f"({clusters})"), on)


def _selected_differently(first: PromQL, second: PromQL) -> set[str]:
    """The labels for which both selectors have matchers, and not the same ones."""
    shared = {matcher.label for matcher in first.matchers} & {matcher.label for matcher in second.matchers}
    return shared & {matcher.label for matcher in {*first.matchers} ^ {*second.matchers}}
