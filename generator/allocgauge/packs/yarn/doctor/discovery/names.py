"""The third step of YARN's survey, for metrics: the `exporter` and `names` that give one cluster's live names.

Names that follow an exporter's defaults need at most a prefix, a suffix and a spelling. A bean that rules have renamed
needs entries in `names.metrics`, such as `QueueMetrics.*: yarn_queue_*` for `yarn_queue_allocated_mb` and its siblings.
"""

from collections.abc import Iterator, Sequence

from allocgauge.kit.discovery import target_of
from allocgauge.packs.yarn.doctor.discovery.attributes import NODE_ANCHOR, QUEUE_ANCHOR, LiveAttribute
from allocgauge.packs.yarn.doctor.discovery.cluster import QUEUE_BEAN, ClusterGauges, DefaultNaming, default_naming
from allocgauge.packs.yarn.doctor.discovery.labels import partition_labels
from allocgauge.packs.yarn.settings import SPELLINGS
from allocgauge.packs.yarn.sources.gauges import metrics as m

_ATTRIBUTES_BY_BEAN = {bean: {metric.name for metric in m.ALL if m.bean(metric) == bean} for bean in map(m.bean, m.ALL)}
# By each word that `names.missing` takes, the gauge whose absence calls for it.
_MAY_BE_MISSING = {"Reserved": m.MEMORY.default.reserved, "NumActiveNMs": m.ACTIVE_NODES}


def name_settings(gauges: ClusterGauges, node_anchor: LiveAttribute | None) -> dict[str, object]:
    """By dotted key, the settings for the metrics' names. `node_anchor` is the live form of the nodes' AllocatedGB."""
    fall_through = None if gauges.naming else _fall_through_naming(gauges)
    naming = gauges.naming or fall_through or DefaultNaming("jmx-lowercase", None, "", "")
    beans = dict(_renamed_beans(gauges, naming, node_anchor))
    renamed = [live for attributes in beans.values() for live in attributes]
    spelling = _commonest_spelling(renamed) or naming.spelling
    entries = dict(entry for bean in beans for entry in _entries_for_bean(gauges, bean, beans[bean], spelling))
    if gauges.naming:
        entries |= _entries_for_odd_suffixes(gauges, gauges.naming)
    present = {live.attribute for live in renamed}
    missing = [word for word, metric in _MAY_BE_MISSING.items() if metric.name not in present]
    return {
        "exporter": naming.exporter,
        "names.prefix": naming.prefix or None,
        "names.gauge_suffix": naming.suffix or None,
        "names.counter_suffix": _counter_suffix(gauges, naming) or None,
        "names.spelling": spelling,
        "names.metrics": entries or None,
        "names.fall_through": bool(fall_through) or None,
        "names.missing": None if gauges.naming else missing or None,
        # A cluster without other resources can share a source with one that has some, so it leaves the key open.
        **({"resources": resources} if (resources := _resources(gauges)) else {}),
    }


def _resources(gauges: ClusterGauges) -> list[str]:
    targets = set(map(target_of, gauges.series))
    found = gauges.index.resources_beside(gauges.anchor)
    return sorted(name for name, series in found if not targets.isdisjoint(map(target_of, series)))


def _fall_through_naming(gauges: ClusterGauges) -> DefaultNaming | None:
    """The naming of the queues that jmx_exporter's renaming rules do not match, if it sends any."""
    namings = (default_naming(live, QUEUE_ANCHOR, series) for live, series in gauges.on_resourcemanagers(QUEUE_ANCHOR))
    return next((naming for naming in namings if naming and naming.exporter != "builtin"), None)


def _counter_suffix(gauges: ClusterGauges, naming: DefaultNaming) -> str:
    """The suffix on /prom's counters. For other exporters, or if no counter arrives, the gauges' suffix."""
    counters = (m.HEARTBEAT_BYTES, m.REFRESHES) if naming.exporter == "builtin" else ()
    forms = (live for counter in counters for live, _ in gauges.on_resourcemanagers(counter))
    return next((live.suffix for live in forms if live.stem.startswith(naming.prefix)), naming.suffix)


