"""The reference page of lint's checks, from their declarations."""

from collections.abc import Iterable

from allocgauge.kit.lint.checks import Check, Mistake
from allocgauge.lint import structure
from allocgauge.lint.catalogue import knowledge_of
from allocgauge.pack import Pack


def markdown(packs: Iterable[Pack]) -> str:
    parts = [
        "# Lint checks",
        "What [`allocgauge lint`](../lint.md) looks for. This page is generated from the checks' declarations.",
        "## Faults in any file",
        _table(structure.FAULTS),
        "## House rules, for generated dashboards and patches to them",
        _table(structure.HOUSE_RULES),
    ]
    for pack, knowledge in knowledge_of(packs).items():
        parts += [f"## {pack.title}", *map(_entry, knowledge.mistakes)]
    return "\n\n".join(parts) + "\n"


def _table(checks: Iterable[Check]) -> str:
    rows = (f"| `{check.id}` | {check.summary} | {check.consequence} | {check.remedy} |" for check in checks)
    return "\n".join(["| id | problem | effect | remedy |", "|---|---|---|---|", *rows])


def _entry(mistake: Mistake) -> str:
    titled = f', under the title "{mistake.caption}"' if mistake.caption else ""
    titled += f", in a panel with the unit {mistake.unit}" if mistake.unit else ""
    titled += ", in a scaling policy" if mistake.in_a_policy else ""
    notice = "" if mistake.fails else " This is a notice, and does not fail the run."
    language = "promql" if mistake.language == "prometheus" else "text"
    return (
        f"### {mistake.id}\n\n{mistake.summary} {mistake.consequence} {mistake.remedy}{notice}\n\n"
        f"```{language}\n# flagged{titled}\n{mistake.wrong}\n# left alone{titled}\n{mistake.near_miss}\n```"
    )
