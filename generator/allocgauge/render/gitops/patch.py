"""The user's Jsonnet patch: an object that is added to the generated documents, as one mixin is to another."""

import json
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import _jsonnet

from allocgauge.backends.request import QueryRequest, answer
from allocgauge.config.model import Config
from allocgauge.documents import Document, Json, Kind, of_kind
from allocgauge.errors import UsageError, nearest
from allocgauge.render.gitops.patch_shapes import first_fault

# Each field of a patch, with the kind of its documents and the path of a new one.
_SECTIONS = {
    "grafanaDashboards": (Kind.GRAFANA_DASHBOARD, "dashboards/grafana/{}.json"),
    "prometheusRules": (Kind.PROMETHEUS_RULES, "monitors/prometheus/{}.yaml"),
    "datadogDashboards": (Kind.DATADOG_DASHBOARD, "dashboards/datadog/{}.json"),
    "datadogMonitors": (Kind.DATADOG_MONITOR, "monitors/datadog/{}.json"),
}
_NEW_KEY = re.compile(r"(?=.{1,40}$)[a-z0-9]+([_-][a-z0-9]+)*")  # valid as a Grafana uid, and as a Datadog tag
_WRAPPER = "<allocgauge>"
# Jsonnet is lazy, so only the sections that the patch names are ever parsed.
_PROGRAM = """
local patch = import %s;
local result = { [name]: std.extVar(name) for name in %s } + patch;
if std.isObject(patch) then { [name]: result[name] for name in std.objectFieldsAll(patch) } else null
"""
_LIBRARY_NAME = "allocgauge.libsonnet"
# A native function takes only plain values, so the arguments travel as JSON.
_LIBRARY = """{
  query(signal, by=[], where={}, match={}, variables=[], backend='prometheus', recorded=false)::
    local answer = std.native('query')(std.toString({
      signal: signal, by: by, where: where, match: match, variables: variables, backend: backend, recorded: recorded,
    }));
    std.foldl(function(query, warning) std.trace(warning, query), answer.warnings, answer.query),
}"""


def patched(documents: list[Document], patch: Path, config: Config) -> list[Document]:
    """A key that the patch adds is a new document, and one that it sets to null is dropped."""
    sections = _evaluate(patch, documents, config)
    if sections is None:
        raise UsageError(f"{patch}:1: a patch must be an object, such as {{ grafanaDashboards+: {{ ... }} }}")
    for name, bodies in sections.items():
        if name not in _SECTIONS:
            raise _fault(patch, name, f"{name}: unknown field; {nearest(name, _SECTIONS)}")
        kind, new_path = _SECTIONS[name]
        before = {document.key: document for document in of_kind(documents, kind)}
        if not isinstance(bodies, dict) or before.keys() - bodies.keys():
            raise _fault(patch, name, f"{name}: would replace every document; write `{name}+: {{ ... }}`")
        documents = [document for document in documents if document.kind != kind]
        paths = {document.path.lower() for document in before.values()}
        for key, body in (dict.fromkeys(before) | bodies).items():
            old = before.get(key) or Document(new_path.format(key), None, kind, key)
            if body is None and key in before:
                continue
            if key not in before and (not _NEW_KEY.fullmatch(key) or old.path in paths):
                cause = f"a new key must be an unused file name of at most 40 a-z 0-9 _ -; {nearest(key, before)}"
                raise _fault(patch, key, f"{name}.{key}: {cause}")
            if fault := first_fault(kind, body):
                hint = "" if key in before else f" (no generated document has this key); {nearest(key, before)}"
                raise _fault(patch, key, f"{name}.{key}: {fault}{hint}")
            body = _in_order_of(old.body, body)
            body = _completed(body, key) if kind is Kind.GRAFANA_DASHBOARD else body
            documents.append(replace(old, body=body, is_patched=body != old.body))
    return documents


def _evaluate(patch: Path, documents: list[Document], config: Config) -> Any:
    given = {
        name: json.dumps({document.key: document.body for document in of_kind(documents, kind)}, ensure_ascii=False)
        for name, (kind, _) in _SECTIONS.items()
    }
    program = _PROGRAM % (json.dumps(str(patch), ensure_ascii=False), json.dumps(list(given)))
    callbacks = {"import_callback": _import, "native_callbacks": _native_functions(config)}
    try:
        return json.loads(_jsonnet.evaluate_snippet(_WRAPPER, program, ext_codes=given, **callbacks))
    except RuntimeError as error:
        raise UsageError(_located(patch, str(error))) from None


def _import(folder: str, name: str) -> tuple[str, bytes]:
    path = Path(folder, name)
    if name == _LIBRARY_NAME and not path.exists():
        return f"<{name}>", _LIBRARY.encode()
    return str(path), path.read_text("utf-8-sig").encode()


def _located(patch: Path, report: str) -> str:
    """Jsonnet's report, cut down to the innermost place in the user's own files and the cause."""
    if static := re.match(r"STATIC ERROR: (.+?):\(?(\d+):[-\d:()]+ (.*)", report):
        return f"{static[1]}:{static[2]}: {static[3]}"
    cause, _, trace = report.removeprefix("RUNTIME ERROR: ").partition("\n\t")
    places = re.findall(r"^\t?(?!std\.jsonnet)([^<\t\n]+?):\(?(\d+):", trace, re.MULTILINE)
    return f"{':'.join(places[0]) if places else patch}: {cause.strip()}"


def _fault(patch: Path, name: str, cause: str) -> UsageError:
    """Jsonnet keeps no positions in its result, so this points at the first line that sets the name."""
    setting = re.compile(rf"""(?<![\w-]){re.escape(name)}['"]?\s*\+?:""")
    lines = patch.read_text("utf-8-sig").splitlines()
    return UsageError(f"{patch}:{next((n for n, line in enumerate(lines, 1) if setting.search(line)), 1)}: {cause}")


def _in_order_of(old: Any, new: Any) -> Any:
    """Jsonnet sorts keys and writes 90.0 as 90, which would change lines that the patch did not."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _in_order_of(old.get(key), new[key]) for key in old | new if key in new}
    if isinstance(old, list) and isinstance(new, list):
        return [
            old[old.index(item)] if isinstance(item, dict) and item in old else _in_order_of(_at(old, index), item)
            for index, item in enumerate(new)
        ]
    return old if isinstance(old, float) and old == new else new


def _at(items: list[Any], index: int) -> Any:
    return items[index] if index < len(items) else None


def _completed(board: Json, uid: str) -> Json:
    """New panels get an id from their title, and a place below the rest."""
    panels = board["panels"]
    ids = {panel.get("id") for top in panels for panel in (top, *top.get("panels", []))}
    bottom = max((panel["gridPos"]["y"] + panel["gridPos"]["h"] for panel in panels if "gridPos" in panel), default=0)
    for panel in panels:
        if "id" not in panel:
            panel["id"] = zlib.crc32(panel.get("title", "").encode()) % 1_000_000
            while panel["id"] in ids:
                panel["id"] += 1
            ids.add(panel["id"])
        if "gridPos" not in panel:
            panel["gridPos"] = {"h": 1 if panel["type"] == "row" else 9, "w": 24, "x": 0, "y": bottom}
            bottom += panel["gridPos"]["h"]
    return {**board, "uid": uid}


def _native_functions(config: Config) -> dict[str, tuple[tuple[str, ...], Callable[[str], Json]]]:
    def query(arguments: str) -> Json:
        warnings: list[str] = []
        text = answer(QueryRequest.of(**json.loads(arguments)), config, warnings.append)
        return {"query": text, "warnings": warnings}

    return {"query": (("arguments",), query)}
