"""Which files to read, and reading one."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from allocgauge.errors import UsageError
from allocgauge.kit.lint.checks import Query
from allocgauge.lint import formats, readers
from allocgauge.lint.hcl import evaluation
from allocgauge.lint.items import Item, Unread
from allocgauge.lint.languages import datadog
from allocgauge.lint.readers import rules
from allocgauge.lint.values import SourceText, Unreadable
from allocgauge.yamlfile import MAX_BYTES

_TEMPLATES = frozenset({".tpl", ".tmpl", ".tftpl", ".ctmpl", ".gotmpl", ".j2", ".jinja", ".erb", ".template"})
_GENERATORS = frozenset({".jsonnet", ".libsonnet", ".cue"})  # a metric's name in one of these is bound for a query
_PROGRAMS = _GENERATORS | frozenset({".py", ".rb", ".go", ".js", ".ts", ".toml", ".nix"})
_SUFFIXES = frozenset({*formats.BY_SUFFIX, *_TEMPLATES, *_PROGRAMS, ".promql", ".txt"})
_TERRAFORM = (".tf", ".tofu")
_VENDORED = frozenset({"vendor", "node_modules", "venv", "site-packages", "third_party", "__pycache__"})
_PROSE = re.compile(r"""\s*+(?:#|//)|[\s"-]*+(?:description|summary|message|content|title)"?\s*+[:=]""")


@dataclass(frozen=True)
class File:
    path: Path
    named: bool  # asked for by name, not come across in a folder


@dataclass(frozen=True)
class Interest:
    """What makes a file lint's business."""

    mentions: re.Pattern[str]
    metrics: re.Pattern[str]  # the start of a metric's name


def matches(path: Path, pattern: str) -> bool:
    """Whether a pattern names this file or a folder above it, from the current folder."""
    relative = Path(os.path.relpath(path))
    return any(fnmatch(each.as_posix(), Path(pattern).as_posix()) for each in (path, relative, *relative.parents))


def find(paths: Sequence[Path], exclude: Sequence[str], on_error: Callable[[OSError], None]) -> list[File]:
    if missing := next((path for path in paths if not path.exists()), None):
        raise UsageError(f"{missing}: no such file or folder")
    found = [File(path, named=True) for path in paths if not path.is_dir()]
    found += [File(path, named=False) for folder in paths if folder.is_dir() for path in _under(folder, on_error)]
    once = {file.path.resolve(): file for file in reversed(found)}.values()
    kept = (file for file in once if not any(matches(file.path, pattern) for pattern in exclude))
    return sorted(kept, key=lambda file: file.path)


def _under(top: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _VENDORED]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())


def _content(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _text(content: bytes) -> SourceText:
    return SourceText.at(content.decode("utf-8-sig").replace("\r\n", "\n"), 1, verbatim=True)


class Reader:
    def __init__(self, interest: Interest) -> None:
        self._interest = interest
        self._modules: dict[Path, list[evaluation.File]] = {}

    def read(self, file: File) -> list[Item]:
        """What the file holds. One that was not asked for by name is parsed only if it looks like our business."""
        try:
            content = _content(file.path)
            # Without its zeros, a file in UTF-16 shows what it is about, and can be refused by name.
            glance = content.replace(b"\0", b"").decode(errors="replace")
            if not (file.named or self._is_of_interest(file.path, glance)):
                return []
            if len(content) > MAX_BYTES:
                return [Unread(0, f"larger than the limit of {MAX_BYTES // 1_000_000} MB", broken=True)]
            text = _text(content)
            items = list(self._items(file.path, text))
        except OSError as error:
            return [Unread(0, str(error.strerror), broken=True)]
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            return [Unread(line, f"{error.reason}; save the file as UTF-8", broken=True)]
        except RecursionError:
            return [Unread(0, "nested too deeply to be a dashboard, a rule or a policy", broken=True)]
        return items + self._overlooked(file.path, text, items)

    def _is_of_interest(self, path: Path, glance: str) -> bool:
        if path.suffix in _TERRAFORM and re.search(r'"(datadog|grafana|mimir)_', glance):
            glance += "".join(each.source for each in self._module(path.parent))
        holds_queries = path.suffix == ".promql" or formats.HOLDS_QUERIES.search(glance)
        return bool(self._interest.metrics.search(glance) or (holds_queries and self._interest.mentions.search(glance)))

    def _items(self, path: Path, text: SourceText) -> Iterator[Item]:
        is_template = path.suffix.lower() in _TEMPLATES
        suffix = (Path(path.stem) if is_template else path).suffix.lower()
        if suffix == ".promql" or (suffix == ".txt" and "\n" not in text.strip() and datadog.QUERY.search(text)):
            comments = " ".join(re.findall(r"^#(.*)", text, re.MULTILINE)[:1])
            yield replace(rules.query(text, "query", path.stem), caption=f"{path.stem} {comments}")
        elif suffix in _TERRAFORM:
            yield from readers.read_text(text, partial(formats.from_hcl, neighbours=self._module(path.parent)))
        elif parser := formats.BY_SUFFIX.get(suffix):
            yield from (readers.read_template if is_template else readers.read_text)(text, parser)
        elif suffix not in _PROGRAMS and (parser := formats.parser_for(text)):
            yield from (readers.read_template if is_template else readers.read_guessed)(text, parser)

    def _module(self, folder: Path) -> list[evaluation.File]:
        """The files of a Terraform module that define variables or locals. A broken one is reported in its own turn."""
        if folder not in self._modules:
            self._modules[folder] = []
            for path in sorted(each for each in folder.iterdir() if each.suffix in _TERRAFORM and each.is_file()):
                with suppress(OSError, UnicodeError, Unreadable):
                    if re.search(rb"\b(variable|locals)\b", content := _content(path)) and len(content) <= MAX_BYTES:
                        self._modules[folder].append(evaluation.File(_text(content)))
        return self._modules[folder]

    def _overlooked(self, path: Path, text: str, items: list[Item]) -> list[Item]:
        """The first line that seems to query a metric which no reader came across."""
        if any(isinstance(item, Unread) for item in items):
            return []
        name = rf"(?:{self._interest.metrics.pattern})[\w.]{{0,200}}+"
        read = set(re.findall(name, " ".join(item.text for item in items if isinstance(item, Query)), re.IGNORECASE))
        suffix = path.suffix.lower()
        # A list of metrics to keep has their names too, but no operator, bracket or function beside them.
        in_a_query = rf"({name})(?<!\.)(?=\s*+[{{\[<>/*+]|\s++[-=!])|\w\(({name})"
        queried = re.compile(f"({name})" if suffix in _GENERATORS else in_a_query, re.IGNORECASE)
        for number, line in enumerate(text.split("\n"), start=1):
            found = (each[1] or each[2] for each in queried.finditer(line))
            if (unread := next((each for each in found if each not in read), None)) and not _PROSE.match(line):
                cause = f"lint does not run {suffix} files" if suffix in _PROGRAMS else "lint finds no query there"
                return [Unread(number, f"it names {unread}, but {cause}")]
        return []
