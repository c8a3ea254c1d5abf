"""Finding the packs that are installed, and keeping them out of each other's way."""

from collections import Counter
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.model.dimensions import TEAM
from allocgauge.pack import Pack

GROUP = "allocgauge.packs"


@cache
def installed_packs() -> tuple[Pack, ...]:
    """The packs in the order of their names, so that the order of installation changes no output."""
    loaded = sorted(((_load(entry), entry) for entry in entry_points(group=GROUP)), key=lambda pair: pair[0].name)
    if not loaded:
        raise UsageError(f"no pack is registered under the entry point {GROUP}; install allocgauge again with pip")
    owned = Counter(dimension.name for pack, _ in loaded for dimension in pack.dimensions if dimension.owned)
    # A label that names the team itself means the same in every pack.
    contested = {name for name, packs in owned.items() if packs > 1 and name != TEAM}
    packs = tuple(pack if is_built_in(entry) else _giving_way(pack, contested) for pack, entry in loaded)
    _refuse_clashes(packs)
    return packs


def _load(entry: EntryPoint) -> Pack:
    try:
        pack = entry.load()
    except Exception as error:  # it is someone else's code, and may raise anything
        raise UsageError(f"the pack {entry.value} cannot be loaded: {error!r}; fix or uninstall it") from error
    if not isinstance(pack, Pack):
        raise UsageError(f"{entry.value} is registered under {GROUP}, but is no Pack; fix or uninstall it")
    if pack.name not in pack.config.model_fields:
        raise UsageError(f"the config of the pack {entry.value} needs a key '{pack.name}'; fix or uninstall it")
    return pack


def is_built_in(entry: EntryPoint) -> bool:
    return entry.module.startswith(f"{__package__}.")


def _giving_way(pack: Pack, contested: set[str]) -> Pack:
    """Installing a pack must not change what a team owns, so its `namespace` is matched as `NAME_namespace`."""
    dimensions = tuple(
        replace(dimension, team_key_prefix=f"{pack.name}_") if dimension.name in contested else dimension
        for dimension in pack.dimensions
    )
    return replace(pack, dimensions=dimensions)


def _refuse_clashes(packs: tuple[Pack, ...]) -> None:
    names = Counter(f"config key '{key}'" for key in Config.model_fields)
    for pack in packs:
        names.update(f"config key '{key}'" for key in pack.config.model_fields if key not in PackConfig.model_fields)
        names.update(f"signal '{signal.id}'" for signal in pack.signals)
        names.update(f"alert '{alert.name}'" for alert in pack.alerts)
        names.update([f"exporter for '{pack.exporter.server.lower()}'"] if pack.exporter else [])
        if taken := [name for name, count in names.items() if count > 1]:
            raise UsageError(f"the pack '{pack.name}' declares the {taken[0]}, which is taken; fix or uninstall it")
