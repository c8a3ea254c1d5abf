"""The functions behind the package's public names. docs/python.md shows them in use."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from allocgauge.config.model import Config, config_class
from allocgauge.config.read import locate, read, validate
from allocgauge.plugins import installed_packs
from allocgauge.review import review


def load_config(path: str | Path | None = None, *, warn: Callable[[str], None] = warnings.warn) -> Config:
    """The config in this file, or else in ./allocgauge.yaml or .yml, or else the defaults."""
    model = config_class(installed_packs())
    found = locate(None if path is None else Path(path), warn)
    return read(found, model, review, warn) if found else model()


def parse_config(keys: Mapping[str, object], *, warn: Callable[[str], None] = warnings.warn) -> Config:
    """The config of a file that would hold these keys."""
    return validate(dict(keys), config_class(installed_packs()), review, warn)
