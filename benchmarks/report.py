"""Results as Markdown."""

from typing import NamedTuple


class Verdict(NamedTuple):
    what: str
    value: float
    limit: float | None
    unit: str = ""
    samples: int | None = None

    def row(self):
        samples = "" if self.samples is None else f"{self.samples:,}"
        target = "", ""
        if self.limit:
            target = f"{self.limit:.3g}{self.unit}", "pass" if self.value <= self.limit else "**miss**"
        return self.what, rounded(self.value) + self.unit, *target, samples


def rounded(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 3.5 else f"{value:.2f}"


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def verdicts(results):
    rows = [("what", "measured", "at most", "result", "samples"), *(verdict.row() for verdict in results)]
    header, *rows = rows if any(verdict.samples for verdict in results) else [row[:-1] for row in rows]
    return table(header, rows)
