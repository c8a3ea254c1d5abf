"""Reads the files that `advise` makes a diff for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from allocgauge.errors import UsageError
from allocgauge.inputs import input_files
from allocgauge.tables.text import printable

MOST_MB_EACH, MOST_MB_IN_ALL = 1, 20
_MB = 1_000_000
_OUTSIDE = "it is outside the working folder, where `git apply` cannot reach; run advise from a folder above it"


def read_files(paths: Sequence[Path], suffixes: Sequence[str], caution: Callable[[str], None]) -> dict[str, str]:
    """Each file's text, by its path from the working folder. Links are followed, since `git apply` follows none.

    A named file that cannot be used is an error, and one that was found in a folder is a caution.
    """
    if not suffixes:
        raise UsageError("--files: the config turns off every pack that can edit files")
    here, files, size = Path.cwd().resolve(), {}, 0
    if outside := next((path for path in paths if path.exists() and not path.resolve().is_relative_to(here)), None):
        raise UsageError(printable(f"{outside}: {_OUTSIDE}"))
    for file in input_files(paths, suffixes, lambda error: caution(f"{error.filename} is not read: {error.strerror}")):
        try:
            content = _content(real := file.path.resolve(), here)
        except OSError as error:
            if file.named:
                raise UsageError(printable(f"{file.path}: {error.strerror or error}")) from None
            caution(f"{file.path} is not read: {error.strerror or error}")
            continue
        if (size := size + len(content)) > MOST_MB_IN_ALL * _MB:
            raise UsageError(f"--files: more than the limit of {MOST_MB_IN_ALL} MB in all; name fewer folders")
        files[real.relative_to(here).as_posix()] = content.decode(errors="surrogateescape")
    if not files:
        raise UsageError(f"--files: no file that can be read ends in {' or '.join(suffixes)}; name the files")
    return files


def _content(path: Path, here: Path) -> bytes:
    if not path.is_relative_to(here):
        raise OSError(_OUTSIDE)
    if not path.is_file():
        raise OSError("it is not a regular file")
    if path.stat().st_size > MOST_MB_EACH * _MB:
        raise OSError(f"it is larger than the limit of {MOST_MB_EACH} MB")
    return path.read_bytes()
