"""Datadog: its query language, dashboards and monitors, and its API."""
