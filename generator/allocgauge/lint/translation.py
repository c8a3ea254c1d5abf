"""A signal's query in the metric names that the user's query had, with that query's grouping and filters."""

import json
import re

from allocgauge import expr
from allocgauge.backends.base import Correction, CorrectionRequest, Unsupported
from allocgauge.backends.vendors import BACKENDS
from allocgauge.config.model import Config
from allocgauge.kit.hidden import Hidden
from allocgauge.kit.lint.checks import Intent, Query
from allocgauge.kit.lint.shape import VARIABLE, Filter, SignalNode
from allocgauge.pack import Pack


class Untranslatable(Exception):
    """No query would mean what the user's did."""


def _cannot_keep(text: str) -> Untranslatable:
    return Untranslatable(f"the signal cannot keep `{text}`")


class Translation:
    def __init__(self, pack: Pack, config: Config, query: Query, figure: SignalNode, intent: Intent) -> None:
        self._pack, self._config, self._query, self._figure, self._intent = pack, config, query, figure, intent
        self._signal = signal = figure.signal
        self._by: list[str] = []
        self._where: list[expr.Filter] = []
        self._selector: list[str] = []
        self._patterns: dict[str, str] = {}  # by `Chosen` dimension, the user's regular expression for it
        self._cluster_label: str | None = None
        self._variables = Hidden("variable")

        members = [dim for dim in intent.members if dim in signal.formula.dims]
        if figure.by is None and not query.scales:
            self._by += (dim for dim in (*members, *intent.described_by) if dim in signal.formula.dims)
        for label in figure.by or ():
            if label not in intent.implied:
                self._group(label)
        fixed = {self._dimension(matcher.label) for matcher in intent.filters if matcher.op == "="}
        self._within = [dim for dim in members if dim not in (*self._by, *fixed)] if figure.extreme else []
        for matcher in intent.filters:
            self._filter(matcher)
        if figure.by is None and not (query.scales or intent.described_by):
            self._keep_clusters_apart()
        self._notes = [f"The query is built on {signal.id}."] if signal.id else []
        if intent.note:
            self._notes.append(intent.note)

    def correction(self, may_be_several: bool) -> Correction:
        settings: dict[str, object] = dict(self._intent.settings)
        if self._cluster_label:
            settings["cluster_label"] = self._cluster_label
        request = CorrectionRequest(
            signal=self._signal,
            settings=settings,
            selector=list(map(self._without_variables, self._selector)),  # a config's selector may hold no variable
            by=self._by,
            where=self._where,
            extreme=self._figure.extreme,
            extreme_over=self._within,
            may_be_several=may_be_several,
        )
        try:
            query, fraction, notes = BACKENDS[self._query.language].correction(self._pack, self._config, request)
        except Unsupported as gap:
            raise Untranslatable(str(gap)) from None
        return Correction(
            self._with_variables(query), fraction and self._with_variables(fraction), [*self._notes, *notes]
        )

    def _dimension(self, label: str) -> str | None:
        dim = self._intent.dimensions.get(label)
        return dim if dim in self._signal.formula.dims else None

    def _is_everywhere(self, label: str) -> bool:
        """A label that the pack does not know is taken to be the user's own, and on every series."""
        return label not in self._intent.partial and label not in self._intent.dimensions

    def _group(self, label: str) -> None:
        if dim := self._dimension(label):
            self._by.append(dim)
        elif self._is_everywhere(label) and self._cluster_label is None and label.isidentifier():
            self._cluster_label = label
            self._by.append("cluster")
        else:
            raise _cannot_keep(f"by {label}")

    def _keep_clusters_apart(self) -> None:
        """A filter may let several clusters through, and a query with no aggregation gave a series for each."""
        several = [matcher.label for matcher in self._intent.filters if matcher.op in ("=~", "!=", "!~")]
        # No two clusters share an instance, so that label tells them apart by itself.
        for label in filter(self._is_everywhere, ["instance"] if "instance" in several else dict.fromkeys(several)):
            self._group(label)

    def _filter(self, matcher: Filter) -> None:
        dim, variable = self._dimension(matcher.label), VARIABLE.search(matcher.value)
        prometheus = self._query.language == "prometheus"
        apart = dim in (*self._by, *self._within)
        if matcher.label in self._intent.partial:
            raise _cannot_keep(matcher.text)
        if dim and variable and matcher.op == "=" and self._query.scales and prometheus:
            self._where.append(expr.Match(dim, (self._without_variables(matcher.value),)))
        elif (
            dim
            and not variable
            and (matcher.op == "=" or (matcher.op == "!=" and (apart or dim not in self._signal.defaults)))
        ):
            self._where.append(expr.Match(dim, (matcher.value,), negate=matcher.op == "!="))
        elif dim and dim in self._signal.defaults:
            self._filter_on_the_result(dim, matcher, apart or bool(variable))
        elif (dim or self._is_everywhere(matcher.label)) and (prometheus or " " not in matcher.text):
            self._selector.append(matcher.text)
        else:
            raise _cannot_keep(matcher.text)

    def _filter_on_the_result(self, dim: str, matcher: Filter, may_group: bool) -> None:
        """The signal also reads other values of this dimension, so the filter cannot go on every series."""
        if not may_group or matcher.op.startswith("!"):
            raise _cannot_keep(matcher.text)
        if dim not in self._within:
            self._by.append(dim)
        if matcher.value in (".*", "*"):
            return
        if self._query.language != "prometheus" or dim in self._patterns:
            raise _cannot_keep(matcher.text)
        self._where.append(expr.Chosen(dim))
        self._patterns[dim] = json.dumps(matcher.value, ensure_ascii=False)[1:-1]

    def _without_variables(self, text: str) -> str:
        return VARIABLE.sub(lambda found: self._variables.hide(found[0]), text)

    def _with_variables(self, query: str) -> str:
        """Fills in the placeholder of each `Chosen` dimension, and puts the hidden variables back."""
        filled = re.sub(r"\$(\w+)", lambda placeholder: self._patterns.get(placeholder[1], placeholder[0]), query)
        return self._variables.restore(filled)
