"""Reading YAML that people wrote: bounded, with a line for every key, and with every scalar left as text.

So a name such as `no` or `1.10` stays as it was written. Whoever reads a value converts it to the type that it needs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from allocgauge.errors import Location, UsageError, dotted

MAX_BYTES = 5_000_000
MAX_DEPTH = 32
MAX_VALUES = 500_000  # counted with aliases expanded

_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = (None, "tag:yaml.org,2002:str")
_COMMON_MISTAKES = {
    b"\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}".encode(): "there is a no-break space here or on the line above",
    b"```": "remove the Markdown fence",
    b" @": "quote a value that starts with '@'",
}


@dataclass
class YamlDocument:
    data: object = None
    lines: dict[Location, int] = field(default_factory=dict)

    def line(self, location: Sequence[str | int]) -> int:
        """The line of this key, or of the nearest one above it that was written out."""
        prefixes = (tuple(location[:length]) for length in range(len(location), -1, -1))
        return next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), 1)


def load(path: Path) -> list[YamlDocument]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    return parse(content, path)


def parse(content: bytes, path: Path, ignore_tags: bool = False) -> list[YamlDocument]:
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path}: larger than the limit of {MAX_BYTES // 1_000_000} MB")
    try:
        return list(_DocumentBuilder(path, yaml.parse(content, yaml.CSafeLoader), ignore_tags).documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = f" ({error.context} that starts on line {error.context_mark.line + 1})" if error.context_mark else ""
        nearby = b"".join(content.splitlines()[max(line - 2, 0) : line])
        hint = next((f"; {advice}" for mistake, advice in _COMMON_MISTAKES.items() if mistake in nearby), begun)
        raise UsageError(f"{path}:{line}: broken YAML: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise UsageError(f"{path}:{line}: {error.reason}; save the file as UTF-8") from None


class _DocumentBuilder:
    def __init__(self, path: Path, events: Iterator[yaml.Event], ignore_tags: bool) -> None:
        self.path, self.events, self.ignore_tags = path, events, ignore_tags
        self.document = YamlDocument()
        self.anchors: dict[str | None, tuple[object, int]] = {}
        self.values = 0

    def documents(self) -> Iterator[YamlDocument]:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                self.document = YamlDocument(lines={(): _line(event)})
                self.document.data = self.value(event, ())
                yield self.document

    def refuse(self, event: yaml.Event, cause: str) -> UsageError:
        return UsageError(f"{self.path}:{_line(event)}: {cause}")

    def value(self, event: yaml.Event, location: Location) -> object:
        if len(location) > MAX_DEPTH:
            raise self.refuse(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        before = self.values
        self.values += 1
        value: object
        match event:
            case yaml.AliasEvent(anchor=anchor):
                if anchor not in self.anchors:
                    raise self.refuse(event, f"the alias *{anchor} has no anchor before it; quote it if it is text")
                value, size = self.anchors[anchor]
                self.values += size
            case yaml.NodeEvent() if not self.ignore_tags and getattr(event, "tag", None) not in _PLAIN_TAGS:
                raise self.refuse(event, "YAML tags are not supported; quote a value that starts with '!'")
            case yaml.ScalarEvent():
                value = None if not event.style and event.value in _NULLS else event.value
            case yaml.SequenceStartEvent():
                value = self.sequence(location)
            case _:
                value = self.mapping(location)
        if self.values > MAX_VALUES:
            raise self.refuse(event, f"more than the limit of {MAX_VALUES:,} values, with aliases expanded")
        if isinstance(event, yaml.NodeEvent) and event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = value, self.values - before
        return value

    def sequence(self, location: Location) -> list[object]:
        items: list[object] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.document.lines[*location, len(items)] = _line(event)
            items.append(self.value(event, (*location, len(items))))
        return items

    def mapping(self, location: Location) -> dict[str, object]:
        entries: dict[str, object] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refuse(event, "a key must be plain text; quote a value that starts with '{' or '['")
            here = (*location, event.value)
            if event.value in entries:
                first = self.document.lines[here]
                raise self.refuse(event, f"{dotted(here)}: duplicate key, first set on line {first}")
            self.document.lines[here] = _line(event)
            entries[event.value] = self.value(next(self.events), here)
        merged = entries.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self.refuse(event, "'<<' merges mappings only")
            entries = inherited | entries
        return entries


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
