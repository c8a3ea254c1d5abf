"""Chooses the files to check, and hands each to the parser and the readers that suit it."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import chain
from pathlib import Path

from allocgauge.inputs import InputFile, input_files
from allocgauge.kit.lint.checks import Query
from allocgauge.lint import formats, readers
from allocgauge.lint.hcl import HclFile
from allocgauge.lint.items import Item, Unread
from allocgauge.lint.languages import datadog
from allocgauge.lint.readers import rules
from allocgauge.lint.values import SourceText, Unreadable
from allocgauge.yamlfile import MAX_BYTES

_TEMPLATES = frozenset({".tpl", ".tmpl", ".tftpl", ".ctmpl", ".gotmpl", ".j2", ".jinja", ".erb", ".template"})
_GENERATORS = frozenset({".jsonnet", ".libsonnet", ".cue"})  # a metric's name in such a file ends up in a query
_PROGRAMS = _GENERATORS | frozenset({".py", ".rb", ".go", ".js", ".ts", ".toml", ".nix"})
# Manuals, logs, scraped pages and Terraform's state quote queries and metrics, but nothing runs them from there.
_QUOTING = (".md", ".mdx", ".rst", ".adoc", ".html", ".log", ".prom", ".om", ".diff", ".patch", ".tfstate", ".backup")
_TERRAFORM = (".tf", ".tofu")
_PROSE = re.compile(r"""\s*+(?:#|//)|[\s"-]*+(?:description|summary|message|content|title)"?\s*+[:=]""")
_KEEP_LIST = re.compile(r"""[\s"-]*+(?:regex|pattern|prefix_filter)"?\s*+[:=]""")


@dataclass(frozen=True)
class Interest:
    """Patterns that tell whether a file's text concerns any pack."""

    mentions: re.Pattern[str]  # a word that suggests it, such as a scheduler's name
    metrics: re.Pattern[str]  # the start of a metric's name
    names: re.Pattern[str]  # a part of a metric's name that any tool keeps, and that names nothing else

    def names_a_metric(self, text: str) -> bool:
        return bool(self.mentions.search(text) and self.names.search(text))


def matches(path: Path, pattern: str) -> bool:
    """Whether the pattern matches the file or a folder above it. Patterns are relative to the current folder."""
    relative = Path(os.path.relpath(path))
    return any(
        fnmatch(candidate.as_posix(), Path(pattern).as_posix()) for candidate in (path, relative, *relative.parents)
    )


def find(paths: Sequence[Path], exclude: Sequence[str], on_error: Callable[[OSError], None]) -> list[InputFile]:
    """The named files, and the files in the named folders, under any suffix. Each is listed once."""
    found = (
        file for file in input_files(paths, [""], on_error) if file.named or file.path.suffix.lower() not in _QUOTING
    )
    return [file for file in found if not any(matches(file.path, pattern) for pattern in exclude)]


def _content(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _text(content: bytes) -> SourceText:
    return SourceText.at(TextIOWrapper(BytesIO(content), "utf-8-sig").read(), 1, verbatim=True)


class Reader:
    def __init__(self, interest: Interest, hcl_suffixes: Collection[str]) -> None:
        self._interest = interest
        self._parsers = formats.BY_SUFFIX | dict.fromkeys(hcl_suffixes, formats.from_hcl)
        self._known_suffixes = {*self._parsers, *_TEMPLATES, *_PROGRAMS, ".promql", ".txt"}
        self._modules: dict[Path, list[HclFile]] = {}

    def read(self, file: InputFile) -> list[Item]:
        """The items in a file. A file that the user did not name is parsed only if its text concerns a pack."""
        is_expected = file.named or file.path.suffix.lower() in self._known_suffixes
        try:
            content = _content(file.path)
        except OSError as error:
            return [Unread(0, str(error.strerror), broken=is_expected)]
        if not is_expected and b"\0\0\0" in content:
            return []  # a program, an archive or a picture
        # Dropping the zero bytes lets the patterns match UTF-16 too, so that such a file is reported, not skipped.
        rough_text = content.replace(b"\0", b"").decode(errors="replace")
        is_of_interest = file.named or self._is_of_interest(file.path, rough_text)
        if not (is_of_interest or self._interest.names_a_metric(rough_text)):
            return []
        items = self._parsed(file.path, content)
        if is_expected and is_of_interest:
            return items
        # The file may be in any format, so it is no fault if it does not parse.
        return [replace(item, broken=False) if isinstance(item, Unread) else item for item in items]

    def _parsed(self, path: Path, content: bytes) -> list[Item]:
        if len(content) > MAX_BYTES:
            return [Unread(0, f"larger than the limit of {MAX_BYTES // 1_000_000} MB", broken=True)]
        try:
            text = _text(content)
            items = [item for item in self._items(path, text) if not self._is_beside_the_point(item)]
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            return [Unread(line, f"{error.reason}; save the file as UTF-8", broken=True)]
        except RecursionError:
            return [Unread(0, "nested too deeply to be a dashboard, a rule or a policy", broken=True)]
        return items + self._overlooked(path, text, items)

    def _is_beside_the_point(self, item: Item) -> bool:
        return isinstance(item, Query) and item.in_unknown_document and not self._interest.metrics.search(item.text)

    def _is_of_interest(self, path: Path, text: str) -> bool:
        if path.suffix in _TERRAFORM and re.search(r'"(datadog|grafana|mimir)_', text):
            text += "".join(neighbour.source for neighbour in self._module(path.parent))
        holds_queries = path.suffix == ".promql" or formats.HOLDS_QUERIES.search(text)
        return bool(self._interest.metrics.search(text) or (holds_queries and self._interest.mentions.search(text)))

    def _items(self, path: Path, text: SourceText) -> Iterator[Item]:
        is_template = path.suffix.lower() in _TEMPLATES
        suffix = (Path(path.stem) if is_template else path).suffix.lower()
        if suffix == ".promql" or (suffix == ".txt" and "\n" not in text.strip() and datadog.QUERY.search(text)):
            comments = " ".join(re.findall(r"^#(.*)", text, re.MULTILINE)[:1])
            yield replace(rules.query(text, "query", path.stem), caption=f"{path.stem} {comments}")
        elif suffix in _TERRAFORM:
            yield from readers.read_text(text, partial(formats.from_hcl, neighbours=self._module(path.parent)))
        elif parser := self._parsers.get(suffix):
            yield from (readers.read_template if is_template else readers.read_text)(text, parser)
        elif suffix not in _PROGRAMS and (parser := formats.parser_for(text)):
            yield from (readers.read_template if is_template else readers.read_guessed)(text, parser)

    def _module(self, folder: Path) -> list[HclFile]:
        """The files of a Terraform module that define variables or locals.

        A broken file is skipped here, and reported when it is checked itself.
        """
        if folder not in self._modules:
            self._modules[folder] = []
            for path in sorted(entry for entry in folder.iterdir() if entry.suffix in _TERRAFORM and entry.is_file()):
                with suppress(OSError, UnicodeError, Unreadable):
                    if re.search(rb"\b(variable|locals)\b", content := _content(path)) and len(content) <= MAX_BYTES:
                        self._modules[folder].append(HclFile(_text(content)))
        return self._modules[folder]

    def _overlooked(self, path: Path, text: str, items: list[Item]) -> list[Item]:
        """A notice for the first line that seems to query a metric which is in none of the queries that were read."""
        if any(isinstance(item, Unread) for item in items):
            return []
        name = rf"(?:{self._interest.metrics.pattern})[\w.]{{0,200}}+"
        read = set(re.findall(name, " ".join(item.text for item in items if isinstance(item, Query)), re.IGNORECASE))
        suffix = path.suffix.lower()
        # A list of metrics to keep has their names too, but no operator, bracket or function beside them.
        in_a_query = rf"({name})(?<!\.)(?=\s*+[{{\[<>/*+]|\s++[-=!])|\w\(({name})"
        queried = re.compile(f"({name})" if suffix in _GENERATORS else in_a_query, re.IGNORECASE)
        # Another tool may write a query in any way. Our own configs for collectors name metrics too, and hold none.
        is_foreign = not items and self._interest.names_a_metric(text) and "allocgauge" not in text
        for number, line in enumerate(text.split("\n"), start=1):
            if line.endswith("| query }}"):  # an alert's message looks a detail up
                continue
            metrics: Iterable[str] = (match[1] or match[2] for match in queried.finditer(line))
            if is_foreign and not _KEEP_LIST.match(line):
                metrics = chain(metrics, filter(self._interest.names.search, re.findall(r"[\w.]{1,200}", line)))
            if (unread := next((metric for metric in metrics if metric not in read), None)) and not _PROSE.match(line):
                cause = f"lint does not run {suffix} files" if suffix in _PROGRAMS else "lint finds no query there"
                return [Unread(number, f"it names {unread}, but {cause}")]
        return []
