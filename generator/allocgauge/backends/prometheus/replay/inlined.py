"""Queries that mean what an alert's do with recording rules, but have each record's own query in its place.

A replayed alert therefore lacks the labels that only a record has: `allocgauge`, and those that `selector` fixes.
"""

import re
from ast import literal_eval
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from allocgauge.backends.prometheus.owners import OwnerLookUp
from allocgauge.backends.prometheus.promql.combined import CombinedSources
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.selectors import RECORD_LABEL, Filters
from allocgauge.backends.prometheus.promql.text import STRING, any_of, on, quote, with_label
from allocgauge.backends.prometheus.promql.vectors import REDUCED, Vector, join
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.expr import RECORDED, Dims, Expr, Fact, Match, Named, Remembered, Restrict, Switch
from allocgauge.model.alerts import Alert
from allocgauge.model.dimensions import Dimension
from allocgauge.pack import Pack

_MATCHER = re.compile(rf"(\w+|{STRING})(=~|!~|!=|=)({STRING})")
_RECORD = re.compile(rf"{STRING}|(?P<name>\w+:[\w:]+)(?P<matchers>\{{(?:{STRING}|[^}}])*\}})?(?:\[(?P<range>\w+)\])?")
_MARK = "allocgauge_matches"


@dataclass(frozen=True)
class _Inlined(PromQL):
    live_rules_read_records: bool = field(kw_only=True)
    among: tuple[Match, ...] = field(kw_only=True)

    def compile(self, tree: Expr) -> str:
        return super().compile(tree.where(*(match for match in self.among if match.dim in tree.dims)))

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if not (self.among and isinstance(node, Restrict) and node.on is not None):
            return super()._translate(node, filters, summed_by)
        # A test on other dimensions must still see every subject, as it does in the rule.
        unmatched = {match.dim for match in self.among} - node.on
        of_test = tuple(condition for condition in filters if condition.dim not in unmatched)
        return join(node, self._lower(node.left, filters), self._lower(node.right, of_test))

    def _opened(self, node: Fact | Switch) -> Expr | None:
        if isinstance(node, Switch) and node.trait is RECORDED:
            return node.given(self.live_rules_read_records)
        return super()._opened(node)

    def _named(self, part: Named, filters: Filters, summed_by: Dims | None) -> Vector | None:
        if isinstance(part, Remembered) or not (inner := self._lower(part.of, filters)):
            return None
        # A record of a fact has one series for each subject, however many targets report it. Joins rely on that.
        is_reduced = self.source.works_facts_out and part.summed_to is None and inner.family != REDUCED
        return replace(inner, selectors=(), text=inner.one_for_each(part.dims), family=REDUCED) if is_reduced else inner


@dataclass(frozen=True)
class _InlinedSources(CombinedSources, _Inlined):
    pass


def inlined(queries: PrometheusQueries, *among: Match) -> PrometheusQueries:
    """Queries for alerts that need no rule to have been loaded. A `Remembered` part is empty in them.

    Their dialect says that it is `recorded`, so all the rules of an alert read its figure from one record.
    With `among`, every query is narrowed to the series that match, down to its selectors.
    """
    return queries.with_dialect(_inlined(queries.for_alerts().dialect, among))


def _inlined(live: PromQL, among: tuple[Match, ...]) -> PromQL:
    values: dict[str, Any] = {attribute.name: getattr(live, attribute.name) for attribute in fields(live)}
    values |= {"recorded": True, "for_alerts": False, "live_rules_read_records": live.recorded, "among": among}
    if isinstance(live, CombinedSources):
        values["sources"] = tuple(_inlined(member, among) for member in live.members)
        return _InlinedSources(**values)
    return _Inlined(**values)


def with_records_in_place(expr: str, records: Mapping[str, str], dialect: PromQL) -> str:
    """A rule's query on one line, for the records that its own file has. A range of one becomes a subquery."""

    def in_place(found: re.Match[str]) -> str:
        if (query := records.get(found["name"])) is None:
            return found[0]
        for label, op, value in _MATCHER.findall(found["matchers"] or ""):
            if (name := label.strip('"')) != RECORD_LABEL and name not in dialect.record_labels:
                query = _matching(query, name, op, value)
        return f"({query})" + (f"[{found['range']}:{dialect.window(1)}]" if found["range"] else "")

    lines = (line.strip() for line in expr.split("\n"))
    return _RECORD.sub(in_place, " ".join(line for line in lines if line and not line.startswith("#")))


def _matching(query: str, label: str, op: str, literal: str) -> str:
    """PromQL can match labels only in a selector, so this marks the series that match, and joins on the mark."""
    pattern = literal if "~" in op else quote(any_of([literal_eval(literal)]))
    marked = f'label_replace({query}, "{_MARK}", "1", "{label}", {pattern})'
    kept = f"{marked} {'unless' if '!' in op else 'and'} on ({_MARK}) {with_label('vector(1)', _MARK, '1')}"
    return with_label(kept, _MARK, "")


def with_owner_labels(query: str, dialect: PromQL, pack: Pack, owner: Dimension | None, alert: Alert) -> str:
    """The query, with a label for the owner of each series that has one."""
    return _OwnerLabels(dialect, pack.name, owner, alert).added_to(query) if owner else query


class _OwnerLabels(OwnerLookUp):
    def added_to(self, query: str) -> str:
        records: dict[str, str] = {}
        for name, _, expr in self.records():
            records[name] = with_records_in_place(expr, records, self._dialect)
        [label], matching = self._dialect.labels([self.dim]).values(), on(self._labels)
        owned = records[self._record]  # each of its series is 1
        return f"({query}) * {matching} group_left ({label}) ({owned}) or ({query}) unless {matching} ({owned})"
