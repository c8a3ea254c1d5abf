"""JSON, YAML and HCL to plain data whose strings are `Text`."""

import json
import re
from collections.abc import Callable
from json.decoder import scanstring  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path

import hcl2
from lark import LarkError

from allocgauge import yamlfile
from allocgauge.errors import Location, UsageError
from allocgauge.lint.values import Text

# A key without which a document holds nothing that a reader looks for.
HOLDS_QUERIES = re.compile(r"""\b(?:expr|panels|widgets)\\*["']?\s*:|\b(?:query|metric) alert|\bcheck\\*"?\s*[":{]""")
# Go's, Jinja's or Terraform's actions where data should stand.
TEMPLATED = re.compile(r"^[ \t]*(?:-[ \t]*)?(?:[\w\"./-]+[ \t]*[:=][ \t]*)?(?:\{\{|\{%|%\{|\$\{)", re.MULTILINE)
_YAML_BLOCK = re.compile(r"\|[-+\d]*\s*(?:#.*)?$")
_HCL_BLOCK = re.compile(r'^[ \t]*(?:job|scaling)(?:\s+"[^"]*")?\s*\{', re.MULTILINE)


class Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def from_json(source: Text) -> object:
    position = newlines = 0

    def located(document: str, start: int, strict: bool) -> tuple[Text, int]:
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


def from_yaml(source: Text) -> object:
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
        documents = yamlfile.parse(source.encode(errors="replace"), Path())
    except UsageError as error:
        _, line, cause = str(error).split(":", 2)
        raise Unreadable(source.part("", int(line) - 1).line, cause.strip()) from None
    return [located(document.data, document, ()) for document in documents]


def from_hcl(source: Text) -> object:
    lines = source.split("\n")

    def located(value: object, key: str, start: int) -> object:
        match value:
            case dict():
                start = value.get("__start_line__", start + 1) - 1
                return {name: located(inner, name, start) for name, inner in value.items()}
            case list():
                return [located(inner, key, start) for inner in value]
            case str():
                # The library gives lines for blocks only.
                assignment = re.compile(rf"(?:^|\{{)\s*{re.escape(key)}\s*=")
                offset = next((at for at in range(start, len(lines)) if assignment.search(lines[at])), start)
                heredoc = re.search(r"=\s*<<", lines[offset]) is not None
                return source.part(value.replace("$${", "${").replace("%%{", "%{"), offset + heredoc, heredoc)
        return value

    options = hcl2.SerializationOptions(
        with_comments=False, with_meta=True, explicit_blocks=False, preserve_heredocs=False, strip_string_quotes=True
    )
    try:
        return located(hcl2.loads(f"{source}\n", serialization_options=options), "", 0)
    except LarkError as error:
        line = source.part("", max(getattr(error, "line", 1), 1) - 1).line
        raise Unreadable(line, f"broken HCL: {str(error).splitlines()[0][:100]}") from None


def embedded(source: Text) -> object:
    """The document inside a string, as in a ConfigMap or a jobspec's template, or None."""
    if not HOLDS_QUERIES.search(source):
        return None
    if re.match(r'\s*(?:\[\s*)?\{\s*"', source):
        return from_json(source)
    if _HCL_BLOCK.search(source):
        return from_hcl(source)
    return from_yaml(source) if re.search(r"^(?:groups|apiVersion):", source, re.MULTILINE) else None


BY_SUFFIX: dict[str, Callable[[Text], object]] = {
    ".json": from_json,
    **dict.fromkeys((".yaml", ".yml", ".rules"), from_yaml),
    **dict.fromkeys((".hcl", ".nomad", ".tf"), from_hcl),
    ".tpl": embedded,
}
