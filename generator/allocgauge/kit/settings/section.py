"""The base class of every section of the config. A key's docstring is its entry in the schema and the reference."""

from pydantic import BaseModel, ConfigDict, model_validator

from allocgauge.errors import nearest


class InvalidKey(ValueError):
    """An error in a section. `location` leads from that section to the key at fault."""

    def __init__(self, cause: str, *location: str | int) -> None:
        super().__init__(cause)
        self.location = location


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        """A key with nothing after it counts as not set, as when the lines below it are commented out."""
        if not isinstance(data, dict):
            return {} if data is None else data
        if unknown := next((key for key in data if key not in cls.model_fields), None):
            raise InvalidKey(f"unknown key; {nearest(unknown, cls.model_fields)}", unknown)
        return {key: value for key, value in data.items() if value is not None}
