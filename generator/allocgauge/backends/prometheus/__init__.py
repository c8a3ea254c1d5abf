"""Prometheus: PromQL, rule files, and its query API."""
