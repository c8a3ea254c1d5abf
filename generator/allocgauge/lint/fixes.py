"""The corrected query: the user's own, mended until no check finds fault with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice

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
    mistakes: Sequence[Mistake]  # those that are not waived
    source: Renaming
    renamed: bool  # the query is in the names of that source, and not in an exporter's own
    spelling: Settings

    def fix(self, query: Query, culprit: MetricSelector) -> Fix:
        try:
            return self._written(query, self._mended(query))
        except Untranslatable as reason:
            signals = self._intent(query, culprit).signals
            see = f"`allocgauge query` prints {' and '.join(signals)}."
            return Fix("", signals[0], (f"No query is offered: {str(reason).removesuffix('.')}. {see}",))

    def _mended(self, query: Query) -> Node:
        if templates.has_conditions(query.text):
            raise Untranslatable("this one depends on a template's conditions")
        if any(isinstance(node, Unparsed) for node in walk(query.tree)):
            raise Untranslatable("part of this one does not parse")
        for _ in range(_MOST_EDITS):
            if not (found := mistakes_in(query, self.mistakes)):
                return query.tree
            if not (trees := [tree for mistake, series in found if (tree := mistake.correct(query, series))]):
                break
            # Edits go first, since they say what a signal must then be grouped and filtered by.
            query = replace(query, tree=min(trees, key=lambda tree: len(_figures(tree))))
        raise Untranslatable("none is sure to mean what this one did")

    def _intent(self, query: Query, series: MetricSelector) -> Intent:
        intent = self.knowledge.intent(query, series, self.spelling)
        # The config says how a renamed query's series are spelt.
        return replace(intent, settings={}, note="") if self.renamed else intent

    def _written(self, query: Query, tree: Node) -> Fix:
        config = self.source.config if self.renamed else self.source.usual_config
        notes: list[str] = []

        def spelt(node: Node) -> Node:
            if isinstance(node, SignalNode):
                translation = Translation(self.source.pack, config, query, node, self._intent(query, node.series))
                text = translation.text(is_whole=node is tree and not query.scales)
                notes.extend(translation.notes)
                return FunctionCall("", (Word(text),))
            if fraction := _as_a_fraction(node):
                return fraction
            if self.renamed and isinstance(node, MetricSelector):
                if not (name := self.source.own_name(node)):
                    raise Untranslatable("lint cannot edit a query under the config's own `names`")
                return replace(node, name=name)
            return node

        text = query.prefix + whole(rewritten(tree, spelt), query.language)
        return Fix(text, next((each.signal.id for each in _figures(tree)), ""), tuple(dict.fromkeys(notes)))


def _as_a_fraction(node: Node) -> Node | None:
    """`(100 * (a / b)) / 100` is `a / b`."""
    match node:
        case Binary("/", FunctionCall("", (Word(text),), ""), NumberLiteral(100)) if text.startswith("100 * ("):
            ratio = text.removeprefix("100 * ")
            if _is_in_one_pair_of_brackets(ratio):
                return FunctionCall("", (Word(ratio[1:-1]),))
    return None


def _is_in_one_pair_of_brackets(text: str) -> bool:
    depths = list(accumulate((character == "(") - (character == ")") for character in text))
    return depths[-1] == 0 and all(depths[:-1])


def _figures(tree: Node) -> list[SignalNode]:
    return [node for node in walk(tree) if isinstance(node, SignalNode)]
