"""The dimensions that a config can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dimension:
    name: str
    about: str  # its entry in the config's reference
