"""What is measured for each pack, and against what."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from benchmarks import nomad_fleet, yarn_fleet
from tests.support.packs import ONE_CLUSTER, configured


@dataclass(frozen=True)
class Subject:
    pack: str
    generate: Callable
    size: int
    members: str  # what `size` counts
    chosen: dict[str, str]  # one job or queue, which fleets of every size have
    naive: dict[str, tuple[str, str]]  # the headline signals, each with the operands of its naive ratio
    label: str  # by which the naive ratio is grouped
    usual: str = ""  # the query that the recorded form must beat
    autoscale: tuple[dict, ...] = ()
    prometheus: dict = field(default_factory=dict)  # that section of the pack's config
    rules_limit: float | None = None  # of reading each of their metrics once
    inline_growth_limit: float | None = 2  # of the query for one job or queue

    @property
    def dim(self):
        return [*self.chosen][-1]

    def naive_ratio(self, signal, label):
        return " / ".join(f"sum by ({label}) ({operand})" for operand in self.naive[signal])

    def config(self, recorded):
        packs = {name: {"enabled": name == self.pack} for name in ("nomad", "yarn")}
        packs[self.pack]["prometheus"] = self.prometheus
        return configured(recording_rules=recorded, backends={"datadog": False}, autoscale=self.autoscale, **packs)


_JOB = {"namespace": "namespace-0", "job": "job-1"}
_TARGETS = {"cpu": 70, "memory": 80, "max": 100}
_OF_GUARANTEE = "yarn.queue.vcores.of_guarantee"

_NOMAD = Subject(
    pack="nomad",
    generate=nomad_fleet.generate,
    size=20_000,
    members="tasks",
    chosen=_JOB,
    naive={
        "nomad.cpu.of_reservation": ("nomad_client_allocs_cpu_total_ticks", "nomad_client_allocs_cpu_allocated"),
        "nomad.memory.of_reservation": ("nomad_client_allocs_memory_rss", "nomad_client_allocs_memory_allocated"),
    },
    label="exported_job",
    usual="avg by (exported_job, task) (nomad_client_allocs_cpu_total_percent)",
    autoscale=({**_JOB, "group": "main", **_TARGETS}, {"pool": "pool-0", "plugin": {"name": "aws-asg"}, **_TARGETS}),
)
_YARN = Subject(
    pack="yarn",
    generate=yarn_fleet.generate,
    size=2_000,
    members="queues",
    chosen={"queue": "root.dept0.team0.queue1"},
    naive={_OF_GUARANTEE: ("queue_metrics_allocated_v_cores", "queue_metrics_guaranteed_v_cores")},
    label="queue",
    inline_growth_limit=None,  # only other queues show whether capacities are absolute
)
_YARN_DECLARED = replace(
    _YARN, prometheus={"kind": yarn_fleet.kind(), **ONE_CLUSTER}, rules_limit=2, inline_growth_limit=2
)
_YARN_JMX = replace(
    _YARN,
    generate=partial(yarn_fleet.generate, exporter="jmx"),
    naive={_OF_GUARANTEE: ("Hadoop_ResourceManager_AllocatedVCores", "Hadoop_ResourceManager_GuaranteedVCores")},
    label="q0, q1, q2, q3",
    prometheus={"exporter": "jmx"},
)
SUBJECTS = {"nomad": _NOMAD, "yarn": _YARN, "yarn-declared": _YARN_DECLARED, "yarn-jmx": _YARN_JMX}
