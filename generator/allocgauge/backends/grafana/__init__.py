"""Grafana: boards as dashboards over PromQL, and the API that stores them."""
