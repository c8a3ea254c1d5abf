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
    Arithmetic,
    Call,
    Chosen,
    Dims,
    Expr,
    Fact,
    Fallback,
    Keep,
    Named,
    Picked,
    Restrict,
    Stacked,
    Switch,
    Tagged,
    Top,
    Where,
)
from allocgauge.model.prometheus import Label

_LONGEST_QUERY = 16 * 1024  # VictoriaMetrics' default limit


def by_own_peaks(dialect: PromQL, figure: Expr, top: int) -> str:
    query = dialect.compile(figure)
    return f"({query}) and topk({top}, max_over_time(({query})[$__range:$__interval] @ end()))"


def by_estimate(dialect: PromQL, figure: Expr, top: int) -> str:
    """The ranking reads each series of the estimates once, at its peak, and the figure is worked out only once."""
    ranking = replace(dialect, peaks_over="$__range").compile(Top(top, figure))
    own = {one.name: getattr(dialect, one.name) for one in fields(PromQL)}
    narrowing = _Narrowing(**own, plain=dialect, ranking=Text(ranking), ranked=figure.dims)
    # Narrowing each sum is cheaper to run, but repeats the ranking in each, which can make the query too long.
    if len(dialect.members) == 1 and len(early := narrowing.compile(figure)) <= _LONGEST_QUERY:
        return early
    return narrowing.among_top(Text(f"({dialect.compile(figure)})")).text


@dataclass(frozen=True, kw_only=True)
class _Narrowing(PromQL):
    """It drops the other lines from each roll-up as early as it can, which spares the checks on them."""

    plain: PromQL  # for all that is off the path, which it may have translated already
    ranking: Text
    ranked: Dims

    def among_top(self, text: Text) -> Text:
        return binary(text, "and", self.ranking, f"on ({', '.join(self.labels(sorted(self.ranked)).values())})")

    def _translate(self, node: Expr, filters: Filters, summed_by: Dims | None) -> Vector | None:
        """A filter of its own marks the one path down which the ranking has still to be applied."""
        mark = Chosen(max(self.ranked), "(top)")
        rest = tuple(one for one in filters if one != mark)
        match node:
            case Aggregate(final=True):
                if all(isinstance(self.spelling(dim), Label | None) for dim in self.ranked):
                    return super()._translate(node, (*filters, mark), summed_by)
            case _ if mark not in filters:
                return super()._translate(node, filters, summed_by)
            case Fact() | Switch() | Where() | Picked() | Call() | Stacked():
                return super()._translate(node, filters, summed_by)
            case Tagged(value="") if node.dim != mark.dim:
                return super()._translate(node, filters, summed_by)
            case Named() if not self.recorded:
                return self._lower(node.of, filters)
            case Arithmetic() | Keep() | Restrict(across=None) if node.left.dims == node.dims:
                return join(node, self._lower(node.left, filters), self.plain._lower(node.right, rest))
            case Fallback(left, right) if not (self.plain._lower(left, rest) and self.plain._lower(right, rest)):
                return self._lower(left, filters) or self._lower(right, filters)
        whole = self.plain._lower(node, rest, summed_by)
        return whole and whole.saying(self.among_top(whole.text))
