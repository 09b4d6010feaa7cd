"""The content of the files that parameters and columns name, as it was when first seen."""

import hashlib
import os
import re
import stat
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk.execution._fingerprint._origin import package_of

# Beyond these, reading would stall a study, and sizes and times stand for the content.
_MOST_BYTES_READ = 2**31
_MOST_FILES_READ = 20_000
_SAMPLED_ROWS = 32
_CLUTTER = {"__pycache__", ".git", ".ipynb_checkpoints", ".DS_Store"}
_DEVICES = ("/dev/std", "/dev/fd", "/proc/", "/sys/")
_PATH_MARKS = re.compile(r"[/\\]|\.\w+$")
_HUB_NAME_OR_URL = re.compile(r"[\w.-]+/[\w.-]+|\w+://\S+")


class _File(NamedTuple):
    path: str
    size: int
    modified: int
    changed: int


def is_word(text: str) -> bool:
    """Tell whether a string has neither a separator nor an extension."""
    return not _PATH_MARKS.search(text)


def is_hub_name(parameter: str, text: str) -> bool:
    looks_remote = parameter == "model" or _HUB_NAME_OR_URL.fullmatch(text)
    return bool(looks_remote) and not os.path.exists(text)


class Files:
    """An ignored file, an empty one and a missing one are all alike.

    Parameters
    ----------
    ignored : iterable of Path
        Files and folders that never count, such as the journal.
    outputs : mapping
        The paths to which training is known to write, with the digests that they keep for good.
    """

    def __init__(self, ignored: Iterable[Path], outputs: Mapping[str, str]) -> None:
        self.outputs = outputs
        self._ignored = tuple(os.path.join(os.path.realpath(path), "") for path in ignored)
        script = getattr(sys.modules.get("__main__"), "__file__", None) or os.curdir
        places = [Path(os.path.realpath(place)) for place in (os.curdir, script)]
        above = {str(folder) for place in places for folder in place.parents[:-1]}
        self._project_folders = sorted({os.getcwd(), *above})
        shared = (tempfile.gettempdir(), os.path.expanduser("~"), places[0].anchor)
        self._workplaces = set(map(os.path.realpath, (*self._project_folders, *shared)))
        self._listings: dict[str, list[_File]] = {}
        self._contents: dict[str, str] = {}

    def is_workplace(self, path: str) -> bool:
        """Tell whether a folder holds the script or is open to all, and so fills with outputs."""
        return os.path.isdir(path) and os.path.realpath(path) in self._workplaces

    def content(self, path: str) -> str:
        """Digest a file or a folder. The result is empty if it holds nothing."""
        if path in self.outputs:
            return self.outputs[path]
        if path not in self._contents:
            files = self._listings[path] = self._files_in(path)
            self._contents[path] = _digest([file.path.removeprefix(path) for file in files], files)
        return self._contents[path]

    def changed_among(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the former digests of those that have changed. Each path is asked about once."""
        watched = [path for path in paths if path in self._listings]
        return {p: self._contents[p] for p in watched if self._listings.pop(p) != self._files_in(p)}

    def content_of_columns(self, tables: Iterable[object]) -> str | None:
        """Digest the files that these tables' rows name, or return None if they name none."""
        columns = (column for table in tables for column in _columns(table))
        paths = {path for column in columns for path in self._paths_in(column)}
        if not paths:
            return None
        files = [file for path in sorted(paths) for file in self._files_in(path)]
        return _digest([os.path.basename(file.path) for file in files], files)

    def _paths_in(self, column: Sequence[object]) -> Iterator[str]:
        """Yield a column's paths, if a quarter of a sample exist in the project's folders."""
        rows = [row for row in column if isinstance(row, str | os.PathLike)]
        sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
        # Absolute paths give the same finds in every folder, and so are followed once.
        finds = {tuple(self._existing(sample, folder)): folder for folder in self._project_folders}
        for found, folder in finds.items():
            if 4 * len(found) >= len(sample):
                yield from self._existing(rows, folder)

    def _existing(self, rows: Collection[str | os.PathLike[str]], folder: str) -> list[str]:
        names = (os.fspath(row) for row in rows if not isinstance(row, str) or not is_word(row))
        paths = (path_of(name, folder) for name in names)
        return [path for path in paths if os.path.exists(path) and not self.is_workplace(path)]

    def _files_in(self, top: str) -> list[_File]:
        files, pending, entered = [], [top], set()
        while pending:
            path = pending.pop()
            try:
                status, real = os.stat(path), os.path.join(os.path.realpath(path), "")
                if real.startswith(self._ignored) or path.startswith(_DEVICES):
                    continue
                if stat.S_ISREG(status.st_mode) and status.st_size:
                    files.append(
                        _File(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                    )
                elif stat.S_ISDIR(status.st_mode) and real not in entered:
                    entered.add(real)
                    names = sorted(set(os.listdir(path)) - _CLUTTER)
                    pending += (os.path.join(path, name) for name in names)
            except (OSError, ValueError):  # most strings are no paths at all
                continue
        return files


def path_of(name: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name)))


def _digest(names: list[str], files: list[_File]) -> str:
    if not files:
        return ""
    is_small = len(files) <= _MOST_FILES_READ and sum(f.size for f in files) <= _MOST_BYTES_READ
    digest = hashlib.sha256()
    for name, file in zip(names, files, strict=True):
        content: object = file[1:]
        if is_small and os.access(file.path, os.R_OK):
            with open(file.path, "rb") as stream:
                content = hashlib.file_digest(stream, "sha256").hexdigest()
        digest.update(ascii((name, content)).encode())
    return digest.hexdigest()


def _columns(data: Any) -> Iterator[Sequence[object]]:
    library = package_of(type(data))
    if isinstance(data, Mapping):
        for column in data.values():
            yield from _columns(column)
    elif isinstance(data, list | tuple):
        yield from _columns_of_rows(data)
    elif isinstance(data, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        if data.dtype.kind in "OUT" and data.size:
            table = np.atleast_1d(data)
            yield from (column.tolist() for column in table.reshape(len(table), -1).T)
    elif library == "polars":
        columns = data.get_columns() if hasattr(data, "get_columns") else [data]
        yield from (column.to_list() for column in columns if str(column.dtype) == "String")
    elif library == "pyarrow":
        columns = getattr(data, "columns", [data])
        yield from (c.to_pylist() for c in columns if "string" in str(getattr(c, "type", "")))


def _columns_of_rows(rows: Sequence[Any]) -> Iterator[Sequence[object]]:
    first = rows[0] if rows else None
    if isinstance(first, Mapping):
        for key, cell in first.items():
            if isinstance(cell, str | os.PathLike):
                yield [row.get(key) for row in rows if isinstance(row, Mapping)]
    elif isinstance(first, list | tuple):
        for i, cell in enumerate(first):
            if isinstance(cell, str | os.PathLike):
                yield [row[i] for row in rows if isinstance(row, list | tuple) and len(row) > i]
    else:
        yield rows
