"""Finds who owns the subject of an alert whose own metrics do not say, such as the team of a job that has no task."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.prometheus.promql.text import ATOM, Text, aggregate, binary, on
from allocgauge.expr import Call, Expr, Match, OverTime, Scope, either
from allocgauge.model.alerts import Alert
from allocgauge.model.dimensions import Dimension

_STEP = timedelta(minutes=5)  # two owners that were last seen within one step count as seen together


class OwnerLookUp:
    """Each subject has one owner at most: the one that was seen last, unless another was seen as late.

    A day of every task's samples is costly to read, so the alerts file records who is seen, and reads a day of that.
    """

    def __init__(self, dialect: PromQL, pack_name: str, dimension: Dimension, alert: Alert) -> None:
        assert dimension.look_up
        self.dim, self._look_up, self._dialect = dimension.name, dimension.look_up, dialect
        self._subject = [dim for dim in self._look_up.by if dim in alert.by]
        self._of_whom = f"{self.dim} of each {dimension.follows}"
        self._record = f"alert:{pack_name}_{'_'.join(self._subject)}:{self.dim}"
        # The metrics of one cluster may differ in the labels that are only guessed to name it, so those are left out.
        self._labels = list(dialect.labels(("cluster", *self._subject)).values())

    def records(self) -> Iterator[tuple[str, str, str]]:
        """The name, the comment and the query of each recording rule."""
        of_now, of_a_day, dialect = f"{self._record}_seen", f"{self._record}_last_seen", self._dialect
        yield of_now, f"The time, for each {self._of_whom} that is seen now", dialect.compile(self._seen_now())

        now, window = dialect.recorded_now(of_now, ()), ":".join(map(dialect.window, (self._look_up.within, _STEP)))
        last_seen = binary(now, "or", Text(f"last_over_time({now.within(ATOM)}[{window}])"))
        yield of_a_day, f"When each {self._of_whom} was last seen", last_seen.text

        seen, in_cluster = dialect.recorded_now(of_a_day, ()), [*self._labels, *dialect.grouped.clusters]
        newest = Text(aggregate("max", in_cluster, seen.text))
        latest = binary(seen, "==", newest, f"{on(in_cluster)} group_left ()")
        owners = aggregate("group", [*self._labels, *dialect.labels([self.dim]).values()], latest.text)
        just_one = binary(Text(aggregate("count", self._labels, owners)), "==", Text("1"))
        sole = binary(Text(owners), "and", just_one, on(self._labels))
        yield self._record, f"The {self._of_whom}: the one seen last, unless several were", sole.text

    def narrowed(self, series: Text, matches: Iterable[Match]) -> Text:
        """The series whose owner meets all the matches. A series with no owner meets only the negated ones."""
        for match in matches:
            owned = self._dialect.recorded_now(self._record, (replace(match, negate=False),))
            series = binary(series, "unless" if match.negate else "and", owned, on(self._labels))
        return series

    def _seen_now(self) -> Expr:
        dims = frozenset(("cluster", *self._subject, self.dim))
        # A range at each step also sees what lived only between two steps.
        lately = (OverTime("last", metric.where_not(**{self.dim: ""}), _STEP) for metric in self._look_up.metrics)
        now = Call("timestamp", either(*(series.reduce("count", dims) for series in lately)))
        return Scope(dims).roll_up(now, "max")
