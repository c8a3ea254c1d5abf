"""YARN repeats every amount in each ancestor, each user's bean and the partition family. Which sums count it twice?"""

import re

from allocgauge.kit.lint import patterns
from allocgauge.kit.lint.shape import VARIABLE, Aggregation, Filter, MetricSelector
from allocgauge.packs.yarn.lint.known_names import OUR_AGENT, PATH, STOCK_LEVELS, exporter_of

# A sum by deeper steps than these is taken to have reached the leaves.
_STEPS = PATH[:3]
# A plain start, then anything: it takes in a queue's descendants with it.
_SUBTREE = re.compile(r"([\w.-]*)\.\*|(|root|[\w.-]+\.)\.\+")
_LIST = re.compile(r"[\w.|-]{1,5000}")


def repeats(series: MetricSelector, above: tuple[Aggregation, ...]) -> list[Filter]:
    """The filters that a queue's series lacks for these aggregations to count each amount once."""
    if series.may_select_anything:
        return []
    if series.name.startswith(("yarn.queue.", OUR_AGENT)):
        stock = series.name.startswith("yarn.queue.")
        levels, (key, value) = (STOCK_LEVELS, ("queue_name", "*")) if stock else (("queue",), ("queue", "root"))
        narrowed = any(level in each.text for level in levels for each in series.filters)
        repeated = patterns.summed_over(levels, above) and not narrowed
        return [Filter(key, "=", value, f"{key}:{value}")] if repeated and ".root." not in series.name else []
    if not (exporter := exporter_of(series)):
        return []
    filtered = {each.label for each in series.filters if each.value != ".*"}
    beans = {"user": ""} if exporter == "builtin" else {"name": "QueueMetrics", "user": ""}
    lacking = [Filter.matcher(label, "=", value) for label, value in beans.items() if label not in filtered]
    lacking += _one_level_of_paths(series) if exporter == "builtin" else _one_level_of_steps(series, above)
    return [each for each in lacking if patterns.summed_over([each.label], above)]


def _one_level_of_paths(series: MetricSelector) -> list[Filter]:
    """`/prom` has the whole path in one label."""
    depth, filters = 0, [each for each in series.filters if each.label == "queue"]
    if any(each.op in ("=", "!~") or VARIABLE.search(each.value) for each in filters):
        return []
    for one in filters:
        plain = re.sub(r"\\\.|\[\.\]", ".", one.value)
        if one.op == "!=":
            depth = max(depth, one.value == "root")
        elif found := _SUBTREE.fullmatch(plain):
            depth = max(depth, (found[1] or found[2] or "").count("."), found[2] == "root")
        else:
            listed = set(plain.split("|")) if _LIST.fullmatch(plain) else set()
            inside = sorted(name for name in listed if listed & set(_ancestors(name)))
            return [Filter.matcher("queue", "!~", "|".join(inside))] if inside else []
    if not depth:
        return [Filter.matcher("queue", "=", "root")]
    return [Filter.matcher("queue", "!~", f"([^.]+[.]){{{depth + 1}}}.+")]


def _ancestors(path: str) -> list[str]:
    return [path[: dot.start()] for dot in re.finditer(r"\.", path)]


def _one_level_of_steps(series: MetricSelector, above: tuple[Aggregation, ...]) -> list[Filter]:
    """jmx_exporter has a label for each step. A sum must stop below the deepest that it names."""
    grouped = {label for each in above if not each.without for label in each.labels}
    if "queue" in grouped:
        return []  # the steps have been joined
    ends = {each.label for each in series.filters if _is_empty(each)}
    named = grouped | {each.label for each in series.filters if each.value != ".*" and not _is_empty(each)}
    depth = max((PATH.index(label) + 1 for label in named - ends if label in PATH), default=0)
    for step in _STEPS[depth:]:
        if step in ends:
            break
        if patterns.summed_over([step], above):
            return [Filter.matcher(step, "=", "")]
    return []


def _is_empty(one: Filter) -> bool:
    return (one.op, one.value) in (("=", ""), ("=~", ""), ("=~", "^$"), ("!~", ".+"))
