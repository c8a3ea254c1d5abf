"""An alert's annotations: the Go templates from which Prometheus writes what a person reads when paged."""

import re
from collections.abc import Iterable, Mapping

from allocgauge.backends.links import board_url, runbook_url, time_range
from allocgauge.backends.prometheus.promql.dialect import NOTHING
from allocgauge.backends.prometheus.promql.text import quote
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.backends.prose import numbered, suffix
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Given, Scope, Tagged, Top, Unit, Where, equal
from allocgauge.model.alerts import PROMETHEUS, Alert, Detail
from allocgauge.model.prometheus import Dotted, Extracted
from allocgauge.pack import Pack

OWN_URL = "{{ externalURL }}"
_LOOK_UP = "range printf `"  # how each of a page's details starts
_MEMBERS_NAMED = 3
_BLANK = re.compile(r"(')?\{(\w+)\}(?(1)')")


class Annotations:
    def __init__(self, pack: Pack, config: Config, queries: PrometheusQueries, alert: Alert) -> None:
        self._dialect, self._alert = queries.dialect, alert
        self.records_read: set[str] = set()  # by the queries that look the details up
        self._labels = self._dialect.labels(dim for dim in ("cluster", *alert.by) if dim in alert.signal.formula.dims)
        self._names = {dim: f"$labels.{label}" for dim, label in self._labels.items()}
        # The default of a dimension that has one, such as a partition, is the empty label.
        shown = {
            dim: f'or {name} "(default)"' if alert.signal.defaults.get(dim) == "" else name
            for dim, name in self._names.items()
        }
        place = ", ".join(f"{dim} {{{{ {name} }}}}" for dim, name in shown.items())
        for_place = f" for {place}" if place else ""
        for_place += "".join(
            f"{{{{ with $labels.{label} }}}} in {label} {{{{ . }}}}{{{{ end }}}}"
            for label in self._dialect.grouped.clusters
        )
        details = "".join(map(self._detail, alert.details))
        self._after_finding = f"{for_place}. {alert.impact}{details}"
        sources = [PROMETHEUS, *queries.source_ids]
        steps = numbered(step.text for step in alert.steps_for(config) if step.suits(sources))
        variables = ("cluster", *pack.board(alert.board).variables)
        chosen = [
            f"var-{dim}={{{{ {_or_empty(name)} | urlquery }}}}" for dim, name in self._names.items() if dim in variables
        ]
        selection = "&".join([*chosen, *time_range(alert)])
        self._rest = {
            "steps": _filled(steps, self._names, prometheus_url=OWN_URL),
            "runbook_url": runbook_url(config, alert),
            "dashboard_url": board_url(pack, config, alert.board) + (f"?{selection}" if selection else ""),
        }

    def for_finding(self, finding: str) -> dict[str, str]:
        description = f"{self._alert.signal.title}: {finding}{self._after_finding}"
        return {"summary": self._alert.summary, "description": description, **self._rest}

    def _detail(self, detail: Detail) -> str:
        """The alert's labels narrow the query where they can. For the rest, the template picks from its result."""
        about = [dim for dim in self._labels if dim == "cluster" or dim in (detail.about or self._labels)]
        fixed = _named_in(self._dialect.nodes([detail.formula.build(Scope())], into_records=False))
        narrowing = [
            dim for dim in about if dim not in fixed and not isinstance(self._dialect.spelling(dim), Dotted | Extracted)
        ]
        picking = [dim for dim in about if dim not in narrowing]
        blanks = {dim: f"allocgauge_{dim}_of_the_alert" for dim in narrowing}
        guessed = self._dialect.grouped.clusters
        apart = frozenset([*picking, "cluster"] if guessed else picking)
        tree = detail.formula.build(Scope(apart.union(detail.each), equal(**blanks)))
        if detail.each:
            tree = Top(_MEMBERS_NAMED, tree if detail.with_zeros else tree > 0, per=apart)
        if (query := self._dialect.compile(tree)) == NOTHING:
            return ""
        self.records_read |= self._dialect.records_read_by(tree)
        # A backquote can be only inside one of the query's strings, where it may be written as an escape.
        query = query.replace("`", r"\x60").replace("%", "%%")
        for number, blank in enumerate(blanks.values(), start=1):
            query = query.replace(quote(blank), f"%[{number}]q")
        own = {dim: f".Labels.{label}" for dim, label in self._dialect.labels(detail.each).items()}
        text = _filled(detail.text, self._names | own, value=_amount(tree.unit))
        arguments = "".join(f" ({_or_empty(self._names[dim])})" for dim in narrowing)
        blocks = [f"{_LOOK_UP}{query}`{arguments} | query"]
        if labels := [*map(self._labels.__getitem__, picking), *guessed]:
            blocks.append(f"if and {' '.join(f'(eq .Labels.{label} $labels.{label})' for label in labels)}")
        return "".join(f"\n{{{{- {block} }}}}" for block in blocks) + f"\n{text}" + "\n{{- end }}" * len(blocks)


def without_details(description: str) -> str:
    """The description up to its first detail, for a ruler whose templates have no `query` function."""
    return description.partition(f"\n{{{{- {_LOOK_UP}")[0]


def _named_in(nodes: Iterable[Expr]) -> set[str]:
    """The dimensions on whose values the formula branches. A placeholder for one would pick the wrong branch."""
    dims: set[str] = set()
    for node in nodes:
        match node:
            case Where(_, filters):
                dims.update(condition.dim for condition in filters)
            case Tagged(_, dim):
                dims.add(dim)
            case Given():
                dims |= node.dims
    return dims


def _or_empty(label: str) -> str:
    """For a label that a series lacks, Prometheus gives a function "", but vmalert gives nil, which fails the rule."""
    return f'or {label} ""'


def _amount(unit: Unit) -> str:
    if unit == Unit.BYTES:
        return "{{ .Value | humanize1024 }}B"
    return f'{{{{ .Value | printf "{"%.6g" if unit == Unit.VCORES else "%.0f"}" }}}}{suffix(unit)}'


def _filled(text: str, names: Mapping[str, str], **templates: str) -> str:
    def fill(blank: re.Match[str]) -> str:
        quoted, name = blank.groups()
        if quoted:  # a shell reads '\'' as a quote within quotes
            return f"'{{{{ {_or_empty(names[name])} | reReplaceAll `'` `'\\''` }}}}'"
        return templates.get(name) or f"{{{{ {names[name]} }}}}"

    return _BLANK.sub(fill, text)
