"""Which config a command uses."""

import os
import sys
from pathlib import Path

from allocgauge.config.model import Config

DEFAULT_PATH = Path("allocgauge.yaml")
_DEFAULT_PATHS = (DEFAULT_PATH, DEFAULT_PATH.with_suffix(".yml"))


def locate(path: Path | None = None) -> Path | None:
    """The named file, or else the one in the current folder. A broken link counts, so that reading it fails."""
    if path:
        return path
    found = [one for one in _DEFAULT_PATHS if os.path.lexists(one)]
    if len(found) > 1:
        _warn(f"{found[1]}: warning: not read, since {found[0]} is here too; remove one of them")
    return found[0] if found else None


def load(path: Path | None = None) -> Config:
    """What `locate` finds, or else the defaults."""
    if not (found := locate(path)):
        return Config()
    from allocgauge.config.read import read  # with pydantic and PyYAML

    return read(found, _warn)


def _warn(message: str) -> None:
    print(message, file=sys.stderr)
