"""Finding the packs that are installed."""

from collections import Counter
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.kit.settings.pack import PackConfig
from allocgauge.pack import Pack

GROUP = "allocgauge.packs"


@cache
def installed_packs() -> tuple[Pack, ...]:
    """In the order of their names, so that the order of installation changes no output."""
    packs = tuple(sorted(map(_load, entry_points(group=GROUP)), key=lambda pack: pack.name))
    if not packs:
        raise UsageError(f"no pack is registered under the entry point {GROUP}; install allocgauge again with pip")
    _refuse_clashes(packs)
    return packs


def _load(entry: EntryPoint) -> Pack:
    try:
        pack = entry.load()
    except Exception as error:  # it is someone else's code, and may raise anything
        raise UsageError(f"the pack {entry.value} cannot be loaded: {error!r}; mend or uninstall it") from error
    if not isinstance(pack, Pack):
        raise UsageError(f"{entry.value} is registered under {GROUP}, but is no Pack; mend or uninstall it")
    if pack.name not in pack.config.model_fields:
        raise UsageError(f"the config of the pack {entry.value} needs a key '{pack.name}'; mend or uninstall it")
    return pack


def _refuse_clashes(packs: tuple[Pack, ...]) -> None:
    names = Counter(f"config key '{key}'" for key in Config.model_fields)
    for pack in packs:
        names.update(f"config key '{key}'" for key in pack.config.model_fields if key not in PackConfig.model_fields)
        names.update(f"signal '{signal.id}'" for signal in pack.signals)
        names.update(f"alert '{alert.name}'" for alert in pack.alerts)
        if taken := [name for name, count in names.items() if count > 1]:
            raise UsageError(f"the pack '{pack.name}' declares the {taken[0]}, which is taken; mend or uninstall it")
