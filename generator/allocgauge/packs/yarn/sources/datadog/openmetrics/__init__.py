"""Our own Agent configs: the OpenMetrics check on each daemon's /prom, and JMX for containers."""
