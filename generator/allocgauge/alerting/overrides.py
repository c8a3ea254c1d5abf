"""An alert's overrides, checked, named, and in the order in which they win."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from allocgauge.config.alerts import Override
from allocgauge.config.model import Config
from allocgauge.errors import Location, nearest
from allocgauge.expr.wildcards import is_pattern
from allocgauge.kit.settings.section import InvalidKey
from allocgauge.kit.slugs import slug
from allocgauge.model.alerts import Alert
from allocgauge.pack import Pack

# Each of these can lengthen the query of every override after it.
MAX_COMPLEX_OVERRIDES = 50
MAX_PATTERNS = 1_000


class Entry(NamedTuple):
    name: str  # stable while its first values stay, and safe as a file name, a label and a tag
    names: Mapping[str, Sequence[str]]  # by dimension
    settings: Override
    key: Location


def overrides_of(pack: Pack, alert: Alert, config: Config) -> list[Entry]:
    listed = config.alerts[alert.name].overrides if alert.name in config.alerts else ()
    dimensions, here = pack.dimensions_of(alert), ("alerts", alert.name, "overrides")
    dims, owned = [one.name for one in dimensions], [one.name for one in dimensions if one.owned]
    entries, uses = [], Counter[str]()
    for index, override in enumerate(listed):
        if not (given := override.names):
            raise InvalidKey(f"an override needs at least one of {', '.join(dims)}", *here, index)
        if unknown := next((dim for dim in given if dim not in dims), None):
            raise InvalidKey(f"{alert.name} has no {unknown}; {nearest(unknown, dims)}", *here, index, unknown)
        names = {dim: given[dim] for dim in dims if dim in given}
        name = "-".join(slug(dim, names[dim][0]) for dim in list(names)[:2])
        uses[name] += 1
        entries.append(Entry(name + (f"-{uses[name]}" if uses[name] > 1 else ""), names, override, (*here, index)))
    _refuse_repeats(entries)
    _refuse_too_many(entries, here)
    return sorted(entries, key=lambda one: min(owned.index(dim) if dim in owned else len(owned) for dim in one.names))


def _refuse_repeats(entries: list[Entry]) -> None:
    taken = set()
    for entry in (one for one in entries if len(one.names) == 1):
        [(dim, names)] = entry.names.items()
        for name in names:
            if (dim, name) in taken:
                raise InvalidKey(f"{name!r} already has an override", *entry.key, dim)
            taken.add((dim, name))


def _refuse_too_many(entries: list[Entry], here: Location) -> None:
    patterns = [sum(is_pattern(name) for names in one.names.values() for name in names) for one in entries]
    complex_ones = sum(count > 0 or len(one.names) > 1 for one, count in zip(entries, patterns, strict=True))
    if complex_ones > MAX_COMPLEX_OVERRIDES:
        cause = f"more than the limit of {MAX_COMPLEX_OVERRIDES} overrides with a pattern or several dimensions"
        raise InvalidKey(f"{cause}; list several names in one", *here)
    if sum(patterns) > MAX_PATTERNS:
        raise InvalidKey(f"more than the limit of {MAX_PATTERNS:,} patterns", *here)
