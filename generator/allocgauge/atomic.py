"""Writing one file so that a failure leaves it as it was."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def write_text(path: Path, text: str) -> None:
    with naming(path):
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, cannot be replaced
            path.write_text(text, encoding="utf-8")
            return
        target = Path(os.path.realpath(path))  # a link stays a link
        with TemporaryDirectory(prefix=".allocgauge-", dir=target.parent) as staging:
            staged = Path(staging, target.name)
            with staged.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, staged)
            staged.replace(target)


def check_writable(path: Path) -> None:
    """Raises the error that `write_text` would, as far as that can be told without changing the file."""
    with naming(path):
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if path.is_file() or not path.exists():
            TemporaryDirectory(prefix=".allocgauge-", dir=Path(os.path.realpath(path)).parent).cleanup()


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Makes any OSError name `path`. A full disk's error names no file, and others would name the staged copy."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
