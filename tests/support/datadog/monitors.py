"""From a monitor's values to its groups' states, and to who is told.

A name in square brackets is the page of docs.datadoghq.com that gives the rule.
"""

import operator
import re

from tests.support.datadog.syntax import MONITOR, Invalid, parse

COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
GROUP_RETENTION = 24 * 3600  # [monitors/configuration, "Group retention time"]
# [monitors/configuration, "No data"]
WHEN_MISSING = {"resolve": "OK", "show_no_data": "No Data", "show_and_notify_no_data": "No Data"}


def grouping(monitor):
    return {key for query in parse(MONITOR.fullmatch(monitor["query"])[4])[1].values() for key in query.by}


def _check(monitor):
    options, keys = monitor["options"], grouping(monitor)
    if float(MONITOR.fullmatch(monitor["query"])[6]) != options["thresholds"]["critical"]:
        raise Invalid("the query and thresholds.critical differ")
    if "new_group_delay" in options and not keys:  # [monitors/configuration, "New group delay"]
        raise Invalid("new_group_delay is only for a monitor with groups")
    if not set(options.get("notify_by", ())) <= keys:  # [api/latest/monitors]
        raise Invalid("notify_by must be a subset of the grouping")
    # As Datadog's validator answered in github.com/DataDog/terraform-provider-datadog/issues/2815.
    if "default_zero(" in monitor["query"] and options["on_missing_data"] != "default":
        raise Invalid("with default_zero(), the only valid on_missing_data is default")


def monitor_states(account, monitor, now, before):
    _check(monitor)
    query, options = monitor["query"], monitor["options"]
    at = now - options.get("evaluation_delay", 0)  # [monitors/configuration, "Evaluation delay"]
    values = account.monitor(query, at)
    if delay := options.get("new_group_delay"):
        # A group is new unless it was seen in the last 24 hours. [monitors/configuration, "New group delay"]
        values = [group for group in values if account.has_reported(query, group[0], at - GROUP_RETENTION, at - delay)]
    crosses, limits = COMPARE[MONITOR.fullmatch(query)[5]], options["thresholds"]

    def state(value, was):
        """Once triggered, a group is held to its recovery threshold. [monitors/configuration, "Thresholds"]"""
        for level, name, held in (("critical", "Alert", ["Alert"]), ("warning", "Warn", ["Alert", "Warn"])):
            limit = limits.get(f"{level}_recovery", limits.get(level)) if was in held else limits.get(level)
            if limit is not None and crosses(value, limit):
                return name
        return "OK"

    earlier = {frozenset(tags.items()): was for tags, was in before}
    states = [(tags, state(value, earlier.pop(frozenset(tags.items()), "OK"))) for tags, value in values]
    # Only what has once had data can miss it, and a silent group is dropped. A monitor without groups has none to drop.
    silent = [(dict(tags), was) for tags, was in earlier.items()]

    def without_data(tags, was):
        """The default keeps the last status, until the timeout. [monitors/configuration, "No data", "Auto resolve"]"""
        hours = options.get("timeout_h")
        if hours and not account.has_reported(query, tags, at - hours * 3600, at):
            return "OK"
        return WHEN_MISSING.get(options["on_missing_data"], was)

    return states + [
        (tags, without_data(tags, was))
        for tags, was in silent
        if not tags or account.has_reported(query, tags, at - GROUP_RETENTION, at)
    ]


def notifications(monitor, states):
    """The tags of each alert that people are told of. notify_by merges groups. [monitors/guide/alert_aggregation]"""
    keys = monitor["options"].get("notify_by") or grouping(monitor)
    quiet = {"OK", *(["No Data"] if monitor["options"]["on_missing_data"] != "show_and_notify_no_data" else [])}
    told = {frozenset((key, tags[key]) for key in keys) for tags, state in states if state not in quiet}
    return [dict(tags) for tags in sorted(told, key=sorted)]


def message(monitor, tags, value=0):
    """As sent when a group triggers. It can name only the tags that it is sent for. [monitors/notify/variables]"""
    text = re.sub(r"(?s)\{\{#is_recovery\}\}.*?\{\{/is_recovery\}\}|\{\{[/^]is_recovery\}\}", "", monitor["message"])
    text = text.replace('{{eval "round(value, 1)"}}', str(round(value, 1)))
    return re.sub(r"\{\{\[?(.*?)\]?\.name\}\}", lambda variable: tags[variable[1]], text)
