"""A query under a config's own `names`, put into the exporter's, which are those that the checks know."""

from dataclasses import replace

from allocgauge.config.model import Config
from allocgauge.kit.lint.checks import Query
from allocgauge.kit.lint.shape import Aggregation, MetricSelector, Node, rewritten, series_in
from allocgauge.model import prometheus
from allocgauge.model.prometheus import carriers
from allocgauge.pack import Pack


class Renaming:
    """For the config as one source sees it."""

    def __init__(self, pack: Pack, config: Config) -> None:
        self.pack = pack
        self.config = config = pack.with_settings(config, "prometheus", {"sources": ()})
        self.usual_config = _under_usual_names(pack, config)
        own, usual = pack.prometheus(config), pack.prometheus(self.usual_config)
        self._naming = own.naming_labels
        self._metrics = [
            (series, other)
            for metric, series in own.names.items()
            if series and (other := usual.names[metric]) and series.name != other.name
        ]
        self.names = {series.name for series, _ in self._metrics}
        self._labels = {
            label: other
            for dim, spelling in own.labels.items()
            if dim in usual.labels
            for label, other in zip(_steps(own, spelling), carriers(usual.labels[dim]), strict=False)
        }
        # A checked query may well use a metric that the pack does not read.
        self._affixes = getattr(pack.settings(config).prometheus, "names", None)
        self._seen: dict[str, str] = {}  # each usual name that a query had, as the query wrote it

    def of(self, query: Query) -> Query | None:
        """None if it reads no metric that has been renamed."""
        if query.language != "prometheus":
            return None
        if all(self._usual_name(node) == node.name for node in series_in(query.tree)):
            return None
        tree, *beside = (rewritten(each, self._node) for each in (query.tree, *query.beside))
        return replace(query, tree=tree, beside=tuple(beside))

    def own_name(self, series: MetricSelector) -> str | None:
        """None unless a prefix or suffix is all that differs, since an edit may add a label that the source lacks."""
        only_affixes = self._affixes and not (self._affixes.metrics or self._affixes.labels)
        return self._seen.get(series.name) if only_affixes else None

    def _usual_name(self, series: MetricSelector) -> str:
        for own, usual in self._metrics:
            naming = (one for one in own.matchers if one.label in self._naming)
            if series.name == own.name and all(series.has(one.label, one.value) for one in naming):
                return usual.name
        return self._affixes.inside(series.name) if self._affixes else series.name

    def _node(self, node: Node) -> Node:
        match node:
            case MetricSelector(name, filters, suffix):
                self._seen[usual := self._usual_name(node)] = name
                kept = (one for one in filters if one.label not in self._naming)
                return MetricSelector(usual, tuple(replace(one, label=self._label(one.label)) for one in kept), suffix)
            case Aggregation():
                return replace(node, labels=tuple(map(self._label, node.labels)))
        return node

    def _label(self, label: str) -> str:
        return self._labels.get(label, label)


def _steps(source: prometheus.PrometheusSource, spelling: prometheus.Spelling) -> tuple[str, ...]:
    own = (series.steps for series in source.names.values() if series and series.steps)
    return next(own, spelling.parts) if isinstance(spelling, prometheus.Dotted) else carriers(spelling)


def _under_usual_names(pack: Pack, config: Config) -> Config:
    settings = pack.settings(config).prometheus
    if not (names := getattr(settings, "names", None)):
        return config
    exporter = pack.lint.usual(config) if pack.lint else {}
    return pack.with_settings(config, "prometheus", {"names": type(names)(), **exporter})
