"""What several forms take from the documents and the config."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from allocgauge.documents import Document, Json, Kind, of_kind

RULES_PER_GROUP = 20  # Mimir's default limit


def has_alerts(group: Json) -> bool:
    """A group with alerts may also have recording rules, for its own alerts to read."""
    return any("alert" in rule for rule in group["rules"])


def rule_groups(documents: Iterable[Document]) -> list[Json]:
    """Groups without alerts come first, so that no group reads a later group's records."""
    groups = (group for document in of_kind(documents, Kind.PROMETHEUS_RULES) for group in document.body["groups"])
    return sorted(groups, key=has_alerts)


def split(group: Json) -> Iterator[Json]:
    """The group in parts of at most RULES_PER_GROUP rules.

    Parts are evaluated at different instants, so two sides of a ratio, `x:used` and `x:allocated`, stay in one part.
    """
    parts: list[list[Json]] = []
    for subject, run in groupby(group["rules"], key=lambda rule: rule.get("record", "").rpartition(":")[0]):
        rules, size = list(run), RULES_PER_GROUP if subject else 1
        for start in range(0, len(rules), size):
            together = rules[start : start + size]
            if not parts or len(parts[-1]) + len(together) > RULES_PER_GROUP:
                parts.append([])
            parts[-1] += together
    for number, rules in enumerate(parts, start=1):
        yield {**group, "name": f"{group['name']}-{number}", "rules": rules}
