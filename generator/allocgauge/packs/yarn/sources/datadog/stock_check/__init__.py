"""Datadog's stock `yarn` check, with nothing added."""
