"""A first config: short, commented, and filled in with whatever a first look at the telemetry found."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import yaml

from allocgauge.backends.base import Backend, FirstLook, StarterKey
from allocgauge.backends.vendors import BACKENDS
from allocgauge.config.model import VERSION, Config
from allocgauge.expr.numbers import duration
from allocgauge.model.diagnosis import Declaration
from allocgauge.pack import Pack

# A faster scrape gains nothing from shorter windows: the daemons refresh their readings less often than that.
_SHORTEST_INTERVAL = 15
_LONGEST_INTERVAL = 300


def summary(look: FirstLook) -> str:
    """What was found, for the terminal. A mapping of names or a list of sources follows on lines of its own."""
    if not look.present:
        return "not found, and turned off"
    plain = {key: value for key, value in look.settings.items() if isinstance(value, str | bool)}
    details = [
        f"{key} {str(value).lower() if isinstance(value, bool) else value}"
        for key, value in (plain | look.kind).items()
    ]
    details += [f"scraped every {duration(look.interval)}"] if look.interval else []
    rest = {key: value for key, value in look.settings.items() if key not in plain}
    return "\n  ".join([", ".join(["found", *details]), *_yaml(rest)])


def _yaml(keys: Mapping[str, object]) -> list[str]:
    return yaml.safe_dump(dict(keys), sort_keys=False, allow_unicode=True, width=math.inf).splitlines() if keys else []


def needs_records(backend: Backend, config: Config) -> bool:
    """Whether any source in the config has queries that the recording rules would make much shorter."""
    return backend.has_recording_rules and any(
        pack.diagnosis.of_source.get(source, pack.diagnosis).needs_records
        for pack in config.packs
        if pack.uses(config, backend.name)
        for source in backend.queries(pack, config).source_ids
    )


def not_asked(asked: Collection[Backend]) -> list[Backend]:
    """The backends that `init` turns off. If it was asked about none, it turns off none."""
    return [backend for backend in BACKENDS.values() if asked and backend not in asked]


def config_text(
    looks: Mapping[Pack, Mapping[Backend, FirstLook]], defaults: Config, recorded: bool = False, advised: bool = True
) -> str:
    """`looks` has what was found in each backend that was asked. A key that nothing showed is commented out."""
    intervals = (look.interval for of_pack in looks.values() for look in of_pack.values())
    measured = max(filter(None, intervals), default=None)
    interval = min(max(measured, _SHORTEST_INTERVAL), _LONGEST_INTERVAL) if measured else defaults.scrape_interval
    asked = {backend for of_pack in looks.values() for backend in of_pack}
    turned_off = [
        _line("backends", f"{{{backend.name}: false}}", f"no files for {backend.title}; true turns them on", True)
        for backend in not_asked(asked)
    ]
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
            f"{'recommended: short, fast queries' if advised else 'optional'}; needs queries/recording-rules loaded",
            recorded,
        ),
        *(turned_off or [_line("backends", "{datadog: false}", "no files for Datadog", False)]),
    ]
    for pack, of_pack in looks.items():
        lines += ["", f"{pack.name}:", *_indented(_pack_section(pack, of_pack, defaults))]
    return "\n".join(lines) + "\n"


def _pack_section(pack: Pack, looks: Mapping[Backend, FirstLook], defaults: Config) -> Iterator[str]:
    if looks and not any(look.present for look in looks.values()):
        yield _line("enabled", "false", f"no metric of {pack.title} was found", True)
        return
    yield _line("enabled", "true", f"generate for {pack.title}", bool(looks))
    for backend in looks or BACKENDS.values():
        if keys := backend.starter_keys(pack, defaults):
            look = looks.get(backend, FirstLook(True, {}))
            yield f"{backend.name}:"
            yield from _indented(_backend_section(pack, look, keys, backend.declarations(pack)))


def _backend_section(
    pack: Pack, look: FirstLook, keys: Mapping[str, StarterKey], declarations: Sequence[Declaration]
) -> Iterator[str]:
    if not look.present:
        yield _line("enabled", "false", f"no metric of {pack.title} was found there", True)
        return
    has_sources = "sources" in look.settings
    for key, (example, about) in keys.items():
        if key in look.settings:
            yield f"{_yaml({key: look.settings[key]})[0]}  # {about}"
        elif not has_sources:
            yield _line(key, example, about, False)
    yield from _yaml({key: value for key, value in look.settings.items() if key not in keys})
    for key, candidates in look.ambiguities:
        yield f"# To be set by hand: {key}, to {' or '.join(map(repr, candidates))}."
    if declarations and not has_sources:
        yield from _kind(declarations, look.kind)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _kind(declarations: Iterable[Declaration], found: Mapping[str, str]) -> Iterator[str]:
    yield f"{'' if found else '# '}kind:  # what holds for every cluster; each key makes the queries shorter"
    for declaration in declarations:
        yield "  " + _line(
            declaration.key,
            found.get(declaration.key) or next(iter(declaration.shown_by)),
            declaration.about,
            declaration.key in found,
        )


def _line(key: str, value: str, about: str, known: bool) -> str:
    return f"{'' if known else '# '}{key}: {value}  # {about}"
