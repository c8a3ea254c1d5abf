"""The config's JSON Schema."""

from pydantic.json_schema import GenerateJsonSchema

from allocgauge.config.model import config_class
from allocgauge.expr.numbers import duration
from allocgauge.plugins import installed_packs


def config_schema():
    schema = config_class(installed_packs()).model_json_schema(schema_generator=_WithDurations)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


class _WithDurations(GenerateJsonSchema):
    def default_schema(self, schema):
        key = super().default_schema(schema)
        return key | {"default": duration(key["default"])} if key.get("format") == "period" else key
