"""Nomad's telemetry in a Prometheus, after any collector."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from allocgauge.expr import Unit
from allocgauge.kit import discovery
from allocgauge.kit.discovery import MatchedName, label_names, values
from allocgauge.model.discovery import Ambiguity, Catalogue, Labels, Survey, TargetGroup
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.metrics import LABELS

_OWN_STEM = "nomad_"
_OF_NOMAD = "(?i).*(nomad|client_?((un)?alloc|host|uptime)|job_?summary|blocked_?evals).*"
_COUNTERS = tuple(metric.name for metric in m.METRICS if metric.unit == Unit.EVENTS)
_GAUGES = tuple(metric.name for metric in m.METRICS if metric.unit != Unit.EVENTS)
# The pack's counters exist only after an event, so these show the suffix until then.
# OpenTelemetry drops a `total` inside a name.
_OTHER_COUNTERS = ("client.allocs.running", "client.allocs.cpu.total_ticks_count", "client.allocs.cpu.ticks_count")
_ANY_AGENT = "runtime.num_goroutines"
_OF_SERVERS = ("nomad.heartbeat.active", "raft.applied_index", "memberlist.gossip_count", "serf.queue.Event_count")
_ANCHORS = (m.NODE_CPU_ALLOCATED.name, m.CPU_TICKS.name, m.QUEUED.name)
_OF_TASKS = {"job": "job", **{dim: LABELS[dim] for dim in ("namespace", "group", "task", "alloc")}}
_OF_NODES = {dim: LABELS[dim] for dim in ("node_id", "datacenter", "pool", "class", "status", "eligibility")}
_OF_RUNS = {"parent_id", "periodic_id", "dispatch_id"}
_OTHER_WORDS = {"group": "group", "alloc": "alloc(ation)?", "datacenter": "dc", "pool": "pool", "class": "class"}


def survey(catalogue: Catalogue) -> Survey:
    names = discovery.match_names(catalogue.names(_OF_NOMAD), (*_GAUGES, *_COUNTERS, *_OTHER_COUNTERS))
    forms = dict.fromkeys((one.stem, one.suffix) for one in names if one.key in _ANCHORS)
    # An agent can put its node's name into its gauges' names, which no mapping could keep up with.
    readable = [form for form in forms if form[0].endswith(_OWN_STEM) or not form[0].startswith(_OWN_STEM)]
    target_groups = [one for form in readable for one in _Form(catalogue, names, *form).target_groups()]
    return Survey(target_groups, _clients(catalogue))


def _clients(catalogue: Catalogue) -> list[Labels]:
    """Every agent sends its runtime's metrics, whatever its telemetry block says. A follower has no more to send."""

    def agents(*keys: str) -> list[Labels]:
        found = (one for one in discovery.match_names(catalogue.names(_OF_NOMAD), keys) if _OWN_STEM in one.stem)
        return [labels for one in found if "autoscaler" not in one.stem for labels in catalogue.series(one.name)]

    def host(labels: Labels) -> tuple[str, ...]:
        return *discovery.target_of(labels), labels.get("host", "")

    servers = set(map(host, agents(*_OF_SERVERS)))
    return [*agents(m.NODE_CPU_ALLOCATED.name), *(one for one in agents(_ANY_AGENT) if host(one) not in servers)]


