"""The files that a user names, alone or by their folders."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from allocgauge.errors import UsageError

_VENDORED = frozenset({"vendor", "node_modules", "venv", "site-packages", "third_party", "__pycache__"})


@dataclass(frozen=True)
class InputFile:
    path: Path
    named: bool  # the user named it, as opposed to a folder that holds it


def input_files(
    paths: Sequence[Path], suffixes: Collection[str], on_error: Callable[[OSError], None]
) -> list[InputFile]:
    """The named files, and the files in the named folders that have one of the suffixes. Each is listed once."""
    if missing := next((path for path in paths if not path.exists()), None):
        raise UsageError(f"{missing}: no such file or folder")
    listed = [InputFile(path, named=True) for path in paths if not path.is_dir()]
    for folder in filter(Path.is_dir, paths):
        listed += [InputFile(path, named=False) for path in _under(folder, tuple(suffixes), on_error)]
    return sorted({file.path.resolve(): file for file in reversed(listed)}.values(), key=lambda file: file.path)


def _under(top: Path, suffixes: tuple[str, ...], on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _VENDORED]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.name.lower().endswith(suffixes) and path.is_file())
