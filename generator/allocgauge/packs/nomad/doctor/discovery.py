"""Nomad's survey: finds its metrics among the live series, and returns target groups with the settings that read them.

Three gauges serve as anchors: one of nodes, one of tasks and one of job summaries. The text around an anchor's name
shows what a collector has done to all the names, and the anchors' labels show where each dimension has gone. For
example, `otel_nomad_client_allocs_cpu_total_ticks{exported_job="web"}` gives `names.prefix: otel_` and
`job_label: exported_job`. `model/discovery.py` describes the steps of name discovery.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from allocgauge.expr import Unit
from allocgauge.kit import discovery
from allocgauge.kit.discovery import MatchedName, label_names, values
from allocgauge.model.discovery import Ambiguity, Catalogue, Labels, Survey, TargetGroup
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.metrics import LABELS

_NOMAD_STEM = "nomad_"
_MAY_BE_NOMADS = "(?i).*(nomad|client_?((un)?alloc|host|uptime)|job_?summary|blocked_?evals).*"
_ANCHORS = (m.NODE_CPU_ALLOCATED.name, m.CPU_TICKS.name, m.QUEUED.name)
_GAUGES = tuple(metric.name for metric in m.METRICS if metric.unit != Unit.EVENTS)
_COUNTERS = tuple(metric.name for metric in m.METRICS if metric.unit == Unit.EVENTS)
# The pack's counters exist only after an event, so until then these counters show the suffix.
# OpenTelemetry drops a `total` inside a name.
_OTHER_COUNTERS = ("client.allocs.running", "client.allocs.cpu.total_ticks_count", "client.allocs.cpu.ticks_count")
_SENT_BY_ANY_AGENT = "runtime.num_goroutines"
_SENT_BY_SERVERS = (
    "nomad.heartbeat.active",
    "raft.applied_index",
    "memberlist.gossip_count",
    "serf.queue.Event_count",
)

# By dimension, the label in which Nomad sends it.
_TASK_LABELS = {"job": "job", **{dim: LABELS[dim] for dim in ("namespace", "group", "task", "alloc")}}
_NODE_LABELS = {dim: LABELS[dim] for dim in ("node_id", "datacenter", "pool", "class", "status", "eligibility")}
# By dimension, a pattern for what else a pipeline may call that label.
_SYNONYMS = {"group": "group", "alloc": "alloc(ation)?", "datacenter": "dc", "pool": "pool", "class": "class"}
# Nomad adds these to the tasks of periodic and dispatched jobs. They hold none of the pack's dimensions.
_CHILD_JOB_LABELS = {"parent_id", "periodic_id", "dispatch_id"}


def survey(catalogue: Catalogue) -> Survey:
    names = discovery.match_names(catalogue.names(_MAY_BE_NOMADS), (*_GAUGES, *_COUNTERS, *_OTHER_COUNTERS))
    affixes = dict.fromkeys((name.stem, name.suffix) for name in names if name.key in _ANCHORS)
    variants = (_NameVariant(catalogue, names, stem, suffix) for stem, suffix in affixes if not _has_node_name(stem))
    return Survey([group for variant in variants for group in variant.target_groups()], _client_series(catalogue))


def _has_node_name(stem: str) -> bool:
    """An agent can put its node's name into its gauges' names, as `nomad_web1_`. No mapping could keep up with that."""
    return stem.startswith(_NOMAD_STEM) and not stem.endswith(_NOMAD_STEM)


def _client_series(catalogue: Catalogue) -> list[Labels]:
    """Series that reveal every client, even one that sends none of the pack's metrics.

    Every agent sends its runtime's metrics, whatever its telemetry block says. Servers are left out, because a
    follower has none of the pack's metrics to send.
    """

    def series_of(*keys: str) -> list[Labels]:
        names = discovery.match_names(catalogue.names(_MAY_BE_NOMADS), keys)
        of_agents = (name for name in names if _NOMAD_STEM in name.stem and "autoscaler" not in name.stem)
        return [labels for name in of_agents for labels in catalogue.series(name.name)]

    def agent(labels: Labels) -> tuple[str, ...]:
        return *discovery.target_of(labels), labels.get("host", "")

    servers = set(map(agent, series_of(*_SENT_BY_SERVERS)))
    return [
        *series_of(m.NODE_CPU_ALLOCATED.name),
        *(labels for labels in series_of(_SENT_BY_ANY_AGENT) if agent(labels) not in servers),
    ]


class _NameVariant:
    """The series whose gauges' names share a stem and a suffix, such as `otel_nomad_` and `_gauge`."""

    def __init__(self, catalogue: Catalogue, names: Sequence[MatchedName], stem: str, suffix: str) -> None:
        self._catalogue, self._stem, self._suffix = catalogue, stem, suffix
        self._names = [name for name in names if name.stem == stem]
        live_names = {name.key: name.name for name in self._names if name.suffix == suffix}
        node_gauge, task_gauge, summary_gauge = map(live_names.get, _ANCHORS)
        self._nodes = catalogue.series(node_gauge) if node_gauge else []
        hosts_and_clusters = (
            label
            for label in label_names(self._nodes)
            if discovery.is_host_like(label) or discovery.is_cluster_like(label)
        )
        self._agent_labels = sorted({"instance", "host", *hosts_and_clusters})
        # Tasks and jobs are many, so only one series of each agent is fetched.
        self._tasks, self._summaries = (
            catalogue.sample(gauge, self._agent_labels) if gauge else [] for gauge in (task_gauge, summary_gauge)
        )

    def target_groups(self) -> Iterator[TargetGroup]:
        """One group for each scrape job of each cluster, since each job may go through a different collector."""
        nodes, tasks, summaries = map(discovery.by_cluster, (self._nodes, self._tasks, self._summaries))
        for cluster in {**nodes, **tasks, **summaries}:
            node_labels = _labels_for_node(nodes[cluster], tasks[cluster])
            # On a task's series, `job` may hold the Nomad job. So an agent's scrape job is read from its node's series.
            scrape_jobs = {self._agent(labels): labels.get("job", "") for labels in nodes[cluster]}
            by_scrape_job: dict[str, tuple[list[Labels], ...]] = defaultdict(lambda: ([], [], []))
            for position, series in enumerate((nodes, tasks, summaries)):
                for labels in series[cluster]:
                    by_scrape_job[scrape_jobs.get(self._agent(labels), "")][position].append(labels)
            yield from (self._target_group(*series, node_labels=node_labels) for series in by_scrape_job.values())

    def _agent(self, labels: Labels) -> tuple[str, ...]:
        """Identifies the agent that sent a series."""
        return tuple(labels.get(label, "") for label in self._agent_labels)

    def _target_group(self, *series: list[Labels], node_labels: list[str]) -> TargetGroup:
        nodes, tasks, summaries = series
        usable = _labels_by_dimension(nodes, tasks, summaries) | ({"node": node_labels} if nodes else {})
        settings, ambiguities = self._name_settings(clients=set(map(self._agent, (*nodes, *tasks))))
        for dim, candidates in usable.items():
            key, default = f"names.labels.{dim}", LABELS.get(dim)
            if dim in ("job", "node"):
                key, default = f"{dim}_label", None if dim == "job" else "instance"
            # Several candidates for the node are no ambiguity: any label that tells nodes apart gives the same figures.
            if len(candidates) > 1 and dim != "node":
                ambiguities.append(Ambiguity(key, tuple(candidates)))
            elif candidates:
                settings[key] = None if candidates[0] == default else candidates[0]
        targets = {self._agent(labels): labels for labels in (*summaries, *tasks, *nodes)}
        return TargetGroup(
            settings=settings, targets=[*targets.values()], usable_labels=usable, ambiguities=ambiguities
        )

    def _name_settings(self, clients: set[tuple[str, ...]]) -> tuple[dict[str, object], list[Ambiguity]]:
        """The settings under `names` that give the metrics' live names on these clients."""

        def arrives(name: MatchedName) -> bool:
            series = self._catalogue.sample(name.name, self._agent_labels)
            return any(self._agent(labels) in clients for labels in series)

        # A prefix and a suffix describe the names only if `nomad_` is still in them. Otherwise a template must.
        prefix, is_prefixed = self._stem.removesuffix(_NOMAD_STEM), self._stem.endswith(_NOMAD_STEM)
        renames = {} if is_prefixed else {"*": f"{self._stem}*{self._suffix}"}
        settings: dict[str, object] = {
            "names.prefix": (is_prefixed and prefix) or None,
            "names.gauge_suffix": (is_prefixed and self._suffix) or None,
        }

        # A gauge that arrives only with another suffix, such as a unit, needs an entry of its own.
        regular = {name.key: name for name in self._names if name.suffix == self._suffix}
        for name in self._names:
            has_other_suffix = name.key in _GAUGES and name.suffix != self._suffix and arrives(name)
            if has_other_suffix and not (name.key in regular and arrives(regular[name.key])):
                renames[name.key] = name.name

        counters = [name for name in self._names if name.key not in _GAUGES]
        suffixes = {counter.suffix for counter in counters}
        # Queries for what these clients send are needed only if some counter in this Prometheus has a suffix.
        if suffixes - {""}:
            suffixes = {counter.suffix for counter in counters if arrives(counter)}
        if len(suffixes) == 1:
            [suffix] = suffixes
            settings["names.counter_suffix"] = (is_prefixed and suffix) or None
            renames |= {key: self._stem + key.replace(".", "_") + suffix for key in _COUNTERS if not is_prefixed}
        ambiguities = [Ambiguity("names.counter_suffix", tuple(sorted(suffixes)))] if len(suffixes) > 1 else []
        return settings | {"names.metrics": renames or None}, ambiguities


