"""A first config: short, commented, and filled in from live telemetry if there is any to look at."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from allocgauge.config.model import VERSION, Config
from allocgauge.dialects.numbers import duration
from allocgauge.model.pack import Pack
from allocgauge.probe import survey
from allocgauge.probe.prometheus_api import PrometheusApi
from allocgauge.probe.telemetry import PrometheusTelemetry, diagnosis_of

# A faster scrape gains nothing from shorter windows: the daemons refresh their readings less often than that.
_SHORTEST_INTERVAL = 15
_LONGEST_INTERVAL = 300
# key -> (an example, its meaning)
_LABELS = {
    "cluster_label": ("cluster", "tells clusters apart"),
    "replica_label": ("replica", "tells the replicas of an HA Prometheus pair apart"),
}


@dataclass(frozen=True)
class Found:
    present: bool
    settings: dict[str, str]  # for the pack's `prometheus` section
    interval: int | None

    @property
    def summary(self) -> str:
        details = [f"{key} {value}" for key, value in self.settings.items()]
        details += [f"scraped every {duration(self.interval)}"] if self.interval else []
        return ", ".join(["found", *details]) if self.present else "not found, and turned off"


def look(pack: Pack, api: PrometheusApi) -> Found:
    telemetry = PrometheusTelemetry(pack, Config(), api)
    in_use = {choice.key: survey.options_in_use(telemetry, choice) for choice in telemetry.diagnosis.choices}
    settings = {key: options[0] for key, options in in_use.items() if options}
    telemetry = PrometheusTelemetry(pack, pack.with_settings(Config(), "prometheus", settings), api)
    cluster = survey.cluster_label(telemetry)
    labels = {"cluster_label": cluster, "replica_label": survey.replica_label(survey.copies(telemetry, cluster))}
    settings |= {key: label for key, label in labels.items() if label}
    return Found(survey.has_telemetry(telemetry), settings, survey.scrape_interval(telemetry))


def config_text(found: Mapping[Pack, Found | None]) -> str:
    """What was not found is shown as a comment."""
    measured = max((one.interval for one in found.values() if one and one.interval), default=None)
    interval = min(max(measured, _SHORTEST_INTERVAL), _LONGEST_INTERVAL) if measured else Config().scrape_interval
    lines = [
        "# Every key is optional. After a change, run `allocgauge generate`, then `allocgauge doctor`.",
        f"version: {VERSION}",
        _line(
            "scrape_interval",
            duration(interval),
            "windows are multiples of it; no less than the real one",
            bool(measured),
        ),
        _line("recording_rules", "true", "faster panels, once queries/recording-rules is loaded", False),
        _line("backends", "{datadog: false}", "no files for Datadog", False),
    ]
    for pack, one in found.items():
        lines += ["", f"{pack.name}:", *(f"  {line}" for line in _section(pack, one))]
    return "\n".join(lines) + "\n"


def _section(pack: Pack, found: Found | None) -> Iterator[str]:
    if found and not found.present:
        yield _line("enabled", "false", f"no metric of {pack.title} was found", True)
        return
    yield _line("enabled", "true", f"generate for {pack.title}", found is not None)
    yield "prometheus:"
    defaults, settings = pack.settings(Config()).prometheus, found.settings if found else {}
    choices = {choice.key: (getattr(defaults, choice.key), choice.about) for choice in diagnosis_of(pack).choices}
    for key, (example, about) in (choices | _LABELS).items():
        yield "  " + _line(key, settings.get(key, example), about, key in settings)
    yield "  " + _line("selector", 'env="prod"', "added to every query", False)


def _line(key: str, value: str, about: str, known: bool) -> str:
    return f"{'' if known else '# '}{key}: {value}  # {about}"
