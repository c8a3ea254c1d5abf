"""Correct utilisation figures of cluster schedulers, for Grafana and Datadog. These names are the public API."""

from allocgauge.api import SignalInfo, build_documents, load_config, parse_config, query, signals
from allocgauge.config.model import Config
from allocgauge.documents import Document, Kind
from allocgauge.errors import AllocgaugeError

__all__ = [
    "AllocgaugeError",
    "Config",
    "Document",
    "Kind",
    "SignalInfo",
    "build_documents",
    "load_config",
    "parse_config",
    "query",
    "signals",
]
