"""The corrected query: a signal, in the spelling found, with the user's grouping and filters where they translate."""

import json
import re
from dataclasses import dataclass, field

from allocgauge import expr
from allocgauge.config.model import Config
from allocgauge.dialects.datadog import Unsupported
from allocgauge.model.lint.checks import Intent, Query
from allocgauge.model.lint.patterns import aggregations
from allocgauge.model.lint.shape import VARIABLE, Filter, Series
from allocgauge.model.pack import Pack
from allocgauge.model.signals import Approximate, Signal
from allocgauge.queries.datadog import DatadogQueries
from allocgauge.queries.prometheus import PrometheusQueries


@dataclass(frozen=True)
class Fix:
    query: str = ""
    signal: str = ""
    notes: tuple[str, ...] = ()


@dataclass
class _Translation:
    signal: Signal
    intent: Intent
    query: Query
    by: list[str] = field(default_factory=list)
    where: list[expr.Filter] = field(default_factory=list)
    selector: list[str] = field(default_factory=list)
    patterns: dict[str, str] = field(default_factory=dict)  # what stands for each `Chosen` dimension
    cluster_label: str | None = None
    lost: list[str] = field(default_factory=list)

    def dimension(self, label: str) -> str | None:
        dim = self.intent.dimensions.get(label)
        return dim if dim in self.signal.formula.dims else None

    def is_everywhere(self, label: str) -> bool:
        """A label that the pack does not know is taken to be the user's own, and on every series."""
        return label not in self.intent.partial and label not in self.intent.dimensions

    def group(self, label: str) -> None:
        if dim := self.dimension(label):
            self.by.append(dim)
        elif self.is_everywhere(label) and self.cluster_label is None:
            self.cluster_label = label
            self.by.append("cluster")
        else:
            self.lost.append(f"by {label}")

    def filter(self, one: Filter) -> None:
        dim = self.dimension(one.label)
        prometheus = self.query.language == "prometheus"
        if dim and one.op in ("=", "!=") and not VARIABLE.search(one.value):
            self.where.append(expr.Match(dim, (one.value,), negate=one.op == "!="))
        elif dim and dim in self.signal.defaults:
            # The signal also reads other values of this dimension, so the filter cannot go on every series.
            self.by.append(dim)
            if prometheus and one.selects:
                self.where.append(expr.Chosen(dim))
                self.patterns[dim] = json.dumps(one.value, ensure_ascii=False)[1:-1]
            elif one.selects:
                self.lost.append(one.text)
        elif (dim or self.is_everywhere(one.label)) and (prometheus or " " not in one.text):
            self.selector.append(one.text)
        else:
            self.lost.append(one.text)


def correct(pack: Pack, config: Config, query: Query, culprit: Series, intent: Intent, also_by: list[str]) -> Fix:
    signal = next(each for each in pack.signals if each.id == intent.signal)
    translation = _Translation(signal, intent, query)
    rolled_up = next((above for series, above in aggregations(query.tree) if series is culprit), ())
    if rolled_up and not rolled_up[-1].without:
        for label in rolled_up[-1].labels:
            if label not in intent.implied:
                translation.group(label)
    elif not query.scales:
        translation.by += signal.per
    translation.by += also_by
    for one in intent.filters:
        if one.label not in intent.implied:
            translation.filter(one)

    notes = [f"The query to use is {signal.id}, in {signal.unit.value}.", *filter(None, [intent.note])]
    if translation.lost:
        notes.append(f"Not carried over: {', '.join(translation.lost)}.")
    config = _respelt(config, pack, translation)
    if query.language == "prometheus":
        return Fix(_promql(pack, config, translation), signal.id, tuple(notes))
    try:
        queries = DatadogQueries(pack, config)
        if isinstance(variant := queries.variant(signal), Approximate):
            notes.append(f"Approximate: {variant.bound}")
        return Fix(queries.query(signal, translation.by, translation.where).inline, signal.id, tuple(notes))
    except Unsupported as gap:
        return Fix("", signal.id, (f"{signal.id} is the figure, but: {gap}",))


def _promql(pack: Pack, config: Config, translation: _Translation) -> str:
    text = PrometheusQueries(pack, config).query(translation.signal, translation.by, translation.where)
    text = re.sub(r"\$(\w+)", lambda found: translation.patterns.get(found[1], found[0]), text)
    # The dialect keeps Grafana from expanding what it takes for literal text. These are the user's variables.
    return text.replace(r"\x24", "$").replace(r"\x5b\x5b", "[[")


def _respelt(config: Config, pack: Pack, translation: _Translation) -> Config:
    """The selector may hold dashboard variables, which a config file may not."""
    language = translation.query.language
    changes = {
        **translation.intent.settings,
        "selector": ", ".join(translation.selector) if language == "prometheus" else translation.selector,
        **({"cluster_label": translation.cluster_label} if translation.cluster_label else {}),
    }
    return pack.with_settings(config, language, changes).model_copy(update={"recording_rules": False})
