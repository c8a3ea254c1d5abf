"""The config's JSON Schema. Each key is described by the docstring below it."""

import ast
import inspect
from itertools import pairwise

from pydantic.json_schema import GenerateJsonSchema

from allocgauge.config.read import validator
from allocgauge.dialects.numbers import duration


def config_schema():
    return {"$schema": GenerateJsonSchema.schema_dialect, **validator().json_schema(schema_generator=_Described)}


class _Described(GenerateJsonSchema):
    """pydantic's use_attribute_docstrings would read the source whenever a config is read."""

    def get_default_value(self, schema):
        return schema["default_factory"]() if "default_factory" in schema else super().get_default_value(schema)

    def default_schema(self, schema):
        key = super().default_schema(schema)
        return key | {"default": duration(key["default"])} if key.get("format") == "period" else key

    def dataclass_schema(self, schema):
        described = super().dataclass_schema(schema)
        for section in reversed(schema["cls"].__mro__):
            if section.__module__.startswith("allocgauge."):
                for key, text in _docstrings(section):
                    described["properties"][key]["description"] = text
        return described


def _docstrings(section):
    [definition] = ast.parse(inspect.getsource(section)).body
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                yield key, inspect.cleandoc(text)
