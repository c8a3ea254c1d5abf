"""What every section of the config is.

Sections are plain dataclasses, and import the types of their keys for the type checker alone. So a command that has no
file to read never loads pydantic, which would be a third of its time.
"""

from dataclasses import fields
from functools import partial
from typing import Any

from allocgauge.errors import nearest


class InvalidKey(ValueError):
    """A fault that a section can pin on a key below it."""

    def __init__(self, cause: str, *location: str | int) -> None:
        super().__init__(cause)
        self.location = location


class Section:
    __pydantic_config__ = {"extra": "forbid"}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core.core_schema import no_info_before_validator_function

        known = [key.name for key in fields(source)]
        return no_info_before_validator_function(partial(_known_keys, known), handler(source))


def _known_keys(known: list[str], data: object) -> object:
    """A key with nothing after it counts as not set, as when the lines below it are commented out."""
    if not isinstance(data, dict):
        return {} if data is None else data
    if unknown := next((key for key in data if key not in known), None):
        raise InvalidKey(f"unknown key; {nearest(unknown, known)}", unknown)
    return {key: value for key, value in data.items() if value is not None}
