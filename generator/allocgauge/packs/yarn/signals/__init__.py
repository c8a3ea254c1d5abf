"""YARN's signals. Each is a formula over facts, and knows no source."""

from allocgauge.packs.yarn.signals import clusters, nodes, queues, trust

SIGNALS = (*queues.SIGNALS, *clusters.SIGNALS, *nodes.SIGNALS, *trust.SIGNALS)
