"""Parses JSON, YAML and HCL to plain data in which every string is a `SourceText`, and so knows its line."""

import json
import re
from collections.abc import Callable, Iterable
from json.decoder import scanstring  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path

from allocgauge import yamlfile
from allocgauge.errors import Location, UsageError
from allocgauge.lint.hcl import Evaluation, HclFile
from allocgauge.lint.values import SourceText, Unreadable

Parser = Callable[[SourceText], object]

# Every document that a reader understands has one of these keys.
HOLDS_QUERIES = re.compile(
    r"""\b(?:expr|panels|widgets)\\*+["']?\s*+[:=]|\b(?:query|metric) alert"""
    r"""|\bcheck\\*+\s*+(?:"|:|\[\[|\{\{)"""  # a scaling check has a name; a service's health check has none
)
_YAML_BLOCK = re.compile(r"\|[-+\d]*\s*(?:#.*)?$")
_JSON_START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')
_HCL_BLOCK = re.compile(
    r"^[ \t]*+(?:(?:job|scaling|policy|resource|check|variable|locals|template)\b[^\n:={]*+\{|\w++[ \t]*+=[ \t]*+<<)",
    re.MULTILINE,
)
_YAML_KEY = re.compile(r"^[ \t-]*+(?:groups|apiVersion|rules|alert|record|expr):", re.MULTILINE)


def from_json(source: SourceText) -> object:
    position = newlines = 0

    def located(document: str, start: int, strict: bool) -> tuple[SourceText, int]:
        nonlocal position, newlines
        newlines += document.count("\n", position, start)
        position = start
        value, end = scanstring(document, start, strict)
        return source.part(value, newlines), end

    # Only the pure-Python scanner lets a caller see where each string starts.
    decoder = json.JSONDecoder()
    decoder.parse_string = located  # type: ignore[attr-defined]
    decoder.scan_once = py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return decoder.decode(source)
    except json.JSONDecodeError as error:
        raise Unreadable(source.part("", error.lineno - 1).line, f"broken JSON: {error.msg}") from None
    except ValueError:
        raise Unreadable(source.line, "broken JSON: a number is too long") from None


def from_yaml(source: SourceText) -> object:
    lines = source.split("\n")

    def located(value: object, document: yamlfile.YamlDocument, location: Location) -> object:
        match value:
            case dict():
                return {key: located(inner, document, (*location, key)) for key, inner in value.items()}
            case list():
                return [located(inner, document, (*location, index)) for index, inner in enumerate(value)]
            case str():
                offset = min(document.line(location), len(lines)) - 1
                block = _YAML_BLOCK.search(lines[offset]) is not None
                return source.part(value, offset + block, block)
        return value

    try:
        documents = yamlfile.parse(source.encode(errors="replace"), Path(), ignore_tags=True)
    except UsageError as error:
        # An error about the whole text, such as its size, has no line.
        line, cause = re.split(r"^\.(?::(\d+))?: ", str(error), maxsplit=1)[1:]
        raise Unreadable(source.part("", int(line or 1) - 1).line, cause) from None
    return [located(document.data, document, ()) for document in documents]


def from_hcl(source: SourceText, neighbours: Iterable[HclFile] = ()) -> object:
    return Evaluation(HclFile(source), neighbours).document()


def parser_for(source: str) -> Parser | None:
    """Guesses the format from the text: for a document embedded in a string, or a file with no telling suffix."""
    if not HOLDS_QUERIES.search(source):
        return None
    if _JSON_START.match(source):
        return from_json
    if _HCL_BLOCK.search(source):
        return from_hcl
    return from_yaml if _YAML_KEY.search(source) else None


BY_SUFFIX: dict[str, Parser] = {
    ".json": from_json,
    **dict.fromkeys((".yaml", ".yml", ".rules"), from_yaml),
    **dict.fromkeys((".hcl", ".tf", ".tofu", ".tfvars"), from_hcl),
}
