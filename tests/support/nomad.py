"""Our Nomad figures and the usual ones, and made-up telemetry for cases that no recording holds."""

import json
import math
import re

from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.build import build
from allocgauge.packs.nomad.pack import NOMAD
from tests.support.nomad_api import JOB, MIB
from tests.support.packs import DEFAULTS, changed, promql
from tests.support.processes import FIXTURES
from tests.support.scrapes import scrape

PLAIN_CPU = "100 * sum(nomad_client_allocs_cpu_total_ticks{0}) / sum(nomad_client_allocs_cpu_allocated{0})"
_COUNTS = ("nomad.task.oom_kills", "nomad.task.restarts", "nomad.allocations.queued")


def our_figures(query, right, config=DEFAULTS):
    """Ask `query` for each kind of figure in `right`, and answer in the same form. Counts of 0 are left out."""
    dialect = PrometheusQueries(NOMAD, config).dialect
    kinds = {(signal, by) for signal, by, _ in right} | {(signal, JOB) for signal in _COUNTS}
    return {
        (signal, by, tuple(labels[label] for label in dialect.labels(by).values())): value
        for signal, by in kinds
        for labels, value in query(promql(signal, config, by))
        if value or signal not in _COUNTS
    }


def recorded_scrape(name, honor_labels=False, **labels):
    """Every agent of a recording, each under its node's name."""
    return [
        series
        for page in (FIXTURES / "nomad" / name).glob("*.prom")
        for series in scrape(
            page.read_text(), honor_labels, job="nomad", instance=page.stem.replace("metrics", "node-a"), **labels
        )
    ]


def _series(prefix, values, labels):
    target = {"job": "nomad", "instance": "node-a"}
    return [({"__name__": prefix + name, **target, **labels}, value) for name, value in values.items()]


def task(job="web", alloc="a1", name="app", used=100, reserved=500, rss=10, memory=100, labels=(), **more):
    """MHz and MiB. `more` adds other metrics by their suffix."""
    values = {
        "cpu_total_ticks": used,
        "cpu_allocated": reserved,
        "cpu_total_percent": used / 37.5,  # a core of 3750 MHz
        "memory_rss": rss * MIB,
        "memory_allocated": memory * MIB,
    }
    own = {"namespace": "default", "exported_job": job, "task_group": "main", "alloc_id": alloc, "task": name}
    return _series("nomad_client_allocs_", values | more, own | dict(labels))


def task_under(driver):
    """A job that is named after its driver, and that uses 10 of its 100 MiB beside 60 MiB of page cache."""
    reported = {
        "raw_exec": {"rss": 10},
        "docker": {"rss": 10, "usage": 70, "cache": 60},
        "exec2": {"usage": 70, "cache": 60},
        "podman": {"rss": 70, "usage": 70},
    }[driver]
    memory = {f"memory_{gauge}": mib * MIB for gauge, mib in reported.items()}
    series = task(driver, driver, cpu_throttled_time=0, **memory)
    return [one for one in series if "rss" in reported or not one[0]["__name__"].endswith("_rss")]


def node(name="node-a", cpu=1000, memory=1000, uptime=1000, allocations=1, **labels):
    """A node of 10,000 MHz and 10,000 MiB, with this much reserved."""
    values = {
        "allocated_cpu": cpu,
        "unallocated_cpu": 10_000 - cpu,
        "allocated_memory": memory,
        "unallocated_memory": 10_000 - memory,
        "allocations_running": allocations,
        "uptime": uptime,
    }
    state = {"node_pool": "default", "node_status": "ready", "node_scheduling_eligibility": "eligible"}
    return _series("nomad_client_", values, {"instance": name, "node_id": f"id-{name}"} | state | labels)


def blocked(cpu=0, memory=0, **labels):
    own = {"datacenter": "dc1", "node_pool": "default"}
    return _series("nomad_nomad_blocked_evals_", {"cpu": cpu, "memory": memory}, own | labels)


def queued(count, job="web", **labels):
    own = {"namespace": "default", "exported_job": job, "task_group": "main"}
    return _series("nomad_nomad_job_summary_", {"queued": count}, own | labels)


def summary(job="web", **counts):
    """A group's whole summary. A job that is named like a periodic or dispatched run has the labels of one."""
    own = {"namespace": "default", "exported_job": job, "task_group": "main"}
    if run := re.fullmatch("(.+)/(periodic|dispatch)-(.+)", job):
        own |= {"parent_id": run[1], f"{run[2]}_id": run[3]}
    states = ("queued", "starting", "running", "complete", "failed", "lost", "unknown")
    return _series("nomad_nomad_job_summary_", dict.fromkeys(states, 0) | counts, own)


def labelled(series, **labels):
    return [(own | labels, value) for own, value in series]


def twice(scrape, label="replica"):
    """The scrape as two replicas of Prometheus show it."""
    return labelled(scrape, **{label: "a"}) + labelled(scrape, **{label: "b"})


def without_yarn(config):
    """It would be most of the time that a build takes."""
    return changed(config, yarn=changed(config.yarn, enabled=False))


def autoscaler_files(config, folder):
    """{file name: text} of one folder below queries/autoscaler."""
    prefix = f"queries/autoscaler/{folder}/"
    return {
        document.path.removeprefix(prefix): document.body
        for document in build(without_yarn(config))
        if document.path.startswith(prefix)
    }


def as_the_plugin_reads(prometheus, query, window, end):
    """The values that the Autoscaler's Prometheus plugin gets. It refuses NaN and a second series, and lets Inf in."""
    series = prometheus.query_range(query, end - window, end, step=1)
    assert len(series) <= 1, f"{len(series)} series from {query}"
    values = [value for _, points in series for _, value in points]
    assert all(map(math.isfinite, values)), f"NaN or Inf from {query}"
    return values


def hcl_setting(text, name):
    """The first attribute of that name, if its value holds no template escape."""
    return json.loads(re.search(rf"^ *{name} += (.*)", text, re.MULTILINE)[1])
