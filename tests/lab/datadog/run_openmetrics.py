"""Runs in the check's own environment. For each instance on stdin, answers with what Datadog's check submitted."""

import json
import sys

from datadog_checks.base import OpenMetricsBaseCheckV2
from datadog_checks.base.stubs import aggregator

for line in sys.stdin:
    aggregator.reset()
    error = OpenMetricsBaseCheckV2("openmetrics", {}, [json.loads(line)]).run()
    sent = [metric for name in aggregator.metric_names for metric in aggregator.metrics(name)]
    assert all(metric.type == aggregator.GAUGE for metric in sent)
    print(
        json.dumps({"error": error, "gauges": [(metric.name, metric.value, metric.tags) for metric in sent]}),
        flush=True,
    )
