"""One pack's telemetry on a Datadog account."""

import re
from collections.abc import Iterable

from allocgauge.backends.base import Unsupported
from allocgauge.backends.datadog.api import DatadogApi
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.prose import suffix
from allocgauge.backends.telemetry import Subject, Telemetry, metrics_in
from allocgauge.config.model import Config
from allocgauge.expr import Expr, Metric
from allocgauge.model.diagnosis import Cause, State
from allocgauge.model.signals import Approximate, Signal, Unavailable
from allocgauge.pack import Pack
from allocgauge.tables.text import rounded

GUARDED = "Its metrics arrive, but none passes the formula's guards, as when there is nothing to divide by."


class DatadogTelemetry(Telemetry):
    def __init__(self, pack: Pack, config: Config, api: DatadogApi) -> None:
        super().__init__(pack, config)
        self.api = api
        self.queries = DatadogQueries(pack, config)

    @property
    def metrics(self) -> list[Metric]:
        return [metric for metric, name in self.queries.source.names.items() if name]

    def label_of(self, dim: str) -> str:
        return f"the tag {self.queries.dialect.keys([dim])[-1]}"

    def tree(self, signal: Signal, by: Iterable[str]) -> Expr | None:
        variant = self.queries.variant(signal)
        if isinstance(variant, Unavailable):
            return None
        try:
            tree = self.queries.tree(signal, [dim for dim in (*by, *variant.needs) if dim in variant.formula.dims])
            self.queries.dialect.compile(tree)
        except Unsupported:
            return None
        return tree

    def read(self, tree: Expr) -> dict[Subject, float]:
        return self.run(self.queries.dialect.compile(tree).inline, tree.dims)

    def run(self, query: str, dims: Iterable[str]) -> dict[Subject, float]:
        dims = list(dims)
        return {frozenset(self.queries.subject(tags, dims).items()): value for tags, value in self.api.query(query)}

    def why_absent(self, signal: Signal, subject: Subject, dims: Iterable[str]) -> str:
        known = [
            f"{amount.title}: {rounded(value)}{suffix(amount.unit)}."
            for amount in self.queries.source.amounts.get(signal.id, ())
            if (tree := self.tree(amount, dims)) and (value := self.read(tree).get(subject)) is not None
        ]
        variant = self.queries.variant(signal)
        if known and isinstance(variant, Approximate):
            return " ".join([*known, variant.bound])
        return f"{GUARDED} {self.caveat(signal)}".strip()

    def caveat(self, signal: Signal) -> str:
        variant = self.queries.variant(signal)
        return f"Approximate: {variant.bound}" if isinstance(variant, Approximate) else ""

    def cause_of_absence(self, signal: Signal, tree: Expr) -> Cause | None:
        """Why the signal has no data: a metric of its tree that does not arrive, or else that all is well."""
        names = self.queries.source.names
        silent = [name for metric in metrics_in(tree) if (name := names.get(metric)) and not self.arrives(metric)]
        feeds = (feed for feed in self.diagnosis.feeds if any(re.match(feed.pattern, name) for name in silent))
        if feed := next(feeds, None):
            return feed.cause
        quiet = (cause for cause in self.diagnosis.causes if cause.state == State.QUIET)
        return next((cause for cause in quiet if not cause.seen + cause.unseen and self.affects(cause, signal)), None)

    def arrives(self, metric: Metric) -> bool:
        return bool(self.queries.source.names[metric] and self.read(metric.reduce("sum", ())))
