"""A first config: short, commented, and filled in with whatever a first look at the telemetry found."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from allocgauge.config.model import VERSION, Config
from allocgauge.expr.numbers import duration
from allocgauge.kit.settings.pack import PackSettings
from allocgauge.model.diagnosis import Declaration
from allocgauge.model.discovery import Ambiguity
from allocgauge.pack import Pack

# A faster scrape gains nothing from shorter windows: the daemons refresh their readings less often than that.
_SHORTEST_INTERVAL = 15
_LONGEST_INTERVAL = 300
# key -> (an example, its meaning)
_LABELS = {
    "cluster_label": ("cluster", "tells clusters apart; none if there is only one"),
    "replica_label": ("replica", "tells the replicas of an HA Prometheus pair apart; none if queries see only one"),
    "selector": ('env="prod"', "added to every query"),
}
_TAGS = {
    "group_by_env": ("true", "whether every Agent has an env tag; unset, each monitor gets a twin"),
    "cluster_label": ("cluster", "tells clusters apart; every Agent needs this tag"),
    "selector": ("env:prod", "added to every query"),
}


@dataclass(frozen=True)
class Found:
    present: bool
    settings: dict[str, Any]  # for the pack's section for one backend
    interval: int | None = None
    kind: dict[str, str] = field(default_factory=dict)  # the keys on which all its clusters agree
    ambiguities: Sequence[Ambiguity] = ()

    @property
    def summary(self) -> str:
        """A mapping of names or a list of sources follows on lines of its own."""
        if not self.present:
            return "not found, and turned off"
        plain = {key: value for key, value in self.settings.items() if isinstance(value, str | bool)}
        details = [
            f"{key} {str(value).lower() if isinstance(value, bool) else value}"
            for key, value in (plain | self.kind).items()
        ]
        details += [f"scraped every {duration(self.interval)}"] if self.interval else []
        rest = {key: value for key, value in self.settings.items() if key not in plain}
        return "\n  ".join([", ".join(["found", *details]), *_yaml(rest)])


def _yaml(keys: Mapping[str, object]) -> list[str]:
    return yaml.safe_dump(dict(keys), sort_keys=False, allow_unicode=True, width=math.inf).splitlines() if keys else []


def config_text(found: Mapping[Pack, Mapping[str, Found]], defaults: Config, recorded: bool = False) -> str:
    """For each pack, what was found in each backend that was asked. The rest is shown as comments."""
    measured = max((one.interval for each in found.values() for one in each.values() if one.interval), default=None)
    interval = min(max(measured, _SHORTEST_INTERVAL), _LONGEST_INTERVAL) if measured else defaults.scrape_interval
    lines = [
        "# Every key is optional. After a change, run `allocgauge generate`, then `allocgauge doctor`.",
        f"version: {VERSION}",
        _line(
            "scrape_interval",
            duration(interval),
            "short windows are multiples of it; no less than the real one",
            bool(measured),
        ),
        _line(
            "recording_rules",
            "true",
            "recommended: short, fast queries; needs queries/recording-rules loaded",
            recorded,
        ),
        _line("backends", "{datadog: false}", "no files for Datadog", False),
    ]
    for pack, one in found.items():
        lines += ["", f"{pack.name}:", *(f"  {line}" for line in _section(pack, one, pack.settings(defaults)))]
    return "\n".join(lines) + "\n"


def _section(pack: Pack, found: Mapping[str, Found], defaults: PackSettings) -> Iterator[str]:
    if found and not any(one.present for one in found.values()):
        yield _line("enabled", "false", f"no metric of {pack.title} was found", True)
        return
    yield _line("enabled", "true", f"generate for {pack.title}", bool(found))
    diagnosis = pack.diagnosis
    for_datadog = filter(None, (diagnosis.datadog_source, diagnosis.if_sparse))
    keys = {
        "prometheus": {one.key: (getattr(defaults.prometheus, one.key), one.about) for one in diagnosis.choices}
        | _LABELS,
    }
    if pack.datadog:
        keys["datadog"] = {one.key: (one.options[0], one.about) for one in for_datadog} | _TAGS
    for backend, examples in keys.items():
        yield f"{backend}:"
        here = found.get(backend, Found(True, {}))
        if not here.present:
            yield "  " + _line("enabled", "false", f"no metric of {pack.title} was found there", True)
            continue
        several = "sources" in here.settings
        others = {key: value for key, value in here.settings.items() if key not in examples}
        for key, (example, about) in examples.items():
            if key in here.settings:
                yield f"  {_yaml({key: here.settings[key]})[0]}  # {about}"
            elif not several:
                yield "  " + _line(key, example, about, False)
        yield from (f"  {line}" for line in _yaml(others))
        yield from (
            f"  # To be set by hand: {one.key}, to {' or '.join(map(repr, one.readings))}." for one in here.ambiguities
        )
        if backend == "prometheus" and diagnosis.declarations and not several:
            yield from (f"  {line}" for line in _kind(diagnosis.declarations, here.kind))


def _kind(declarations: Iterable[Declaration], found: Mapping[str, str]) -> Iterator[str]:
    yield f"{'' if found else '# '}kind:  # what holds for every cluster; each key makes the queries shorter"
    for one in declarations:
        yield "  " + _line(one.key, found.get(one.key) or next(iter(one.shown_by)), one.about, one.key in found)


def _line(key: str, value: str, about: str, known: bool) -> str:
    return f"{'' if known else '# '}{key}: {value}  # {about}"