class _Form:
    """The series whose gauges have one stem and one suffix."""

    def __init__(self, catalogue: Catalogue, names: Sequence[MatchedName], stem: str, suffix: str) -> None:
        self._catalogue, self._stem, self._suffix = catalogue, stem, suffix
        self._names = [one for one in names if one.stem == stem]
        anchors = {one.key: one.name for one in self._names if one.suffix == suffix}
        of_nodes, of_tasks, of_jobs = (anchors.get(key) for key in _ANCHORS)
        self._nodes = catalogue.series(of_nodes) if of_nodes else []
        telling = (
            one for one in label_names(self._nodes) if discovery.is_host_like(one) or discovery.is_cluster_like(one)
        )
        self._place = sorted({"instance", "host", *telling})
        self._tasks, self._summaries = (
            catalogue.sample(one, self._place) if one else [] for one in (of_tasks, of_jobs)
        )

    def target_groups(self) -> Iterator[TargetGroup]:
        """One for each scrape job of each cluster, since another job may well go through another collector."""
        nodes, tasks, summaries = map(discovery.by_cluster, (self._nodes, self._tasks, self._summaries))
        for cluster in {**nodes, **tasks, **summaries}:
            node_labels = _node_labels(nodes[cluster], tasks[cluster])
            scrape_jobs = {self._where(labels): labels.get("job", "") for labels in nodes[cluster]}
            groups: dict[str, tuple[list[Labels], ...]] = defaultdict(lambda: ([], [], []))
            for kind, series in enumerate((nodes, tasks, summaries)):
                for labels in series[cluster]:
                    groups[scrape_jobs.get(self._where(labels), "")][kind].append(labels)
            yield from (self._target_group(*group, node_labels=node_labels) for group in groups.values())

    def _where(self, labels: Labels) -> tuple[str, ...]:
        return tuple(labels.get(label, "") for label in self._place)

    def _target_group(self, *series: list[Labels], node_labels: list[str]) -> TargetGroup:
        nodes, tasks, summaries = series
        places = set(map(self._where, (*nodes, *tasks)))
        labels = _own_labels(nodes, tasks, summaries) | ({"node": node_labels} if nodes else {})
        settings, ambiguities = self._metric_names(places)
        for dim, options in labels.items():
            key, usual = f"names.labels.{dim}", LABELS.get(dim)
            if dim in ("job", "node"):
                key, usual = f"{dim}_label", None if dim == "job" else "instance"
            # Any label that tells the nodes apart gives the same figures.
            if len(options) > 1 and dim != "node":
                ambiguities.append(Ambiguity(key, tuple(options)))
            elif options:
                settings[key] = None if options[0] == usual else options[0]
        one_of_each = {self._where(one): one for one in (*summaries, *tasks, *nodes)}
        return TargetGroup(settings=settings, targets=[*one_of_each.values()], labels=labels, ambiguities=ambiguities)

    def _metric_names(self, places: set[tuple[str, ...]]) -> tuple[dict[str, object], list[Ambiguity]]:
        def arrives(name: MatchedName) -> bool:
            return any(self._where(one) in places for one in self._catalogue.sample(name.name, self._place))

        prefix, is_prefixed = self._stem.removesuffix(_OWN_STEM), self._stem.endswith(_OWN_STEM)
        renames = {} if is_prefixed else {"*": f"{self._stem}*{self._suffix}"}
        usual = {one.key: one for one in self._names if one.suffix == self._suffix}
        for one in self._names:
            is_odd = one.key in _GAUGES and one.suffix != self._suffix and arrives(one)
            if is_odd and not (one.key in usual and arrives(usual[one.key])):
                renames[one.key] = one.name
        settings: dict[str, object] = {
            "names.prefix": (is_prefixed and prefix) or None,
            "names.gauge_suffix": (is_prefixed and self._suffix) or None,
        }
        counters = [one for one in self._names if one.key not in _GAUGES]
        # Where the whole server knows only the usual names, there is no need to ask.
        suffixes = {one.suffix for one in counters}
        if suffixes - {""}:
            suffixes = {one.suffix for one in counters if arrives(one)}
        if len(suffixes) == 1:
            [suffix] = suffixes
            settings["names.counter_suffix"] = (is_prefixed and suffix) or None
            renames |= {key: self._stem + key.replace(".", "_") + suffix for key in _COUNTERS if not is_prefixed}
        ambiguities = [Ambiguity("names.counter_suffix", tuple(sorted(suffixes)))] if len(suffixes) > 1 else []
        return settings | {"names.metrics": renames or None}, ambiguities


def _node_labels(nodes: Sequence[Labels], tasks: Sequence[Labels]) -> list[str]:
    """Those that tell the nodes apart, and that their tasks have too."""
    [node_id, *_] = _called(label_names(nodes), "node_id", "node_id") or ["node_id"]
    count = len(values(nodes, node_id))
    shared = (label for label in label_names(nodes) - {"job"} if all(label in one for one in (*nodes, *tasks)))
    found = [label for label in shared if len(values(nodes, label)) >= count and not discovery.is_replica_like(label)]
    # Beside real addresses, a label of another kind is more likely to tell clusters apart.
    any_will_do = bool(tasks) and count > 1 and discovery.lack_addresses(nodes)
    return discovery.hosts_first(one for one in found if discovery.is_host_like(one) or any_will_do)


def _called(labels: set[str], dim: str, usual: str) -> list[str]:
    words = "|".join(filter(None, (usual.replace("_", "_?"), _OTHER_WORDS.get(dim))))
    return sorted(one for one in labels if re.fullmatch(rf"(?i)(exported_|nomad_?)*({words})(_?(name|id))?", one))


def _own_labels(nodes: Sequence[Labels], tasks: Sequence[Labels], summaries: Sequence[Labels]) -> dict[str, list[str]]:
    """By dimension, the labels that could hold it. A scrape's label of the same name pushes Nomad's aside."""
    of_nodes, of_jobs = label_names(nodes), label_names(tasks or summaries)
    found = {dim: _best(_called(of_nodes, dim, usual), usual) for dim, usual in _OF_NODES.items()}
    scrapes = {label for label in of_nodes if values(tasks or summaries, label) <= values(nodes, label)}
    for dim, usual in _OF_TASKS.items():
        called = _called(of_jobs, dim, usual)
        found[dim] = _best([label for label in called if label not in scrapes], usual)
    unnamed = [dim for dim in _OF_TASKS if not found[dim]]
    if tasks and nodes and unnamed:
        taken = {label for options in found.values() for label in options}
        left = sorted(label for label in of_jobs - of_nodes - taken - _OF_RUNS if all(label in one for one in tasks))
        for dim in unnamed:
            # A Nomad job may have the name of the scrape job.
            found[dim] = (
                left if left and (len(unnamed) == 1 or len(left) > 1) else _called(of_jobs, dim, _OF_TASKS[dim])
            )
    return {dim: options for dim, options in found.items() if options}


def _best(called: list[str], usual: str) -> list[str]:
    pushed_aside = [label for label in called if re.fullmatch(f"(exported_)*{usual}", label)]
    return [max(pushed_aside, key=len)] if pushed_aside else called
