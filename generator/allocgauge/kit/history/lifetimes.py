"""For how long things such as tasks and nodes lived. A thing counts once, however many series show it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from allocgauge.expr import Metric
from allocgauge.kit.history.grid import Grid, Subject, Truths, Values
from allocgauge.kit.history.stretches import Stretch
from allocgauge.model.dimensions import TEAM


@dataclass(frozen=True)
class Things:
    """One kind of thing that has series of its own."""

    dims: tuple[str, ...]  # all that a series says of its thing; they include "cluster" and `target`
    id: str  # the dimension that holds a unique ID
    parts: tuple[str, ...] = ()  # the dimensions that tell apart things which share an ID
    target: str = "node"  # things that agree in this dimension are scraped together
    dead_while: tuple[Metric, ...] = ()  # counters that exist only while a thing is dead
    steady: tuple[Metric, ...] = ()  # gauges that are taken not to have changed if they end an hour as they began it

    def key(self, names: Mapping[str, str]) -> Subject:
        """What is the same in every series of one thing. It has a place for each dimension, of which most are empty."""
        kept = ("cluster", self.id, *self.parts) if names.get(self.id) else self.dims
        return tuple(names.get(dim, "") if dim in kept and dim != TEAM else "" for dim in self.dims)


@dataclass(frozen=True)
class Lifetimes:
    """The things that report one metric in a slice. Arrays have a row for each thing, and a column for each bucket."""

    keys: Sequence[Subject]
    seconds: Values  # alive, with short gaps bridged
    has_reading: Truths  # a sample was taken while it lived, or just after it died
    died: Truths  # one value for each thing
    reported: Sequence[Sequence[Stretch]]  # when each thing had data, dead or alive
    # The number of samples in each hour, by all dimensions. A thing has several rows if its series differ in one.
    named: Grid
    # A gauge's mean over the time alive, in each hour. If only some things are needed, the rest may be NaN.
    mean: Callable[[Metric, Sequence[Subject] | None], Values]
