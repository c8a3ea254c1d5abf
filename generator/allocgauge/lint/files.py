"""Which files to read, and reading one."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from allocgauge.errors import UsageError
from allocgauge.lint import formats, readers
from allocgauge.lint.items import Item
from allocgauge.lint.readers import rules
from allocgauge.lint.values import Text
from allocgauge.yamlfile import MAX_BYTES

_BARE_QUERY = ".promql"
_SUFFIXES = frozenset({*formats.BY_SUFFIX, _BARE_QUERY})
_VENDORED = frozenset({"vendor", "node_modules", "venv", "site-packages", "third_party", "__pycache__"})


class Unrendered(Exception):
    """A folder holds a template, such as a Helm chart's. That is no fault, but it goes unchecked."""


@dataclass(frozen=True)
class File:
    path: Path
    named: bool  # asked for by name, not come across in a folder


def matches(path: Path, pattern: str) -> bool:
    """Whether a pattern names this file or a folder above it, from the current folder."""
    relative = Path(os.path.relpath(path))
    return any(fnmatch(each.as_posix(), Path(pattern).as_posix()) for each in (path, relative, *relative.parents))


def find(paths: Sequence[Path], exclude: Sequence[str]) -> list[File]:
    if missing := next((path for path in paths if not path.exists()), None):
        raise UsageError(f"{missing}: no such file or folder")
    found = [File(path, named=True) for path in paths if not path.is_dir()]
    found += [File(path, named=False) for folder in paths if folder.is_dir() for path in _under(folder)]
    once = {file.path.resolve(): file for file in reversed(found)}.values()
    kept = (file for file in once if not any(matches(file.path, pattern) for pattern in exclude))
    return sorted(kept, key=lambda file: file.path)


def _under(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _VENDORED]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())


def read(file: File, of_interest: re.Pattern[str]) -> list[Item]:
    """What the file holds. One that was not asked for by name is parsed only if it looks like our business."""
    suffix = file.path.suffix.lower()
    try:
        with file.path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        glance = content.decode(errors="replace")
        holds_queries = suffix == _BARE_QUERY or formats.HOLDS_QUERIES.search(glance)
        if not file.named and not (holds_queries and of_interest.search(glance)):
            return []
        if len(content) > MAX_BYTES:
            raise UsageError(f"{file.path}: larger than the limit of {MAX_BYTES // 1_000_000} MB")
        text = Text.at(content.decode("utf-8-sig").replace("\r\n", "\n"), 1, verbatim=True)
        if suffix == _BARE_QUERY:
            return [rules.query(text, "query", file.path.stem)]
        return list(readers.read(formats.BY_SUFFIX.get(suffix, formats.embedded)(text)))
    except OSError as error:
        raise UsageError(f"{file.path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file.path}:{line}: {error.reason}; save the file as UTF-8") from None
    except RecursionError:
        raise UsageError(f"{file.path}: nested too deeply to be a dashboard, a rule or a policy") from None
    except formats.Unreadable as error:
        if not file.named and formats.TEMPLATED.search(glance):
            raise Unrendered(f"{file.path}: passed over: it is a template, so lint what it renders to") from None
        raise UsageError(f"{file.path}:{error.line}: {error}") from None
