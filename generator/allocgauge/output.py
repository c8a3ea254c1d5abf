"""Keeping a folder in step with the documents, without ever touching a file that allocgauge did not write.

A manifest lists the files that are ours. It holds no checksums, so that changing a setting changes no line of it.
"""

import difflib
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from allocgauge.atomic import naming
from allocgauge.errors import UsageError

MANIFEST = ".allocgauge-manifest"
_HEADER = "# allocgauge manifest, version 1. generate owns these files, and no others."
_STAGING = ".allocgauge-staging"
_INTERIM = f"{MANIFEST}-interim"
_PLAIN_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")


@dataclass(frozen=True)
class FileChange:
    path: str
    old: bytes | None
    new: bytes | None

    @property
    def state(self) -> str:
        return "missing" if self.old is None else "stale" if self.new is None else "changed"

    def diff(self) -> Iterator[str]:
        old, new = ((side or b"").decode(errors="replace").splitlines() for side in (self.old, self.new))
        return difflib.unified_diff(old, new, f"a/{self.path}", f"b/{self.path}", lineterm="")


class Folder:
    def __init__(self, root: Path, files: Mapping[str, str]) -> None:
        self.root = root
        self.wanted = {path: text.encode() for path, text in files.items()}
        self.owned = self._read_manifest()

    def changes(self) -> list[FileChange]:
        wanted = {**self.wanted, MANIFEST: _manifest(set(self.wanted))}
        paths = sorted(self.owned | wanted.keys())
        self._refuse_escapes(paths)
        compared = (FileChange(path, self._read(path), wanted.get(path)) for path in paths)
        return [change for change in compared if change.old != change.new]

    def write(self) -> list[FileChange]:
        """Every file is staged before the first is replaced, so a full disk or a refusal changes nothing."""
        changes = self.changes()
        self._refuse_foreign(changes)
        self._refuse_unwritable(changes)
        if not changes:
            return changes
        files = [change for change in changes if change.path != MANIFEST]
        new = {change.path: change.new for change in files if change.new is not None}
        stale = [change.path for change in files if change.new is None]
        # Old and new files are all listed while the swap lasts, so a run that is killed is finished by the next.
        manifests = {_INTERIM: _manifest(self.owned | self.wanted.keys()), MANIFEST: _manifest(set(self.wanted))}
        staging = self.root / _STAGING
        try:
            _stage(staging, new | manifests)
            (staging / _INTERIM).replace(self.root / MANIFEST)
            for path in stale:
                (self.root / path).unlink()
            for path in new:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (staging / path).replace(self.root / path)
            (staging / MANIFEST).replace(self.root / MANIFEST)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        for path in stale:
            self._remove_empty_folders(path)
        return files

    def _mode(self, path: str) -> int:
        """The path's mode, without following a link, or 0 if nothing is there."""
        try:
            return (self.root / path).lstat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return 0

    def _read(self, path: str) -> bytes | None:
        """The file's content, or None. CRLF becomes LF, since Git may check text files out with CRLF."""
        if not stat.S_ISREG(self._mode(path)):
            return None
        return (self.root / path).read_bytes().replace(b"\r\n", b"\n")

    def _read_manifest(self) -> set[str]:
        if (content := self._read(MANIFEST)) is None:
            return set()
        header, *paths = content.decode(errors="replace").splitlines() or [""]
        if header != _HEADER:
            raise UsageError(f"{self.root / MANIFEST}:1: not a manifest that this allocgauge can read")
        for number, path in enumerate(paths, start=2):
            if not _PLAIN_PATH.fullmatch(path):
                raise UsageError(
                    f"{self.root / MANIFEST}:{number}: {path!r} is no generated file; restore the manifest"
                )
        return set(paths)

    def _refuse_escapes(self, paths: list[str]) -> None:
        root = self.root.resolve()
        for folder in _folders(paths):
            if not (root / folder).resolve().is_relative_to(root):
                raise UsageError(f"{self.root / folder}: a link that leads out of the output folder")

    def _refuse_foreign(self, changes: list[FileChange]) -> None:
        foreign = [
            self.root / change.path
            for change in changes
            if change.new is not None
            and self._mode(change.path)
            and (change.old is None or not (change.path in self.owned or change.path == MANIFEST))
        ]
        if foreign:
            cause = "allocgauge did not write this; move it away, or choose another folder with -o"
            raise UsageError("\n".join(f"{path}: {cause}" for path in foreign[:10]))

    def _refuse_unwritable(self, changes: list[FileChange]) -> None:
        for folder in map(self.root.joinpath, _folders(change.path for change in changes)):
            existing = next(filter(os.path.lexists, (folder, *folder.parents)))
            if not (existing.is_dir() and os.access(existing, os.W_OK)):
                raise UsageError(f"{existing}: not a folder that can be written to")

    def _remove_empty_folders(self, path: str) -> None:
        with suppress(OSError):  # stops at the first folder that is not empty
            for folder in PurePosixPath(path).parents[:-1]:
                (self.root / folder).rmdir()


def _stage(staging: Path, files: Mapping[str, bytes]) -> None:
    shutil.rmtree(staging, ignore_errors=True)  # what a killed run left
    for folder in _folders(files):
        (staging / folder).mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        shown = MANIFEST if path == _INTERIM else path
        with naming(staging.parent / shown):
            (staging / path).write_bytes(content)


def _folders(paths: Iterable[str]) -> set[str]:
    return {path.rpartition("/")[0] for path in paths}


def _manifest(paths: set[str]) -> bytes:
    return "".join(f"{line}\n" for line in (_HEADER, *sorted(paths))).encode()
