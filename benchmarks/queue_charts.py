"""YARN's charts by queue, as Grafana runs them, against the naive ratio."""

from tempfile import TemporaryDirectory

from allocgauge.documents import Kind
from benchmarks import fleet, report, workload, yarn_fleet
from benchmarks.meter import measure
from benchmarks.report import Verdict
from tests.support import grafana
from tests.support.packs import ONE_CLUSTER, configured, documents, find_signal
from tests.support.prometheus import serve

SIZES = (150, 2_000)
_NAIVE = "sum by (queue) (queue_metrics_allocated_{0}) / sum by (queue) (queue_metrics_guaranteed_{0})"
_SUFFIXES = {"vcores": "v_cores", "memory": "mb"}


def run(scale):
    for size in SIZES:
        verdicts = [verdict for labels in (False, True) for verdict in _on_cluster(round(size * scale), labels)]
        yield f"{round(size * scale):,} queues.\n"
        yield report.verdicts(verdicts)


def _config(labels, recorded=False):
    declared = {"kind": yarn_fleet.kind(labels), **ONE_CLUSTER}
    return configured(recording_rules=recorded, nomad={"enabled": False}, yarn={"prometheus": declared})


def _chart(name, config):
    title = find_signal(f"yarn.queue.{name}")[1].title
    board = documents(Kind.GRAFANA_DASHBOARD, config)["allocgauge-yarn-queue"].body
    [expr] = (target["expr"] for panel, target in grafana.panel_queries(board) if grafana.plain_title(panel) == title)
    return workload.chart(name, expr)


def _comparisons(labels):
    """(what, our chart, the chart that it is divided by, the target)"""
    cluster = "with node labels" if labels else "no node labels"
    against = "of the naive ratio"
    for resource, suffix in _SUFFIXES.items():
        name, naive = f"{resource}.of_guarantee", workload.chart("naive", _NAIVE.format(suffix))
        yield f"{resource}, declared, {cluster}: {against}", _chart(name, _config(labels)), naive, 10 if labels else 6
        if labels:
            yield f"{resource}, recorded: {against}", _chart(name, _config(labels, recorded=True)), naive, 1


def _on_cluster(size, labels):
    with TemporaryDirectory() as folder, serve(folder) as server:
        fleet.load(server, yarn_fleet.generate(size, labels=labels, nodemanagers=False))
        if labels:
            fleet.backfill(server, workload.records(_config(labels, recorded=True)))
        for what, ours, theirs, limit in _comparisons(labels):
            cost, other = measure([(server, ours), (server, theirs)], rounds=9, patience=30)
            assert cost.series, f"{what}: the chart is empty"
            yield Verdict(what, cost.seconds / other.seconds, limit, samples=cost.samples)
