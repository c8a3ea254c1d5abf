"""Writing YAML, with no aliases, no folded lines, and keys in their order."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

_REPRESENTER: Any = yaml.representer.SafeRepresenter()
_RESOLVER: Any = yaml.resolver.Resolver()
# Text to PyYAML, but a boolean or a number to Go's reader, and so to Kubernetes.
_MISREAD = re.compile(r"[yn]|0o[0-7]+|[-+]?[0-9._]+(e[-+]?[0-9]+)?", re.IGNORECASE)
_MAPPING = yaml.MappingStartEvent(None, None, implicit=True), yaml.MappingEndEvent()
_SEQUENCE = yaml.SequenceStartEvent(None, None, implicit=True), yaml.SequenceEndEvent()


def dump(*documents: object) -> str:
    """yaml.dump takes three to four times as long over thousands of rules: it works out each repeated word afresh."""
    events: list[yaml.Event] = [yaml.StreamStartEvent()]
    for document in documents:
        events += [yaml.DocumentStartEvent(), *_events(document), yaml.DocumentEndEvent()]
    return str(yaml.emit([*events, yaml.StreamEndEvent()], Dumper=yaml.CSafeDumper, allow_unicode=True, width=-1))


def _events(data: object) -> Iterator[yaml.Event]:
    if isinstance(data, dict):
        yield _MAPPING[0]
        for key, value in data.items():
            yield _scalar(key)
            yield from _events(value)
        yield _MAPPING[1]
    elif isinstance(data, list | tuple):
        yield _SEQUENCE[0]
        for item in data:
            yield from _events(item)
        yield _SEQUENCE[1]
    else:
        yield _scalar(data)


@lru_cache(maxsize=1024, typed=True)
def _scalar(value: str | float | None) -> yaml.ScalarEvent:
    node = _REPRESENTER.represent_data(value)
    may_be_bare = _RESOLVER.resolve(yaml.ScalarNode, node.value, (True, False)) == node.tag
    if isinstance(value, str) and _MISREAD.fullmatch(value):
        may_be_bare = False
    # As a block, embedded JSON shows a change as the lines that changed.
    style = "|" if "\n" in node.value else None
    return yaml.ScalarEvent(None, node.tag, (may_be_bare, isinstance(value, str)), node.value, style=style)
