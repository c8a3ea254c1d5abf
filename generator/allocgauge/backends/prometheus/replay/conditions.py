"""The rules that `generate` writes, as conditions on a few queries.

An alert's thresholds, and the overrides and teams that only pick among its series, all share one query. So a replay
costs about the same for any number of them.
"""

import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import promql_parser

from allocgauge.alerting.instances import AlertInstance
from allocgauge.alerting.selections import Selection
from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.text import STRING
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prometheus.replay.inlined import inlined, with_owner_labels, with_records_in_place
from allocgauge.backends.prometheus.rules import alerting_rules
from allocgauge.config.model import Config
from allocgauge.documents import Json
from allocgauge.expr import Exclusion, Match
from allocgauge.model.alerts import Alert
from allocgauge.model.dimensions import Dimension
from allocgauge.pack import Pack

COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt}
_INSTANCE = "__instance__"  # a label that leads from a rule back to its instance
_EVERY_SERIES = Selection()
_THRESHOLD = re.compile(r"\s(>=|>|<)\s+(\S+)\s*\Z")


@dataclass(frozen=True, eq=False)
class Condition:
    """One alerting rule. It is active for each series of `query` that it picks, while that is past the threshold."""

    pack: Pack
    config: Config
    live: PrometheusQueries  # as the loaded rules would have them
    dialect: PromQL  # that of `query`
    instance: AlertInstance  # its selection is the one in the query
    query: str
    op: str  # it is empty if every series of the query is active
    threshold: float
    labels: Mapping[str, str]
    where: Sequence[Match]
    without: Sequence[Exclusion]
    owner: Dimension | None  # the rule looks this up for each series, so the query gives it as a label

    @property
    def alert(self) -> Alert:
        return self.instance.alert

    @property
    def pending(self) -> int:
        """The seconds from the first evaluation at which it is active to the first at which it fires."""
        return math.ceil(self.instance.seconds / self.dialect.scrape_seconds) * self.dialect.scrape_seconds

    @property
    def _looked_up(self) -> list[str]:
        return [self.owner.name] if self.owner else []

    def query_among(self, match: Match) -> str:
        """The query with one more filter, which reaches its selectors."""
        queries = inlined(self.live, match)
        _, figure, *_ = next(_alerting_rules(self.pack, self.config, queries, [self.instance]))
        return with_owner_labels(figure, queries.dialect, self.pack, self.owner, self.alert)

    def subject(self, labels: Mapping[str, str]) -> dict[str, str]:
        return self.dialect.subject(labels, ("cluster", *self.alert.by))

    def picks(self, labels: Mapping[str, str]) -> bool:
        subject = self.dialect.subject(labels, ("cluster", *self.alert.by, *self._looked_up))

        def meets(matches: Sequence[Match]) -> bool:
            return all(match.accepts(subject.get(match.dim, "")) for match in matches)

        return meets(self.where) and not any(map(meets, self.without))

    def alert_labels(self, of_series: Mapping[str, str]) -> dict[str, str]:
        dropped = dict.fromkeys(("__name__", *self.dialect.labels(self._looked_up).values()), "")
        labels = {**of_series, **dropped, **self.labels, "alertname": self.alert.name}
        return {name: value for name, value in sorted(labels.items()) if value}


def conditions(
    pack: Pack, config: Config, live: PrometheusQueries, instances: Sequence[AlertInstance]
) -> Iterator[Condition]:
    queries = inlined(live)
    dialect, in_queries, owners = queries.dialect, [], {}
    for number, instance in enumerate(instances):
        owner, selection = pack.looked_up(instance.alert), instance.selection
        if _only_picks_series(instance, dialect, owner):
            if owner and any(match.dim == owner.name for match in selection.matches):
                owners[instance.alert] = owner
            selection = _EVERY_SERIES
        in_queries.append(replace(instance, selection=selection, labels={**instance.labels, _INSTANCE: str(number)}))
    for labels, figure, op, threshold in _alerting_rules(pack, config, queries, in_queries):
        number = int(labels.pop(_INSTANCE))
        instance, in_query = instances[number], in_queries[number]
        is_shared = in_query.selection is _EVERY_SERIES
        picked, owner = (instance.selection, owners.get(instance.alert)) if is_shared else (_EVERY_SERIES, None)
        query = with_owner_labels(figure, dialect, pack, owner, instance.alert)
        labels |= instance.labels  # in the rule, these are escaped for Go's templates
        yield Condition(
            pack, config, live, dialect, in_query, query, op, threshold, labels, picked.where, picked.without, owner
        )


def _alerting_rules(
    pack: Pack, config: Config, queries: PrometheusQueries, instances: Sequence[AlertInstance]
) -> Iterator[tuple[dict[str, str], str, str, float]]:
    """Each rule's labels, a query for its figure that reads no record, its comparison and its threshold."""
    bodies: list[Json] = [document.body for document in alerting_rules(pack, config, queries, instances)]
    records: dict[str, str] = {}
    for rule in (rule for body in bodies for group in body["groups"] for rule in group["rules"]):
        if "record" in rule:
            records[rule["record"]] = with_records_in_place(rule["expr"], records, queries.dialect)
        else:
            figure, op, threshold = _split_at_threshold(rule["expr"])
            yield dict(rule["labels"]), with_records_in_place(figure, records, queries.dialect), op, threshold


def _only_picks_series(instance: AlertInstance, dialect: PromQL, owner: Dimension | None) -> bool:
    """Whether the labels and owners of the alert's series settle the selection. Other filters change what is summed."""
    alert, matches = instance.alert, instance.selection.matches
    known = {
        *dialect.labels(dim for dim in ("cluster", *alert.by) if dim in alert.signal.formula.dims),
        owner and owner.name,
    }
    return all(match.dim in known for match in matches) and not dialect.names_a_child(matches)


def _split_at_threshold(expr: str) -> tuple[str, str, float]:
    """The figure, the comparison and the threshold, if the last thing that the query does is to compare."""
    if found := _THRESHOLD.search(expr):
        # The parser refuses some of Go's regular expressions, so it is given none.
        parsed = promql_parser.parse(re.sub(f"~{STRING}", '~"."', expr))
        if isinstance(parsed, promql_parser.BinaryExpr) and isinstance(parsed.rhs, promql_parser.NumberLiteral):
            return expr[: found.start()], found[1], parsed.rhs.val
    return expr, "", 0
