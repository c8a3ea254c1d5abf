"""Alerts on metrics that do not arrive, or that are not what the config declares."""

from allocgauge.expr import Total
from allocgauge.model.alerts import DATADOG, PROMETHEUS, Alert, Detail, Step
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import nodes, tasks

ALERTS = (
    Alert(
        name="NomadTelemetryMissing",
        signal=nodes.NODES,
        by=(),
        op="missing",
        heartbeat=m.NODE_CPU_ALLOCATED,
        minutes=10,
        summary="No Nomad client is reporting metrics",
        impact="No other Nomad alert can fire, and autoscaling has stopped.",
        steps=(
            Step("Run `allocgauge doctor --prometheus {prometheus_url}`, which names the cause.", only=(PROMETHEUS,)),
            Step("Run `allocgauge doctor --datadog`, which names the cause.", only=(DATADOG,)),
            Step("Check that the clients are up: `nomad node status`."),
            Step("Check that their `telemetry` block sets `publish_node_metrics = true`."),
            Step("If clusters come and go by design, set `transient_clusters: true` in the config."),
        ),
        board="nodes",
    ),
    Alert(
        name="NomadTaskTelemetryMissing",
        signal=nodes.UNMEASURED_NODES,
        by=(),
        minutes=15,
        severity="warning",
        summary="Nomad nodes run allocations but report no task metrics",
        impact="Their tasks are missing from every figure, alert and scaling decision.",
        details=(Detail("One is {node}.", nodes.UNMEASURED_NODES.formula, each=("node",)),),
        steps=(
            Step("Find the nodes on the dashboard."),
            Step("Set `publish_allocation_metrics = true` in their `telemetry` block."),
            Step("If it is set, look for dropped series: `allocgauge doctor --prometheus {prometheus_url}`."),
        ),
        board="nodes",
    ),
    Alert(
        name="NomadKindContradicted",
        signal=tasks.CONTRADICTED_KIND,
        by=(),
        minutes=5,
        severity="warning",
        summary="Nomad runs tasks under a driver that allocgauge's config rules out",
        impact="Dashboards show their memory wrongly, or not at all. Alerts are not affected.",
        details=(Detail("One is in {job}.", Total(tasks.CONTRADICTING, "count"), each=("job",)),),
        steps=(
            Step("Run `allocgauge doctor --prometheus {prometheus_url}`, which names the key."),
            Step("Set that key under `nomad.prometheus.kind` to `true`. Then generate and deploy again."),
        ),
        board="fleet",
    ),
)
