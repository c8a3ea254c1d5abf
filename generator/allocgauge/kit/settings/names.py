"""The `names` of a source: how its metrics and labels differ from the exporter's own."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from allocgauge.errors import nearest
from allocgauge.expr.wildcards import ANY
from allocgauge.kit.settings.fields import LabelName, matching, one_or_more
from allocgauge.kit.settings.section import InvalidKey, Section
from allocgauge.kit.settings.selector import parse_selector
from allocgauge.model.prometheus import Matcher, Series

# Each turns the part of a name that `*` stands for into what the exporter makes of it.
SPELLINGS: Mapping[str, Callable[[str], str]] = {
    "same": lambda part: part,
    "lower": str.lower,
    "snake": lambda part: re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", part).lower(),
    "hadoop-snake": lambda part: re.sub(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", part).lower(),
}


def _has_matchers(template: str) -> str:
    if any(one.label == "__name__" for one in parse_selector(template.partition("{")[2])):
        raise ValueError("put the metric's name before the braces")
    return template


_Suffix = Annotated[str, matching(r"[a-zA-Z0-9_]*", "the end of a metric's name, such as _total")]
_Template = Annotated[
    str,
    matching(r"[a-zA-Z_*][a-zA-Z0-9_:*]*(\{.*\})?", 'a metric\'s name, and perhaps matchers: vcores{type="*"}'),
    AfterValidator(_has_matchers),
]


class MetricNames(Section):
    keys: ClassVar[tuple[str, ...]] = ()  # the pack's metrics, as the keys of `metrics` name them
    dims: ClassVar[tuple[str, ...]] = ()
    paths: ClassVar[tuple[str, ...]] = ()  # the dimensions that may be split over several labels

    prefix: Annotated[str, matching(r"([a-zA-Z_][a-zA-Z0-9_]*)?", "the start of a metric's name, such as otel_")] = ""
    """What a collector puts before each of the exporter's names."""
    gauge_suffix: _Suffix = ""
    """What it puts after each gauge's name."""
    counter_suffix: _Suffix = ""
    """What it puts after each counter's name, such as `_total`."""
    metrics: dict[str, _Template] = {}
    """The full name under which a metric arrives. A `*` in the key stands for the same text in the name or a label."""
    spelling: Literal["same", "lower", "snake", "hadoop-snake"] | None = None
    """How a name spells `AllocatedVCores`: as it is, `allocatedvcores`, `allocated_vcores` or `allocated_v_cores`."""
    labels: dict[str, Annotated[tuple[LabelName, ...], one_or_more(LabelName), Field(min_length=1)]] = {}
    """The label that holds a dimension. For a queue whose path is split over several labels, list them in order."""

    @model_validator(mode="after")
    def _names_what_the_pack_has(self) -> Self:
        for pattern, template in self.metrics.items():
            if pattern.count(ANY) > 1 or all(_starred(pattern, key) is None for key in self.keys):
                raise InvalidKey(f"it matches no metric; {nearest(pattern, self.keys)}", "metrics", pattern)
            if (ANY in pattern) != (ANY in template):
                raise InvalidKey("a * must be in both the key and its value, or in neither", "metrics", pattern)
        for dim, labels in self.labels.items():
            if dim not in self.dims:
                raise InvalidKey(f"unknown key; {nearest(dim, self.dims)}", "labels", dim)
            if len(labels) > 1 and dim not in self.paths:
                raise InvalidKey("expected one label", "labels", dim)
        return self

    @property
    def naming_labels(self) -> tuple[str, ...]:
        """Those that hold a part of a metric's name."""
        found = (
            one.label
            for pattern, template in self.metrics.items()
            for one in parse_selector(template.partition("{")[2])
            # A label that names the whole family is the same on all its metrics.
            if one.op == "=" and one.value not in ("", pattern.partition(".")[0])
        )
        return tuple(dict.fromkeys(found))

    def label(self, dim: str, usual: str) -> str:
        return self.labels.get(dim, (usual,))[0]

    def around(self, name: str, is_counter: bool = False) -> str:
        return self.prefix + name + (self.counter_suffix if is_counter else self.gauge_suffix)

    def inside(self, name: str) -> str:
        """The reverse of `around`, for a gauge."""
        is_around = name.startswith(self.prefix) and name.endswith(self.gauge_suffix)
        return name.removeprefix(self.prefix).removesuffix(self.gauge_suffix) if is_around else name

    def renamed(self, key: str) -> Series | None:
        """By the entry of `metrics` that says most about the key."""
        parts = {pattern: part for pattern in self.metrics if (part := _starred(pattern, key)) is not None}
        if not parts:
            return None
        pattern = max(parts, key=lambda one: (ANY not in one, len(one)))
        (name, _, inside), part = self.metrics[pattern].partition("{"), parts[pattern]
        matchers = (
            Matcher(label, op, value.replace(ANY, part) if op == "=" else value)
            for label, op, value in parse_selector(inside)
        )
        return Series(name.replace(ANY, SPELLINGS[self.spelling or "same"](part).replace(".", "_")), tuple(matchers))


def _starred(pattern: str, key: str) -> str | None:
    """What the `*` stands for, or None if the pattern does not match."""
    found = re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)"), key)
    return found and "".join(found.groups())
