"""The leaves of a PromQL query: metrics, records and constants, each narrowed by the filters that reach it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple

from allocgauge.backends.prometheus.promql import labels
from allocgauge.backends.prometheus.promql.text import ATOM, Text, binary, matcher, selector, union, with_label
from allocgauge.backends.prometheus.promql.vectors import Selector, Vector
from allocgauge.expr import Dims, Exclusion, Filter, Given, Match, Metric, Span
from allocgauge.expr.numbers import duration, number
from allocgauge.model.prometheus import Dotted, Host, Label, Matcher, PrometheusSource, Series, Spelling, carriers

Filters = tuple[Filter, ...]
_MILLISECOND = timedelta(milliseconds=1)
RECORD_LABEL = "allocgauge"  # keeps apart the records of two installations, or of two sources


class Guesses(NamedTuple):
    """The labels that may tell clusters apart, or replicas, where the config does not say which does."""

    clusters: tuple[str, ...] = ()
    replicas: tuple[str, ...] = ()


@dataclass(frozen=True)
class Selectors:
    source: PrometheusSource
    scrape_seconds: int
    matchers: tuple[Matcher, ...] = ()
    cluster_label: str | None = None
    replica_label: str | None = None
    owner: str = ""  # the value of RECORD_LABEL; empty for the only source of the default installation
    replicas_apart: bool = field(default=False, kw_only=True)  # each replica counts as a cluster of its own
    lookback: timedelta | None = field(default=None, kw_only=True)  # for how long a sample counts, if not 5 minutes
    guesses: Guesses = field(default=Guesses(), kw_only=True)

    @property
    def grouped(self) -> Guesses:
        """The guessed labels that every grouping keeps."""
        return self.guesses

    def spelling(self, dim: str) -> Spelling | None:
        if dim == "cluster":
            return Label(self.cluster_label) if self.cluster_label else None
        return self.source.labels.get(dim) or Label(dim)

    def labels(self, dims: Iterable[str]) -> dict[str, str]:
        """The label that each dimension has in a result."""
        return {dim: spelling.name for dim in dims if (spelling := self.spelling(dim))}

    def subject(self, labels: Mapping[str, str], dims: Iterable[str]) -> dict[str, str]:
        """What a series in a result is about: its value for each dimension that has one.

        A cluster that the config does not name is called by the values of the guessed labels, such as `prod/eu`.
        """
        values = {"cluster": "/".join(filter(None, map(labels.get, self.grouped.clusters)))}
        for dim in dims:
            if spelling := self.spelling(dim):
                value = labels.get(spelling.name, "")
                values[dim] = "" if isinstance(spelling, Label) and value == spelling.for_empty else value
        return {dim: value for dim, value in values.items() if value}

    def window(self, length: Span) -> str:
        if isinstance(length, str):
            return length
        if isinstance(length, int):
            return duration(length * self.scrape_seconds)
        return f"{length // _MILLISECOND}ms" if length.microseconds else duration(int(length.total_seconds()))

    @property
    def record_labels(self) -> dict[str, str]:
        fixed = {setting.label: setting.value for setting in self.matchers if setting.op == "="}
        fixed[RECORD_LABEL] = self.owner
        return {label: value for label, value in fixed.items() if value}

    def names_a_child(self, filters: Iterable[Filter]) -> bool:
        """Whether a filter picks a child of a `Folded` label, which has only its parent's name after a roll-up."""
        return any(labels.names_a_child(self.spelling(condition.dim), condition) for condition in filters)

    def latest_recorded(self, name: str, filters: Filters, without: Iterable[Exclusion], scrapes: int) -> str:
        """The last value of a record of a whole query, which has only the labels that people read."""

        def latest(matches: Filters) -> Text:
            found = self._read_rolled_up(name, frozenset(match.dim for match in matches), matches)
            return self._union(
                selector.read("last_over_time(", f"[{self.window(scrapes)}])") for selector in found.selectors
            )

        kept = latest(filters)
        for exclusion in without:
            kept = binary(kept, "unless", latest(exclusion))
        return self.across_guessed_replicas(kept.text) if self.grouped.replicas else kept.within(ATOM)

    def recorded_now(self, name: str, filters: Filters) -> Text:
        """Like `latest_recorded`, but a series ends with the first evaluation that lacks it."""
        return self._read_rolled_up(name, frozenset(match.dim for match in filters), filters).text

    def across_guessed_replicas(self, query: str) -> str:
        """Each series once, from the replica in which it is the largest."""
        return f"max without ({', '.join(self.grouped.replicas)}) ({query})"

    def sole_selector(self, metric: Metric, filters: Filters) -> str | None:
        """The metric as one bare selector, if it can be had as that."""
        found = self._read_metric(metric, filters)
        return found.selectors[0].text if found and len(found.selectors) == 1 else None

    def _read_metric(self, metric: Metric, filters: Filters) -> Vector | None:
        series = self.source.names.get(metric)
        return self._select(series, metric.dims, metric.family, self.matchers, filters, {}) if series else None

    def _read_rolled_up(self, name: str, dims: Dims, filters: Filters) -> Vector:
        names = self.labels(dims)
        own_spellings = {dim: Label(label) for dim, label in names.items() if not isinstance(self.spelling(dim), Label)}
        found = self._read(name, dims, filters, own_spellings)
        return replace(found, labels={**found.labels, **{dim: (names[dim],) for dim in own_spellings}})

    def _read_record(self, name: str, dims: Dims, filters: Filters) -> Vector:
        own_spellings = {dim: Label(spelling.name) for dim, spelling in self._derived_in_records(dims).items()}
        return self._read(name, dims, filters, own_spellings)

    def _read(self, name: str, dims: Dims, filters: Filters, own_spellings: Mapping[str, Spelling]) -> Vector:
        fixed = [Matcher(label, "=", value) for label, value in ({RECORD_LABEL: ""} | self.record_labels).items()]
        record = self._select(Series(name), dims, f"record of {sorted(dims)}", fixed, filters, own_spellings)
        return replace(record, records=frozenset({name}))

    def _select(
        self,
        series: Series,
        dims: Dims,
        family: str,
        fixed: Sequence[Matcher],
        filters: Filters,
        own_spellings: Mapping[str, Spelling],
    ) -> Vector:
        selectors = tuple(
            selector for form in series.forms for selector in self._selectors(form, fixed, filters, own_spellings)
        )
        latest = ("last_over_time(", f"[{self.window(self.lookback)}])") if self.lookback else ()
        text = self._union(selector.read(*latest) for selector in selectors)
        return Vector(text, self._carriers(dims), family, selectors)

    def _selectors(
        self, series: Series, fixed: Sequence[Matcher], filters: Filters, own_spellings: Mapping[str, Spelling]
    ) -> list[Selector]:
        copies: tuple[tuple[str, str], ...] = ()
        if series.steps:
            [(dim, path)] = (
                (dim, spelling) for dim, spelling in self.source.labels.items() if isinstance(spelling, Dotted)
            )
            own_spellings = {dim: replace(path, parts=series.steps)}
            copies = tuple(zip(path.parts, series.steps, strict=False))
        ways = [[matcher(*condition) for condition in fixed]]
        for condition in filters:
            if spelling := own_spellings.get(condition.dim) or self.spelling(condition.dim):
                ways = [way + more for way in ways for more in labels.alternatives(spelling, condition) or [[]]]
        return [Selector(selector(series, way), copies) for way in ways]

    def _derived_in_records(self, dims: Dims) -> dict[str, Spelling]:
        """Records also carry the labels that people read, so that any filter on them is a matcher."""
        spellings = ((dim, self.spelling(dim)) for dim in sorted(dims))
        return {
            dim: spelling
            for dim, spelling in spellings
            if spelling and spelling.name not in carriers(spelling) and not isinstance(spelling, Host)
        }

    def _carriers(self, dims: Dims) -> dict[str, tuple[str, ...]]:
        found = {dim: carriers(spelling) for dim in dims if (spelling := self.spelling(dim))}
        more = [*self.grouped.clusters, *self.grouped.replicas] if "cluster" in dims else []
        more += [self.replica_label] if self.replicas_apart and self.replica_label else []
        if more:
            found["cluster"] = (*found.get("cluster", ()), *more)
        return found

    def _union(self, readings: Iterable[str]) -> Text:
        """The union, with each series from only one replica, and without the labels that only name its metric."""
        text = union(readings)
        dropped = [*filter(None, [None if self.replicas_apart else self.replica_label, *self.source.naming_labels])]
        return Text(f"max without ({', '.join(dropped)}) ({text.text})") if dropped else text

    def _given(self, node: Given, filters: Filters) -> Vector | None:
        constants = []
        matches = [condition for condition in filters if isinstance(condition, Match)]
        for values, amount in self.source.given.get(node, ()):
            if all(match.accepts(values.get(match.dim, "")) for match in matches):
                text = f"vector({number(amount)})"
                for dim, value in values.items():
                    spelling = self.spelling(dim)
                    for label, part in (labels.carrier_values(spelling, value) if spelling else {}).items():
                        text = with_label(text, label, part) if part else text
                constants.append(text)
        return Vector(union(constants), self._carriers(node.dims)) if constants else None
