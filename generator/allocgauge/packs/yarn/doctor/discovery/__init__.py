"""YARN's telemetry in a Prometheus, after any exporter, renaming rules or collector."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from allocgauge.kit import discovery
from allocgauge.kit.discovery import NAME
from allocgauge.model.discovery import Ambiguity, Catalogue, Labels, Survey, TargetGroup
from allocgauge.packs.yarn.doctor.discovery.attributes import OF_YARN, Attributes
from allocgauge.packs.yarn.doctor.discovery.forms import ResourceManagers
from allocgauge.packs.yarn.sources.rest import metrics as exported

_OF_A_DAEMON = re.compile(
    r"(?i)(hadoop|yarn).*(resource|node)_?manager|(^|_)(queue|node_manager)_metrics_|^yarn_(node|memory|app|queue|cluster)"
)
_MOST_KINDS_OF_NAME = 40


def survey(catalogue: Catalogue) -> Survey:
    attributes = Attributes(catalogue)
    each = [ResourceManagers(attributes, *found) for found in attributes.queue_anchors()]
    # Where rules rename some queues, the rest of those targets' queues keep the default names.
    gauges = [one.target_group() for one in each if not any(other.takes_in(one) for other in each)]
    return Survey([*_of_the_exporter(catalogue), *_with_ambiguities(gauges)], _daemons(catalogue))


def _of_the_exporter(catalogue: Catalogue) -> Iterator[TargetGroup]:
    for up in discovery.match_names(catalogue.names(OF_YARN), [exported.UP.name]):
        settings = {"exporter": "rest", "names.prefix": up.stem or None, "names.gauge_suffix": up.suffix or None}
        for targets in discovery.by_cluster(catalogue.series(up.name)).values():
            yield TargetGroup(settings=settings, targets=targets, is_whole=True, is_preferred=True)


def _with_ambiguities(target_groups: Sequence[TargetGroup]) -> list[TargetGroup]:
    """One target that sends the same gauges under two sets of names. Nothing says which is meant to last."""
    ambiguities = defaultdict(list)
    for first, second in combinations(target_groups, 2):
        if discovery.target_of(first.targets[0]) == discovery.target_of(second.targets[0]):
            differing = [key for key, value in first.settings.items() if second.settings.get(key) != value]
            if differing and "exporter" not in differing and first.merit == second.merit:
                readings = tuple(str(one.settings.get(differing[0]) or "") for one in (first, second))
                for one in first, second:
                    ambiguities[one].append(Ambiguity(differing[0], readings))
    return [replace(one, ambiguities=(*one.ambiguities, *ambiguities[one])) for one in target_groups]


def _daemons(catalogue: Catalogue) -> list[Labels]:
    """The shortest two names of each kind stand for the rest."""
    kinds = defaultdict(list)
    for name in sorted(filter(_OF_A_DAEMON.search, catalogue.names(OF_YARN)), key=lambda name: (len(name), name)):
        kinds[tuple(name.split("_")[:2])].append(name)
    names = [name for alike in [*kinds.values()][:_MOST_KINDS_OF_NAME] for name in alike[:2]]
    names += [
        one.name
        for one in discovery.match_names(catalogue.names(OF_YARN), ["AllocatedGB"])
        if _OF_A_DAEMON.search(one.name)
    ]
    found = (labels for name in names for labels in catalogue.sample(name, ("job", "instance")))
    return sorted(found, key=lambda labels: "allocated" not in labels[NAME].lower())
