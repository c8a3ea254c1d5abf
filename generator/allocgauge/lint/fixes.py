"""The corrected query: the user's own, edited until no check finds fault with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from allocgauge.kit.lint.checks import Intent, Knowledge, Mistake, Query, Settings
from allocgauge.kit.lint.shape import (
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    SignalNode,
    Unparsed,
    Word,
    rewritten,
    series_in,
    walk,
)
from allocgauge.lint import templates
from allocgauge.lint.languages.printing import whole
from allocgauge.lint.renaming import Renaming
from allocgauge.lint.translation import Translation, Untranslatable

_MOST_EDITS = 50


@dataclass(frozen=True)
class Fix:
    query: str = ""
    signal: str = ""
    notes: tuple[str, ...] = ()


def mistakes_in(query: Query, mistakes: Sequence[Mistake]) -> list[tuple[Mistake, MetricSelector]]:
    return [(mistake, series) for mistake in mistakes for series in islice(mistake.find(query), 1)]


@dataclass(frozen=True)
class Corrector:
    knowledge: Knowledge
    mistakes: Sequence[Mistake]  # the mistakes that are not waived
    source: Renaming
    renamed: bool  # the query uses the metric names that the config gives `source`, not an exporter's own
    spelling: Settings

    def fix(self, query: Query, culprit: MetricSelector) -> Fix:
        try:
            return self._written(query, self._corrected(query))
        except Untranslatable as reason:
            signals = self._intent(query, culprit).signals
            see = f"`allocgauge query` prints {' and '.join(signals)}."
            return Fix("", signals[0], (f"No query is offered: {str(reason).removesuffix('.')}. {see}",))

    def _corrected(self, query: Query) -> Node:
        if templates.has_conditions(query.text):
            raise Untranslatable("this one depends on a template's conditions")
        if any(isinstance(node, Unparsed) for node in walk(query.tree)):
            raise Untranslatable("part of this one does not parse")
        for _ in range(_MOST_EDITS):
            if not (found := mistakes_in(query, self.mistakes)):
                return query.tree
            if not (trees := [tree for mistake, series in found if (tree := mistake.correct(query, series))]):
                break
            if not (trees := [tree for tree in trees if _filters(tree) >= _filters(query.tree)]):
                raise Untranslatable("a filter that only one part of this one has would be lost")
            # Edits go first, since they say what a signal must then be grouped and filtered by.
            query = replace(query, tree=min(trees, key=lambda tree: len(_figures(tree))))
        raise Untranslatable("none is sure to mean what this one did")

    def _intent(self, query: Query, series: MetricSelector) -> Intent:
        intent = self.knowledge.intent(query, series, self.spelling)
        # A query in the config's own metric names needs no settings to be guessed from it.
        return replace(intent, settings={}, note="") if self.renamed else intent

    def _written(self, query: Query, tree: Node) -> Fix:
        """The corrected tree as text, with each signal in it compiled for the query's own metric names."""
        config = self.source.config if self.renamed else self.source.usual_config
        notes: list[str] = []
        as_fraction: dict[Node, Node] = {}  # for the text of each signal that is a ratio in percent, the bare ratio

        def written(node: Node) -> Node:
            match node:
                case SignalNode():
                    translation = Translation(self.source.pack, config, query, node, self._intent(query, node.series))
                    correction = translation.correction(may_be_several=node is tree and not query.scales)
                    notes.extend(correction.notes)
                    if correction.as_fraction:
                        as_fraction[_bracketed(correction.query)] = _bracketed(correction.as_fraction)
                    return _bracketed(correction.query)
                case Binary("/", percentage, NumberLiteral(100)) if percentage in as_fraction:
                    return as_fraction[percentage]  # `(100 * (a / b)) / 100` is `a / b`
                case MetricSelector() if self.renamed:
                    if not (name := self.source.own_name(node)):
                        raise Untranslatable("lint cannot edit a query under the config's own `names`")
                    return replace(node, name=name)
            return node

        text = query.prefix + whole(rewritten(tree, written), query.language)
        return Fix(text, next((node.signal.id for node in _figures(tree)), ""), tuple(dict.fromkeys(notes)))


def _bracketed(text: str) -> Node:
    return FunctionCall("", (Word(text),))


def _filters(tree: Node) -> set[tuple[str, str, str]]:
    selectors = (*series_in(tree), *(figure.series for figure in _figures(tree)))
    return {(matcher.label, matcher.op, matcher.value) for series in selectors for matcher in series.filters}


def _figures(tree: Node) -> list[SignalNode]:
    return [node for node in walk(tree) if isinstance(node, SignalNode)]
