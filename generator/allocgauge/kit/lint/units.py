"""Works out the unit of a query's result, and compares it with the unit that its panel shows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from allocgauge.kit.lint.checks import Gauges, Query
from allocgauge.kit.lint.patterns import Product
from allocgauge.kit.lint.shape import (
    COMPARISONS,
    Aggregation,
    Binary,
    FunctionCall,
    MetricSelector,
    Node,
    NumberLiteral,
    operands,
)


class Measure(NamedTuple):
    kind: str
    size: float  # of one unit, in the smallest of its kind

    def fits(self, other: "Measure") -> bool:
        """Whether the sizes are close enough. A small factor may be a margin, or MB for MiB; 8 is bits for bytes."""
        return self.kind == other.kind and max(self.size / other.size, other.size / self.size) < 7


def _sized(kind: str, sizes: dict[str, float]) -> dict[str, Measure]:
    return {name: Measure(kind, size) for names, size in sizes.items() for name in names.split(", ")}


# Each unit as the packs' gauges, Grafana and Datadog name it, with Grafana's usual name first. MB and GB are binary.
UNITS = {
    **_sized("data", {
        "bits, decbits, bit": 1 / 8,
        "bytes, decbytes, byte": 1,
        "kbytes, deckbytes, kibibyte, kilobyte": 2**10,
        "mbytes, decmbytes, mebibyte, megabyte, MiB, MB": 2**20,
        "gbytes, decgbytes, gibibyte, gigabyte, GB": 2**30,
        "tbytes, dectbytes, tebibyte, terabyte": 2**40,
    }),
    **_sized("frequency", {
        "hertz, rothz": 1, "rotkhz, kilohertz": 1e3, "rotmhz, megahertz, MHz": 1e6, "rotghz, gigahertz": 1e9,
    }),
    **_sized("time", {
        "ns, nanosecond": 1, "µs, microsecond": 1e3, "ms, millisecond, dtdurationms": 1e6, "timeticks": 1e7,
        "s, second, dtdurations": 1e9, "m, minute": 6e10, "h, hour": 3.6e12,
    }),
    **_sized("share", {"percentunit, fraction": 1, "percent, percent of a core": 0.01}),
    **_sized("vcores", {"vcores": 1, "millivcores": 0.001}),
    **_sized("count", {"containers, apps, periods": 1}),
}  # fmt: skip
_KEEPS_THE_UNIT = frozenset({
    "", "sum", "avg", "min", "max", "quantile", "topk", "bottomk", "top", "sort", "sort_desc", "round", "ceil", "floor",
    "abs", "clamp", "clamp_min", "clamp_max", "default_zero", "label_replace", "label_join", "increase", "delta",
    *(f"{reducer}_over_time" for reducer in ("avg", "min", "max", "last", "quantile")),
})  # fmt: skip


def measure(gauges: Gauges, node: Node) -> tuple[MetricSelector, Measure] | None:
    """The unit of a node's value and the series that it comes from, where that is certain."""
    match node:
        case MetricSelector():
            gauge = gauges.of(node)
            return (node, UNITS[gauge.unit]) if gauge and gauge.unit in UNITS else None
        case Binary("*" | "/"):
            return _of_product(gauges, Product().take(node))
        case Binary("+" | "-" | "or", left, right):
            sides = [measure(gauges, side) for side in (left, right) if not isinstance(side, NumberLiteral)]
            return sides[0] if len({side and side[1] for side in sides}) == 1 else None
        case Binary(op, modifiers=modifiers) if op in (*COMPARISONS, "and", "unless") and "bool" not in modifiers:
            return measure(gauges, operands(node)[0])
        case Aggregation(name) | FunctionCall(name) if name in _KEEPS_THE_UNIT:
            return next(filter(None, (measure(gauges, operand) for operand in operands(node))), None)
    return None


def _of_product(gauges: Gauges, product: Product) -> tuple[MetricSelector, Measure] | None:
    if len(product.above) != 1 or len(product.below) > 1 or not 1e-30 < product.constant < 1e30:
        return None
    match [measure(gauges, factor) for factor in (*product.above, *product.below)]:
        case [(MetricSelector() as series, Measure(kind, size))]:
            return series, Measure(kind, size / product.constant)
        case [(MetricSelector() as series, Measure() as above), (_, Measure() as below)] if above.kind == below.kind:
            share = Measure("share", above.size / below.size / product.constant)
            return (series, share) if name_of(share) else None
    return None


def name_of(wanted: Measure) -> str | None:
    alike = (name for name, unit in UNITS.items() if unit.kind == wanted.kind)
    return next((name for name in alike if math.isclose(UNITS[name].size, wanted.size, rel_tol=0.1)), None)


def wrong_unit(gauges: Gauges, query: Query) -> Iterator[MetricSelector]:
    shown, measured = UNITS.get(query.unit), measure(gauges, query.tree)
    if query.unit_is_certain and shown and measured and not measured[1].fits(shown):
        series, actual = measured
        # A constant may be the size of a node or the speed of a core, and so change what kind of figure it is.
        if actual.kind == shown.kind or (series, actual) == measure(gauges, series) or _is_ratio(gauges, measured):
            yield series


def _is_ratio(gauges: Gauges, measured: tuple[MetricSelector, Measure]) -> bool:
    of_series = measure(gauges, measured[0])
    return of_series is not None and of_series[1].kind != measured[1].kind


def unit_to_set(gauges: Gauges, query: Query, series: MetricSelector) -> str:
    measured = measure(gauges, query.tree)
    name = measured and measured[1].kind not in ("vcores", "count") and name_of(measured[1])
    fitting = f", and the query's is `{name}`" if name and query.language == "prometheus" else ""
    return f"the panel's unit is `{query.unit}`{fitting}"
