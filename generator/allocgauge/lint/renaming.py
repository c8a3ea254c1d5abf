"""Translates a query from the metrics and labels in a config's `names` to the exporter's, which the checks know."""

from dataclasses import replace

from allocgauge.config.model import Config
from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import Aggregation, MetricSelector, Node, rewritten, series_in
from allocgauge.model import prometheus
from allocgauge.model.prometheus import carriers
from allocgauge.pack import Pack


class Renaming:
    """The translation for one Prometheus source. `config` has that source's settings in place."""

    def __init__(self, pack: Pack, config: Config) -> None:
        self.pack = pack
        self.config = config = pack.with_settings(config, "prometheus", {"sources": ()})
        self.usual_config = _under_usual_names(pack, config)
        configured, usual = pack.prometheus(config), pack.prometheus(self.usual_config)
        self._naming = configured.naming_labels
        self._metrics = [
            (series, usual_series)
            for metric, series in configured.names.items()
            if series and (usual_series := usual.names[metric]) and series.name != usual_series.name
        ]
        self.names = {series.name for series, _ in self._metrics}
        self._labels = {
            label: usual_label
            for dim, spelling in configured.labels.items()
            if dim in usual.labels
            for label, usual_label in zip(
                _labels_holding(configured, spelling), carriers(usual.labels[dim]), strict=False
            )
        }
        # A query may use a metric that the pack does not read, and only the prefix and suffix can translate that.
        self._affixes = getattr(pack.settings(config).prometheus, "names", None)
        self._seen: dict[str, str] = {}  # from the exporter's name to the name that a query used for it

    def of(self, query: Query) -> Query | None:
        """The query in the exporter's names, or None if it reads no renamed metric."""
        if query.language != "prometheus":
            return None
        if all(self._usual_name(node) == node.name for node in series_in(query.tree)):
            return None
        tree, *beside = (rewritten(root, self._translated) for root in (query.tree, *query.beside))
        return replace(query, tree=tree, beside=tuple(beside))

    def own_name(self, series: MetricSelector) -> str | None:
        """The name that the user's query had for a translated series, with which to write a correction.

        None if more than a prefix or suffix is renamed, since a correction may add a label that the source lacks.
        """
        only_affixes = self._affixes and not (self._affixes.metrics or self._affixes.labels)
        return self._seen.get(series.name) if only_affixes else None

    def _usual_name(self, series: MetricSelector) -> str:
        for configured, usual in self._metrics:
            naming = (matcher for matcher in configured.matchers if matcher.label in self._naming)
            if series.name == configured.name and all(series.has(matcher.label, matcher.value) for matcher in naming):
                return usual.name
        return self._affixes.inside(series.name) if self._affixes else series.name

    def _translated(self, node: Node) -> Node:
        match node:
            case MetricSelector(name, filters, suffix):
                self._seen[usual := self._usual_name(node)] = name
                kept = (matcher for matcher in filters if matcher.label not in self._naming)
                return MetricSelector(
                    usual, tuple(replace(matcher, label=self._label(matcher.label)) for matcher in kept), suffix
                )
            case Aggregation():
                return replace(node, labels=tuple(map(self._label, node.labels)))
        return node

    def _label(self, label: str) -> str:
        return self._labels.get(label, label)


def _labels_holding(source: prometheus.PrometheusSource, spelling: prometheus.Spelling) -> tuple[str, ...]:
    """The labels that hold a dimension. A path that is split over several labels has one for each step."""
    path_labels = (series.steps for series in source.names.values() if series and series.steps)
    return next(path_labels, spelling.parts) if isinstance(spelling, prometheus.Dotted) else carriers(spelling)


def _under_usual_names(pack: Pack, config: Config) -> Config:
    settings = pack.settings(config).prometheus
    if not (names := getattr(settings, "names", None)):
        return config
    exporter = pack.lint.closest_exporter(names) if pack.lint else {}
    return pack.with_settings(config, "prometheus", {"names": type(names)(), **exporter})
