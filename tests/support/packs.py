"""The generator's output, for tests that run it."""

from allocgauge.api import parse_config
from allocgauge.backends.prometheus import rules as prometheus_rules
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.build import build
from allocgauge.expr import equal
from tests.support.caching import config_key, once_for_each_config


def configured(**settings):
    """A config from the keys that a file would have. Its warnings have tests of their own."""
    return parse_config(settings, warn=lambda message: None)


DEFAULTS = configured()
ONE_CLUSTER = {"cluster_label": "none", "replica_label": "none"}  # as `init` writes it for most sites
PACKS = DEFAULTS.packs
find_signal = DEFAULTS.find_signal


def changed(section, **keys):
    return section.model_copy(update=keys)


def pack_named(name):
    return next(pack for pack in PACKS if pack.name == name)


def promql(signal_id, config=DEFAULTS, by=(), recorded=False, **where):
    pack, signal = find_signal(signal_id)
    assert {*by, *where} <= signal.formula.dims, f"{signal_id} has only {sorted(signal.formula.dims)}"
    config = changed(config, recording_rules=True) if recorded else config
    return _queries(pack, config).query(signal, by, equal(**where))


_shared_queries = {}


def _queries(pack, config):
    """A dialect remembers the parts that it has compiled, and most signals share them."""
    if (key := (pack.name, config_key(config))) not in _shared_queries:
        _shared_queries[key] = PrometheusQueries(pack, config)
    return _shared_queries[key]


def rules_in(document):
    return [rule for group in document.body["groups"] for rule in group["rules"]]


def recording_rules(pack_name, config=DEFAULTS):
    return _recording_rules(config, pack_name)


@once_for_each_config
def _recording_rules(config, pack_name):
    pack = pack_named(pack_name)
    documents = prometheus_rules.recording_rules(pack, config, PrometheusQueries(pack, config))
    return [rule for document in documents for rule in rules_in(document)]


def documents(kind, config=DEFAULTS):
    """{key: document}"""
    return {document.key: document for document in build(config) if document.kind == kind}
