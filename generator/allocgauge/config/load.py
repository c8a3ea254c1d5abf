"""Which config a command uses."""

from pathlib import Path

from allocgauge.config.model import Config

DEFAULT_PATH = Path("allocgauge.yaml")


def load(path: Path | None = None) -> Config:
    """The named file, or else ./allocgauge.yaml, or else the defaults."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    from allocgauge.config.read import read  # with pydantic and PyYAML

    return read(path or DEFAULT_PATH)
