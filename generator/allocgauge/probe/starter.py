"""A first config: short, commented, and filled in with whatever a first look at the telemetry found."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from allocgauge.config.model import VERSION, Config
from allocgauge.dialects.numbers import duration
from allocgauge.model.diagnosis import Declaration
from allocgauge.model.pack import Pack
from allocgauge.model.settings.pack import PackSettings

# A faster scrape gains nothing from shorter windows: the daemons refresh their readings less often than that.
_SHORTEST_INTERVAL = 15
_LONGEST_INTERVAL = 300
# key -> (an example, its meaning)
_LABELS = {
    "cluster_label": ("cluster", "tells clusters apart"),
    "replica_label": ("replica", "tells the replicas of an HA Prometheus pair apart"),
    "selector": ('env="prod"', "added to every query"),
}
_TAGS = {
    "group_by_env": ("true", "monitors keep environments apart; every Agent needs an env tag"),
    "cluster_label": ("cluster", "tells clusters apart; every Agent needs this tag"),
    "selector": ("env:prod", "added to every query"),
}


@dataclass(frozen=True)
class Found:
    present: bool
    settings: dict[str, str]  # for the pack's section for one backend
    interval: int | None = None
    kind: dict[str, str] = field(default_factory=dict)  # the keys on which all its clusters agree

    @property
    def summary(self) -> str:
        details = [f"{key} {value}" for key, value in (self.settings | self.kind).items()]
        details += [f"scraped every {duration(self.interval)}"] if self.interval else []
        return ", ".join(["found", *details]) if self.present else "not found, and turned off"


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
        for key, (example, about) in examples.items():
            yield "  " + _line(key, here.settings.get(key, example), about, key in here.settings)
        if backend == "prometheus" and diagnosis.declarations:
            yield from (f"  {line}" for line in _kind(diagnosis.declarations, here.kind))


def _kind(declarations: Iterable[Declaration], found: Mapping[str, str]) -> Iterator[str]:
    yield f"{'' if found else '# '}kind:  # what holds for every cluster; each key makes the queries shorter"
    for one in declarations:
        yield "  " + _line(one.key, found.get(one.key) or next(iter(one.shown_by)), one.about, one.key in found)


def _line(key: str, value: str, about: str, known: bool) -> str:
    return f"{'' if known else '# '}{key}: {value}  # {about}"
