"""A signal's query in the spelling that was found, with the user's grouping and filters."""

import json
import re

from allocgauge import expr
from allocgauge.backends.datadog.dialect import Unsupported
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.config.model import Config
from allocgauge.kit.hidden import Hidden
from allocgauge.kit.lint.checks import Intent, Query
from allocgauge.kit.lint.shape import VARIABLE, Filter, SignalNode
from allocgauge.kit.settings.pack import NONE
from allocgauge.model.signals import Approximate
from allocgauge.pack import Pack

_WHOLE = "whole matchers"


class Untranslatable(Exception):
    """No query would mean what the user's did."""


class Translation:
    def __init__(self, pack: Pack, config: Config, query: Query, figure: SignalNode, intent: Intent) -> None:
        self._pack, self._config, self._query, self._figure, self._intent = pack, config, query, figure, intent
        self._signal = signal = figure.signal
        self._by: list[str] = []
        self._where: list[expr.Filter] = []
        self._selector: list[str] = []
        self._patterns: dict[str, str] = {}  # what stands for each `Chosen` dimension
        self._cluster_label: str | None = None
        self._lost: list[str] = []
        self._variables = Hidden("variable")

        members = [dim for dim in intent.members if dim in signal.formula.dims]
        if figure.by is None and not query.scales:
            self._by += (dim for dim in (*members, *intent.described_by) if dim in signal.formula.dims)
        for label in figure.by or ():
            if label not in intent.implied:
                self._group(label)
        fixed = {self._dimension(one.label) for one in intent.filters if one.op == "="}
        self._within = [dim for dim in members if dim not in (*self._by, *fixed)] if figure.extreme else []
        for one in intent.filters:
            if one.label not in intent.implied:
                self._filter(one)
        self.notes = [f"The query is built on {signal.id}."] if signal.id else []
        if intent.note:
            self.notes.append(intent.note)
        if self._lost:
            self.notes.append(f"Not carried over: {', '.join(self._lost)}.")

    def text(self, is_whole: bool) -> str:
        changes: dict[str, object] = dict(self._intent.settings)
        if self._cluster_label:
            changes["cluster_label"] = self._cluster_label
        return self._promql(changes) if self._query.language == "prometheus" else self._datadog(changes, is_whole)

    def _dimension(self, label: str) -> str | None:
        dim = self._intent.dimensions.get(label)
        return dim if dim in self._signal.formula.dims else None

    def _is_everywhere(self, label: str) -> bool:
        """A label that the pack does not know is taken to be the user's own, and on every series."""
        return label not in self._intent.partial and label not in self._intent.dimensions

    def _leave_out(self, label: str, text: str) -> None:
        """A signal picks the right daemons by itself. Without any other label, it would measure something else."""
        if label not in self._intent.partial:
            raise Untranslatable(f"the signal cannot keep `{text}`")
        self._lost.append(text)

    def _group(self, label: str) -> None:
        if dim := self._dimension(label):
            self._by.append(dim)
        elif self._is_everywhere(label) and self._cluster_label is None and label.isidentifier():
            self._cluster_label = label
            self._by.append("cluster")
        else:
            self._leave_out(label, f"by {label}")

    def _filter(self, one: Filter) -> None:
        dim, variable = self._dimension(one.label), VARIABLE.search(one.value)
        prometheus = self._query.language == "prometheus"
        apart = dim in (*self._by, *self._within)
        if dim and variable and one.op == "=" and self._query.scales and prometheus:
            self._where.append(expr.Match(dim, (self._without_variables(one.value),)))
        elif (
            dim and not variable and (one.op == "=" or (one.op == "!=" and (apart or dim not in self._signal.defaults)))
        ):
            self._where.append(expr.Match(dim, (one.value,), negate=one.op == "!="))
        elif dim and dim in self._signal.defaults:
            self._filter_on_the_result(dim, one, apart or bool(variable))
        elif (dim or self._is_everywhere(one.label)) and (prometheus or " " not in one.text):
            self._selector.append(one.text)
        else:
            self._leave_out(one.label, one.text)

    def _filter_on_the_result(self, dim: str, one: Filter, may_group: bool) -> None:
        """The signal also reads other values of this dimension, so the filter cannot go on every series."""
        if not may_group or one.op.startswith("!"):
            raise Untranslatable(f"the signal cannot keep `{one.text}`")
        if dim not in self._within:
            self._by.append(dim)
        if self._query.language == "prometheus" and one.selects:
            self._where.append(expr.Chosen(dim))
            self._patterns[dim] = json.dumps(one.value, ensure_ascii=False)[1:-1]
        elif one.selects:
            self._lost.append(one.text)

    def _without_variables(self, text: str) -> str:
        return VARIABLE.sub(lambda found: self._variables.hide(found[0]), text)

    def _respelt(self, changes: dict[str, object]) -> Config:
        config = self._pack.with_settings(self._config, self._query.language, changes)
        return config.model_copy(update={"recording_rules": False})

    def _promql(self, changes: dict[str, object]) -> str:
        # A config's selector may hold no variable. One that stands for whole matchers passes as a label.
        hidden = map(self._without_variables, self._selector)
        selector = ", ".join(f'{text}="{_WHOLE}"' if text.isidentifier() else text for text in hidden)
        # A correction keeps apart what the original did, and no more.
        settings = self._pack.settings(self._config).prometheus
        unset = {key: NONE for key in ("cluster_label", "replica_label") if not getattr(settings, key)}
        queries = PrometheusQueries(self._pack, self._respelt(unset | changes | {"selector": selector}))
        if gap := queries.dialect.source.lacking.get(self._signal.id):
            raise Untranslatable(gap.text)
        tree = queries.tree(self._signal, (*self._by, *self._within), self._where)
        if self._within:
            tree = tree.reduce("max" if self._figure.extreme == "max" else "min", self._by)
        text = queries.dialect.compile(tree)
        text = re.sub(r"\$(\w+)", lambda found: self._patterns.get(found[1], found[0]), text)
        return self._variables.restore(text.replace(f'="{_WHOLE}"', ""))

    def _datadog(self, changes: dict[str, object], is_whole: bool) -> str:
        if self._within:
            raise Untranslatable(f"Datadog cannot take the {self._figure.extreme}imum of ratios")
        try:
            queries = DatadogQueries(self._pack, self._respelt(changes | {"selector": self._selector}))
            if isinstance(variant := queries.variant(self._signal), Approximate):
                self.notes.append(f"Approximate: {variant.bound}")
            query = queries.query(self._signal, self._by, self._where)
        except Unsupported as gap:
            raise Untranslatable(str(gap)) from None
        if len(query.cases) > 1 and not is_whole:
            raise Untranslatable("on Datadog, the signal takes several queries")
        return query.inline
