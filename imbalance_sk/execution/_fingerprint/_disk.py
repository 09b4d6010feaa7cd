"""The content of files and folders, as it was when first seen."""

import glob
import hashlib
import os
import re
import stat
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from imbalance_sk.execution._fingerprint._parts import Untraceable

# Beyond these, reading would stall a study, and sizes and times stand for the content.
_MOST_BYTES_READ = 2**31
_MOST_FILES_READ = 20_000
_MOST_FILES_LISTED = 500_000
_CLUTTER = {"__pycache__", ".git", ".ipynb_checkpoints", ".DS_Store"}
_PATH_MARKS = re.compile(r"[/\\]|\.\w+$")


def is_word(text: str) -> bool:
    """Tell whether a string has neither a separator nor an extension."""
    return not _PATH_MARKS.search(text)


class Disk:
    """Takes absolute paths. An ignored file, an empty one and a missing one are all alike."""

    def __init__(self, ignored_paths: Iterable[str | os.PathLike[str]]) -> None:
        self.working_folder = os.getcwd()
        self._ignored = {os.path.realpath(path) for path in ignored_paths}
        self._ignored_folders = tuple(os.path.join(path, "") for path in self._ignored)
        script = getattr(sys.modules.get("__main__"), "__file__", None) or os.curdir
        self._shared = {
            os.path.realpath(p) for p in (tempfile.gettempdir(), os.path.expanduser("~"))
        }
        self._workplaces = [os.path.join(os.path.realpath(p), "") for p in (os.curdir, script)]
        above = {str(folder) for place in self._workplaces for folder in Path(place).parents[:-1]}
        self.project_folders = sorted({self.working_folder, *above})
        self._statuses: dict[str, os.stat_result | None] = {}
        self._listings: dict[str, list[str]] = {}
        self._matches: dict[tuple[str, str], list[str]] = {}
        self._hashes: dict[str, str] = {}
        self._contents: dict[tuple[str, frozenset[str]], str] = {}

    def exists(self, path: str) -> bool:
        return self._status(path) is not None

    def is_folder(self, path: str) -> bool:
        status = self._status(path)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def is_workplace(self, path: str) -> bool:
        """Tell whether a folder holds the script or its working folder, and so its outputs."""
        if not self.is_folder(path):
            return False
        folder = os.path.join(os.path.realpath(path), "")
        return self.is_shared(path) or any(place.startswith(folder) for place in self._workplaces)

    def is_shared(self, folder: str) -> bool:
        """Tell whether this is the home or temporary folder, where every program writes."""
        return os.path.realpath(folder) in self._shared

    def listing(self, folder: str) -> list[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = sorted(set(os.listdir(folder)) - _CLUTTER)
            except OSError:  # then the user's code cannot list it either
                self._listings[folder] = []
        return self._listings[folder]

    def matches(self, folder: str, pattern: str) -> list[str]:
        if (folder, pattern) not in self._matches:
            names = glob.glob(pattern, root_dir=folder, recursive=True)
            self._matches[folder, pattern] = [os.path.join(folder, name) for name in names]
        return self._matches[folder, pattern]

    def content(self, path: str, without: frozenset[str] = frozenset()) -> str:
        """Digest a file or a folder. The result is empty if it holds nothing."""
        if (path, without) not in self._contents:
            files = [file for file in self._files(path) if file not in without]
            names = [file.removeprefix(path) for file in files]
            self._contents[path, without] = self._digest(names, files)
        return self._contents[path, without]

    def content_of_all(self, paths: Collection[str]) -> str:
        files = [file for path in sorted(paths) for file in self._files(path)]
        return self._digest([os.path.basename(file) for file in files], files)

    def _status(self, path: str) -> os.stat_result | None:
        if path not in self._statuses:
            self._statuses[path] = None
            try:
                status = os.stat(path)
            except (OSError, ValueError):  # most strings are no paths at all
                return None
            real = os.path.realpath(path)
            ignored = real in self._ignored or real.startswith(self._ignored_folders)
            if not ignored and not path.startswith(("/dev/std", "/dev/fd", "/proc/", "/sys/")):
                self._statuses[path] = status
        return self._statuses[path]

    def _files(self, top: str) -> Iterator[str]:
        pending, entered, n_seen = [top], set(), 0
        while pending:
            path = pending.pop()
            status = self._status(path)
            if status is None:
                continue
            if stat.S_ISREG(status.st_mode) and status.st_size:
                yield path
            elif stat.S_ISDIR(status.st_mode) and os.path.realpath(path) not in entered:
                entered.add(os.path.realpath(path))
                names = self.listing(path)
                n_seen += len(names)
                if n_seen > _MOST_FILES_LISTED:
                    raise Untraceable(
                        f"the folder {top} holds over {_MOST_FILES_LISTED:,} files. "
                        "Name the files or the subfolder that are read"
                    )
                pending += (os.path.join(path, name) for name in names)

    def _digest(self, names: list[str], files: list[str]) -> str:
        if not files:
            return ""
        statuses = [status for file in files if (status := self._statuses[file])]
        small = len(files) <= _MOST_FILES_READ
        small = small and sum(status.st_size for status in statuses) <= _MOST_BYTES_READ
        digest = hashlib.sha256()
        for name, file, status in zip(names, files, statuses, strict=True):
            stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            digest.update(ascii((name, self._hash(file) if small else stamp)).encode())
        return digest.hexdigest()

    def _hash(self, file: str) -> str:
        if file not in self._hashes:
            try:
                with open(file, "rb") as stream:
                    self._hashes[file] = hashlib.file_digest(stream, "sha256").hexdigest()
            except OSError as error:
                raise Untraceable(f"the file {file} cannot be read ({error.strerror})") from error
        return self._hashes[file]
