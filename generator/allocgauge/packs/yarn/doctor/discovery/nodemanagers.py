"""The NodeManagers of a cluster that `allocgauge export` serves. Its ResourceManagers' gauges need not be scraped."""

import re
from collections.abc import Iterable, Sequence

from allocgauge.kit import discovery
from allocgauge.model.discovery import Companion, Labels, TargetGroup
from allocgauge.model.prometheus import Host
from allocgauge.packs.yarn.doctor.discovery.attributes import NODE_ANCHOR, AttributeIndex
from allocgauge.packs.yarn.doctor.discovery.cluster import default_naming
from allocgauge.packs.yarn.doctor.discovery.labels import daemon_labels


def companion(index: AttributeIndex, exporter: Labels, node_ids: Iterable[str]) -> Companion | None:
    """Containers are read only under an exporter's own names, so NodeManagers whose bean is renamed do not count."""
    forms = (
        (naming, targets)
        for live in index.forms_of(NODE_ANCHOR.name)
        if (targets := discovery.by_cluster(index.series(live))[discovery.cluster_of(exporter)])
        and (naming := default_naming(live, NODE_ANCHOR, targets))
    )
    if not (best := max(forms, key=lambda form: (len(form[1]), form[0].exporter == "builtin"), default=None)):
        return None
    (naming, targets), nodes = best, _hosts(node_ids)
    labels = _node_labels(targets, nodes)
    own_cluster_labels = filter(discovery.is_cluster_like, sorted(targets[0].keys() - exporter.keys()))
    settings = {
        "exporter": naming.exporter,
        "cluster_label": next(own_cluster_labels, None),
        "names.prefix": naming.prefix or None,
        "names.gauge_suffix": naming.suffix or None,
        "names.spelling": naming.spelling,
        "names.labels.node": None if labels[0] == "instance" else labels[0],
    }
    group = TargetGroup(settings=settings, targets=targets, usable_labels={"node": labels})
    return Companion("nodemanagers", group, "containers", sorted(nodes - _hosts(discovery.values(targets, labels[0]))))


def _node_labels(targets: Sequence[Labels], nodes: set[str]) -> list[str]:
    """The labels that hold the most of YARN's own names for the nodes, best first. A target may be a bare address."""
    labels = discovery.hosts_first(filter(discovery.is_host_like, discovery.label_names(targets)))
    known = {label: len(nodes & _hosts(discovery.values(targets, label))) for label in labels}
    best = [label for label in labels if known[label] == max(known.values()) > 0]
    return best or daemon_labels(targets) or ["instance"]


def _hosts(addresses: Iterable[str]) -> set[str]:
    return {found[1] for address in addresses if (found := re.fullmatch(Host.pattern, address))}