def _renamed_beans(
    gauges: ClusterGauges, naming: DefaultNaming, node_anchor: LiveAttribute | None
) -> Iterator[tuple[str, list[LiveAttribute]]]:
    """Each bean whose names do not follow `naming`, with its live attributes.

    A bean is judged by one gauge, its anchor, which comes first in the list.
    """
    anchors = {m.ACTIVE_NODES: gauges.closest_form(m.ACTIVE_NODES), NODE_ANCHOR: node_anchor}
    if not gauges.naming:
        # The partitions' bean may have a name of its own, or share the queues' name.
        separate = (live for live, _ in gauges.on_resourcemanagers(QUEUE_ANCHOR) if "partition" in live.stem.lower())
        shared = gauges.anchor if len(gauges.queue_series) < len(gauges.series) else None
        anchors |= {QUEUE_ANCHOR: gauges.anchor, m.MEMORY.partitioned.allocated: next(separate, shared)}
    for metric, anchor in anchors.items():
        if anchor and (anchor is gauges.anchor or anchor.name != naming.name_of(metric)):
            bean = m.bean(metric)
            siblings = (live for live in gauges.siblings(anchor) if live.attribute in _ATTRIBUTES_BY_BEAN[bean])
            yield bean, [anchor, *siblings]


def _commonest_spelling(attributes: Sequence[LiveAttribute]) -> str | None:
    """The `names.spelling` that most of the names follow. None if no attribute is wholly in a name."""
    in_names = [live for live in attributes if not live.label]

    def followers(spelling: str) -> int:
        return sum(live.name == live.stem + SPELLINGS[spelling](live.attribute) + live.suffix for live in in_names)

    return max(("snake", *SPELLINGS), key=followers) if in_names else None


def _entries_for_bean(
    gauges: ClusterGauges, bean: str, attributes: Sequence[LiveAttribute], spelling: str | None
) -> Iterator[tuple[str, str]]:
    """A renamed bean's entries in `names.metrics`.

    Attributes that follow a pattern yield the same entry with a `*`. Any other attribute gets an entry of its own.
    """
    anchor, spell = attributes[0], SPELLINGS[spelling or "same"]
    # Where queues and partitions share their metrics' names, matchers must pick this bean's series.
    bean_matchers = []
    if anchor is gauges.anchor and gauges.bean_label:
        bean_matchers = [f'{gauges.bean_label}="{bean}"']
    elif anchor is gauges.anchor and bean == QUEUE_BEAN:
        bean_matchers = [f'{label}=""' for label in partition_labels(gauges.series)]
    with_anchors_suffix = {live.attribute for live in attributes if live.suffix == anchor.suffix}
    for live in attributes:
        if live.label:
            # In a matcher, `*` is filled in as Hadoop spells it, so it serves only if the label's value is the same.
            key = live.pattern if live.pattern.replace("*", live.value) == live.attribute else live.attribute
            name, matchers = live.name, [f'{live.label}="{"*" if "*" in key else live.value}"', *bean_matchers]
        elif not anchor.label and live.name == anchor.stem + spell(live.attribute) + anchor.suffix:
            key, name, matchers = "*", f"{anchor.stem}*{anchor.suffix}", bean_matchers
        elif live.suffix == anchor.suffix or live.attribute not in with_anchors_suffix:
            key, name, matchers = live.attribute, live.name, bean_matchers
        else:
            continue  # the attribute also arrives with the anchor's suffix, and that form is read
        yield f"{bean}.{key}", name + (f"{{{','.join(matchers)}}}" if matchers else "")


def _entries_for_odd_suffixes(gauges: ClusterGauges, naming: DefaultNaming) -> Iterator[tuple[str, str]]:
    """Entries in `names.metrics` for gauges whose suffix differs from the rest, as when a collector adds a unit."""
    for metric in m.ALL:
        expected = naming.name_of(metric)
        bare = expected.removesuffix(naming.suffix)
        forms = [live for live in gauges.index.forms_of(metric.name) if live.name == bare + live.suffix]
        # REFRESHES is a counter, so `names.counter_suffix` covers it.
        if metric is not m.REFRESHES and any(live.name != expected for live in forms):
            match [live.name for live in forms if gauges.arrives(live)]:
                case [name] if name != expected:
                    bean_matcher = "" if naming.exporter == "builtin" else f'{{name="{m.bean(metric)}"}}'
                    yield m.key_of(metric), name + bean_matcher
