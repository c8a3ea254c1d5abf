"""YARN's signals. A signal is a formula over facts, and knows no source."""

from allocgauge.packs.yarn.signals import clusters, nodes, outages, preemption, queues, trust, waiting

SIGNALS = (
    *queues.SIGNALS,
    *waiting.SIGNALS,
    *preemption.SIGNALS,
    *clusters.SIGNALS,
    *nodes.SIGNALS,
    *outages.SIGNALS,
    *trust.SIGNALS,
)
