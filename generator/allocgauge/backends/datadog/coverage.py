"""How well one way into Datadog gives each signal and alert, as Markdown."""

from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.model.signals import Approximate, Exact, Unavailable, Variant
from allocgauge.pack import Pack


def coverage(pack: Pack, queries: DatadogQueries) -> str:
    """Markdown whose first line is a heading without its `#` marks, so that the caller can choose the level."""
    lines = [
        f"{pack.title} through {queries.source.title}",
        "",
        queries.source.scope,
        "",
        "| signal | state | bound, or what brings it |",
        "|---|---|---|",
        *(f"| `{signal.id}` | {_cells(queries.variant(signal))} |" for signal in pack.signals),
        "",
        "| alert | monitor | signal |",
        "|---|---|---|",
        *(f"| {alert.name} | {_state(queries.variant(alert.signal))} | `{alert.signal.id}` |" for alert in pack.alerts),
    ]
    return "\n".join(lines) + "\n"


def _state(variant: Variant) -> str:
    return type(variant).__name__.lower()


def _cells(variant: Variant) -> str:
    if isinstance(variant, Unavailable):
        return f"{_state(variant)} | {variant.text}"
    notes = [variant.bound] if isinstance(variant, Approximate) else []
    notes += [variant.gaps] if isinstance(variant, Exact) else []
    notes += [f"Only by {' and '.join(variant.needs)}."] if variant.needs else []
    return f"{_state(variant)} | {' '.join(filter(None, notes))}"
