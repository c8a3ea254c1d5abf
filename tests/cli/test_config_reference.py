"""The reference page lists every key of the config's schema, at any depth."""

import re

from scripts.config_schema import config_schema
from scripts.references import config_page


def keys_in(node, definitions, path=()):
    """Follows every reference in the schema, whichever keyword holds it."""
    if isinstance(node, list):
        return set().union(*(keys_in(item, definitions, path) for item in node))
    if not isinstance(node, dict):
        return set()
    if "$ref" in node:
        return keys_in(definitions[node["$ref"].rpartition("/")[2]], definitions, path)
    found = keys_in([value for word, value in node.items() if word not in ("properties", "$defs")], definitions, path)
    for name, field in node.get("properties", {}).items():
        found |= {".".join((*path, name)), *keys_in(field, definitions, (*path, name))}
    return found


def test_every_key_is_listed_once():
    schema = config_schema()
    listed = [re.sub(r"\[\]|\.NAME", "", key) for key in re.findall(r"^\| `(\S+)` \|", config_page(), re.M)]
    assert sorted(listed) == sorted(keys_in(schema, schema["$defs"]))
    assert "teams.match.queue" in listed