def _labels_for_node(nodes: Sequence[Labels], tasks: Sequence[Labels]) -> list[str]:
    """The labels that could be `node_label`, best first. Each tells the nodes apart, and is on their tasks too."""
    [node_id, *_] = _labels_named_for("node_id", "node_id", label_names(nodes)) or ["node_id"]
    node_count = len(values(nodes, node_id))
    shared = (label for label in label_names(nodes) - {"job"} if all(label in labels for labels in (*nodes, *tasks)))
    distinct = [
        label for label in shared if len(values(nodes, label)) >= node_count and not discovery.is_replica_like(label)
    ]
    # Where `instance` holds real addresses, a label that is not host-like is more likely to tell clusters apart.
    any_will_do = bool(tasks) and node_count > 1 and discovery.lack_addresses(nodes)
    return discovery.hosts_first(label for label in distinct if discovery.is_host_like(label) or any_will_do)


def _labels_by_dimension(
    nodes: Sequence[Labels], tasks: Sequence[Labels], summaries: Sequence[Labels]
) -> dict[str, list[str]]:
    """For each dimension but the node, the labels that could hold it: found by their names, or else by elimination."""
    on_nodes, on_jobs = label_names(nodes), label_names(tasks or summaries)
    candidates = {
        dim: _most_exported(_labels_named_for(dim, usual, on_nodes), usual) for dim, usual in _NODE_LABELS.items()
    }
    # A label that has no other values on tasks than on nodes comes from the scrape, as Kubernetes' `namespace` does.
    from_scrape = {label for label in on_nodes if values(tasks or summaries, label) <= values(nodes, label)}
    for dim, usual in _TASK_LABELS.items():
        candidates[dim] = _most_exported(_labels_named_for(dim, usual, on_jobs - from_scrape), usual)
    unmatched = [dim for dim in _TASK_LABELS if not candidates[dim]]
    if tasks and nodes and unmatched:
        taken = {label for labels in candidates.values() for label in labels}
        unexplained = on_jobs - on_nodes - taken - _CHILD_JOB_LABELS
        spare = sorted(label for label in unexplained if all(label in task for task in tasks))
        for dim in unmatched:
            if spare and (len(unmatched) == 1 or len(spare) > 1):
                candidates[dim] = spare
            else:
                # The label may only have seemed to be the scrape's: a Nomad job can have the scrape job's name.
                candidates[dim] = _labels_named_for(dim, _TASK_LABELS[dim], on_jobs)
    return {dim: labels for dim, labels in candidates.items() if labels}


def _labels_named_for(dim: str, usual: str, labels: set[str]) -> list[str]:
    """The labels whose names suggest the dimension, as `exported_job`, `nomad_job` and `job_name` do for the job."""
    words = "|".join(filter(None, (usual.replace("_", "_?"), _SYNONYMS.get(dim))))
    pattern = rf"(?i)(exported_|nomad_?)*({words})(_?(name|id))?"
    return sorted(label for label in labels if re.fullmatch(pattern, label))


def _most_exported(candidates: list[str], usual: str) -> list[str]:
    """Narrows the candidates to Nomad's own label, if it is among them.

    A scrape with a label of the same name renames Nomad's `job` to `exported_job`, and a second scrape may do so again.
    So the label with the most `exported_` before the usual name is Nomad's.
    """
    exported = [label for label in candidates if re.fullmatch(f"(exported_)*{usual}", label)]
    return [max(exported, key=len)] if exported else candidates
