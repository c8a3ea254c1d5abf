"""The checks of a document's structure, which need no pack. The readers apply them."""

from collections.abc import Iterable, Iterator

from allocgauge.kit.lint.checks import Check
from allocgauge.lint.items import Flaw
from allocgauge.lint.values import strings

QUERY_SYNTAX = Check(
    id="query-syntax",
    summary="A query does not parse.",
    consequence="The panel shows an error, or the rule, monitor or policy is refused.",
    remedy="Correct the query.",
)
DUPLICATE_ID = Check(
    id="duplicate-id",
    summary="Two panels, widgets, queries or dashboards share an id.",
    consequence="One replaces the other, or links and formulas reach the wrong one.",
    remedy="Give each its own.",
)
UNDEFINED_VARIABLE = Check(
    id="undefined-variable",
    summary="A query uses a variable that its dashboard does not define.",
    consequence="The name is sent as it stands, and matches nothing.",
    remedy="Define the variable, or correct its name.",
)
MONITOR_THRESHOLD = Check(
    id="monitor-threshold",
    summary="A monitor's thresholds disagree with its query.",
    consequence="Datadog refuses the monitor.",
    remedy="Make `critical` the number in the query, with `warning` on its milder side.",
)
MESSAGE_TAG = Check(
    id="message-tag",
    summary="A message names a tag or label that the query's result does not have.",
    consequence="The notification has a blank where it should say what is affected.",
    remedy="Group the query by it, or take it out of the message.",
)
FIXED_DATASOURCE = Check(
    id="fixed-datasource",
    summary="A panel or variable does not use the dashboard's datasource variable.",
    consequence="It goes on reading one datasource when the rest of the dashboard is switched to another.",
    remedy="Set its datasource's `uid` to the variable.",
)
UNUSED_VARIABLE = Check(
    id="unused-variable",
    summary="Nothing uses a template variable.",
    consequence="Choosing a value changes nothing, although the dashboard seems to be filtered.",
    remedy="Use it in the queries, or remove it.",
)
UNFILTERED_PANEL = Check(
    id="unfiltered-panel",
    summary="A query uses none of the dashboard's template variables.",
    consequence="It shows everything, beside panels that show only what was chosen.",
    remedy="Filter it as its neighbours are filtered.",
)
MISSING_UNIT = Check(
    id="missing-unit",
    summary="A panel has no unit.",
    consequence="Nobody can tell a fraction from a percentage, or bytes from MiB.",
    remedy="Set a unit; in Grafana, `none` will do for a count.",
)
MISSING_DESCRIPTION = Check(
    id="missing-description",
    summary="A Grafana panel has no description.",
    consequence="Nothing tells a reader what the figure is a share of.",
    remedy="Say what it shows and how to read it.",
)

FAULTS = (QUERY_SYNTAX, DUPLICATE_ID, UNDEFINED_VARIABLE, MONITOR_THRESHOLD, MESSAGE_TAG)
HOUSE_RULES = (FIXED_DATASOURCE, UNUSED_VARIABLE, UNFILTERED_PANEL, MISSING_UNIT, MISSING_DESCRIPTION)


def is_ours(*marks: object) -> bool:
    """Whether a dashboard's tags, title or description say that it was generated, and so must keep the house rules."""
    return any("allocgauge" in mark for mark in strings(list(marks)))


def duplicates(kind: str, entries: Iterable[tuple[object, int, str]]) -> Iterator[Flaw]:
    """Reports each id that is used twice. An entry is (id, line, place); an empty id is for the server to assign."""
    first_lines: dict[object, int] = {}
    for key, line, place in entries:
        if key in (None, "", 0) or not isinstance(key, str | int):
            continue
        if key in first_lines:
            yield Flaw(DUPLICATE_ID, line, place, f"{kind} '{key}' is also used on line {first_lines[key]}")
        first_lines.setdefault(key, line)
