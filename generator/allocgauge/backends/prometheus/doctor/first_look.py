"""The settings that `init` writes for a pack, from its live series."""

from collections.abc import Mapping, Sequence

import yaml

from allocgauge.backends.base import FirstLook
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor import cluster_labels, survey
from allocgauge.backends.prometheus.doctor.lapses import lapsing_targets
from allocgauge.backends.prometheus.doctor.sources import (
    ProposedSource,
    config_with,
    distinguishing_labels,
    propose_sources,
)
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry
from allocgauge.config.model import Config
from allocgauge.kit.discovery import is_host_like, values
from allocgauge.kit.settings.pack import MAX_SOURCES
from allocgauge.pack import Pack


def of_pack(pack: Pack, defaults: Config, api: PrometheusApi) -> FirstLook:
    """Clusters whose metrics have different names each get an entry in `sources`."""
    if lapsing := lapsing_targets(PrometheusTelemetry(pack, defaults, api, 0)):
        api = api.at_moment(max(lapsing.values()))
    target_groups = pack.diagnosis.survey(api).target_groups if pack.diagnosis.survey else ()
    proposed = propose_sources(pack, defaults, target_groups) or [ProposedSource({})]
    looks = [_of_source(pack, defaults, api, source, proposed) for source in proposed[:MAX_SOURCES]]
    if len(present := [look for look in looks if look.present]) < 2:
        return next(iter(present), looks[0])
    entries = [look.settings | ({"kind": _typed(look.kind)} if look.kind else {}) for look in present]
    shared = {
        key: value
        for key, value in present[0].settings.items()
        if key.endswith("_label") and all(look.settings.get(key) == value for look in present)
    }
    entries = [{key: value for key, value in entry.items() if key not in shared} for entry in entries]
    interval = max((look.interval for look in present if look.interval), default=None)
    ambiguities = [ambiguity for look in present for ambiguity in look.ambiguities]
    return FirstLook(True, shared | {"sources": entries}, interval, ambiguities=ambiguities)


def _of_source(
    pack: Pack, defaults: Config, api: PrometheusApi, source: ProposedSource, proposed: Sequence[ProposedSource]
) -> FirstLook:
    settings = source.section
    telemetry = PrometheusTelemetry(pack, config_with(pack, defaults, settings), api, 0)
    cluster_label = cluster_labels.cluster_label(telemetry)
    if other_targets := [labels for other in proposed if other is not source for labels in other.targets]:
        # Even a source with one cluster needs a label that names it, to keep it apart from the other sources' clusters.
        candidates = (
            label
            for label in distinguishing_labels(source, other_targets)
            if len(names := values(source.targets, label)) == 1 and "" not in names and not is_host_like(label)
        )
        cluster_label = cluster_label or next(candidates, None)
    settings |= cluster_labels.label_settings(telemetry, cluster_label)
    if not (source.target_groups or survey.has_telemetry(telemetry)):
        return FirstLook(False, settings)
    with_companions = PrometheusTelemetry.of_each_source(pack, config_with(pack, defaults, settings), api)
    kind = {} if source.ambiguities else survey.kind(with_companions[0])
    interval = max(filter(None, map(survey.scrape_interval, with_companions)), default=None)
    return FirstLook(True, settings, interval, kind, source.ambiguities)


def _typed(kind: Mapping[str, str]) -> dict[str, object]:
    """The keys of `kind`, with "false" as a boolean, so that it is written without quotes."""
    return {key: yaml.safe_load(value) for key, value in kind.items()}


def recording_rules_loaded(config: Config, api: PrometheusApi) -> bool:
    packs = (pack for pack in config.packs if pack.uses(config, "prometheus"))
    in_use = [source for pack in packs for source in PrometheusTelemetry.of_each_source(pack, config, api)]
    return any(map(survey.has_records, in_use)) and not any(map(survey.missing_records, in_use))
