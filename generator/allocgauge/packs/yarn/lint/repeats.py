"""Finds sums that count an amount twice. YARN repeats it in each ancestor, user's bean and the partition family."""

import re

from allocgauge.kit.lint import patterns
from allocgauge.kit.lint.shape import VARIABLE, Aggregation, Filter, MetricSelector
from allocgauge.packs.yarn.lint.known_names import ALL, OUR_AGENT, PATH, STOCK_LEVELS, exporter_of, is_empty

# A sum that names all of these steps is assumed to have reached the leaf queues.
_STEPS = PATH[:3]
# A literal prefix and then a wildcard, such as `root.a.*`. It matches a queue's descendants too.
_SUBTREE = re.compile(r"([\w.-]*)\.\*|(|root|[\w.-]+\.)\.\+")
_CAPACITIES = ALL.playing("size", "share", "due")
_APPLICATIONS = ALL.playing("apps")
_LIST = re.compile(r"[\w.|-]{1,5000}")


def repeats(series: MetricSelector, above: tuple[Aggregation, ...]) -> list[Filter]:
    """The filters that a queue's series lacks for these aggregations to count each amount once."""
    if series.may_select_anything:
        return []
    if series.name.startswith(("yarn.queue.", OUR_AGENT)):
        stock = series.name.startswith("yarn.queue.")
        levels, (key, value) = (STOCK_LEVELS, ("queue_name", "*")) if stock else (("queue",), ("queue", "root"))
        narrowed = any(level in matcher.text for level in levels for matcher in series.filters)
        repeated = patterns.summed_over(levels, above) and not narrowed
        return [Filter(key, "=", value, f"{key}:{value}")] if repeated and ".root." not in series.name else []
    if not (exporter := exporter_of(series)):
        return []
    filtered = {matcher.label for matcher in series.filters if matcher.value != ".*"}
    # Only a queue's own bean has its capacities, and the partition family counts no applications.
    beans = {} if _CAPACITIES.of(series) else {"user": ""}
    if beans and exporter != "builtin" and not _APPLICATIONS.of(series):
        beans = {"name": "QueueMetrics", **beans}
    lacking = [Filter.matcher(label, "=", value) for label, value in beans.items() if label not in filtered]
    lacking += _one_level_of_paths(series) if exporter == "builtin" else _one_level_of_steps(series, above)
    return [matcher for matcher in lacking if patterns.summed_over([matcher.label], above)]


def _one_level_of_paths(series: MetricSelector) -> list[Filter]:
    """The filters that leave one level of queues on `/prom`, which has the whole path in one label."""
    depth, filters = 0, [matcher for matcher in series.filters if matcher.label == "queue"]
    if any(matcher.op in ("=", "!~") or VARIABLE.search(matcher.value) for matcher in filters):
        return []
    for matcher in filters:
        plain = re.sub(r"\\\.|\[\.\]", ".", matcher.value)
        if matcher.op == "!=":
            depth = max(depth, matcher.value == "root")
        elif subtree := _SUBTREE.fullmatch(plain):
            depth = max(depth, (subtree[1] or subtree[2] or "").count("."), subtree[2] == "root")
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
    """The filters that leave one level of queues on jmx_exporter, which has a label for each step of the path.

    The step below the deepest that the query names must be empty: a sum by `q1` needs `q2=""`.
    """
    grouped = {label for aggregation in above if not aggregation.without for label in aggregation.labels}
    if "queue" in grouped:
        return []  # the steps have been joined
    ends = {matcher.label for matcher in series.filters if is_empty(matcher)}
    named = grouped | {matcher.label for matcher in series.filters if matcher.value != ".*" and not is_empty(matcher)}
    depth = max((PATH.index(label) + 1 for label in named - ends if label in PATH), default=0)
    for step in _STEPS[depth:]:
        if step in ends:
            break
        if patterns.summed_over([step], above):
            return [Filter.matcher(step, "=", "")]
    return []
