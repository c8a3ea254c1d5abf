"""A chart's query, cut down to the lines that come top over its whole range.

topk alone picks anew at each step, and so bounds nothing. These pick once, by the range's peaks.
"""

from dataclasses import dataclass, fields, replace

from allocgauge.dialects.promql import PromQL
from allocgauge.dialects.promql_selectors import Filters
from allocgauge.dialects.promql_text import Text, binary
from allocgauge.dialects.promql_vectors import Vector, join
from allocgauge.expr import (
    Aggregate,
    Chosen,
    Dims,
    Expr,
    Fact,
    Fallback,
    Keep,
    Named,
    Picked,
    Restrict,
    Switch,
    Top,
    Where,
)
from allocgauge.model.prometheus import Label

_LONGEST_QUERY = 16 * 1024  # VictoriaMetrics' default limit


def by_own_peaks(dialect: PromQL, figure: Expr, top: int) -> str:
    query = dialect.compile(figure)
    return f"({query}) and topk({top}, max_over_time(({query})[$__range:$__interval] @ end()))"


def by_estimate(dialect: PromQL, figure: Expr, estimate: Expr, top: int) -> str:
    """The ranking reads each series of the estimate once, at its peak, and the figure is worked out only once."""
    ranking = replace(dialect, peaks_over="$__range").compile(Top(top, estimate))
    own = {one.name: getattr(dialect, one.name) for one in fields(dialect)}
    narrowing = _Narrowing(**own, plain=dialect, ranking=Text(ranking), ranked=estimate.dims)
    early = narrowing.compile(figure)
    # That is cheaper, but repeats the ranking in each sum.
    return early if len(early) <= _LONGEST_QUERY else narrowing.among_top(Text(f"({dialect.compile(figure)})")).text


@dataclass(frozen=True, kw_only=True)
class _Narrowing(PromQL):
    """It drops the other lines from each roll-up as early as it can, which spares the checks on them."""

    plain: PromQL  # for all that is off the path, which it may have translated already
    ranking: Text
    ranked: Dims

    def among_top(self, text: Text) -> Text:
        return binary(text, "and", self.ranking, f"on ({', '.join(self.labels(sorted(self.ranked)).values())})")

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        # This filter marks the path down which the ranking has still to be applied.
        mark = Chosen(max(self.ranked), "(top)")
        rest = tuple(one for one in filters if one != mark)
        if isinstance(node, Aggregate) and node.final:
            if all(isinstance(self.spelling(dim), Label | None) for dim in self.ranked):
                return super()._translate(node, (*filters, mark), summed_by)
        elif mark not in filters or isinstance(node, Fact | Switch | Where | Picked):
            return super()._translate(node, filters, summed_by)
        elif isinstance(node, Named) and not self.recorded:
            return self._lower(node.of, filters)
        elif isinstance(node, Keep) or (isinstance(node, Restrict) and not node.across):
            return join(node, self._lower(node.left, filters), self.plain._lower(node.right, rest))
        elif (
            isinstance(node, Fallback)
            and len(sides := [one for one in (node.left, node.right) if self.plain._lower(one, rest)]) == 1
        ):
            return self._lower(sides[0], filters)
        whole = self.plain._lower(node, rest, summed_by)
        return whole and whole.saying(self.among_top(whole.text))
