"""A journal that a running study appends to. Several studies may share one."""

import json
import math
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import Self

from filelock import FileLock

from imbalance_sk._files import write_whole
from imbalance_sk.exceptions import JournalError
from imbalance_sk.io._journal._description import (
    Roster,
    setup_as_json,
    write_description,
    write_target,
)
from imbalance_sk.io._journal._folder import folder_of
from imbalance_sk.io._journal._lines import Entry, line_of, read_entries
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import Extent, InFile, Setup

# A write survives the process at once. Forcing each one to the disk would slow cheap trials.
_SECONDS_BETWEEN_SYNCS = 1.0
_SECONDS_TO_WAIT_FOR_THE_LOCK = 120


class Journal(ExitStack):
    """An open journal.

    Parameters
    ----------
    path : path
    seed : int
        The study's seed.
    resumes_seed : bool
        Whether the seed of the journal's last study replaces `seed`.

    Attributes
    ----------
    entries : list of Entry
        The lines that it held when it was opened.
    """

    def __init__(self, path: str | os.PathLike[str], seed: int, *, resumes_seed: bool) -> None:
        super().__init__()
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"journal must be a file's path, such as 'study.jsonl', got {path!r}.")
        self.path = Path(path).expanduser().resolve()
        self.folder, self.seed, self._resumes_seed = folder_of(self.path), seed, resumes_seed
        self.lock_path = Path(f"{self.path}.lock")
        self._predictions: FileIO | None = None
        self._target_file: str | None = None
        self._started, self._synced = time.time(), -math.inf

    def __enter__(self) -> Self:
        try:
            self._open()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError) and not isinstance(error, JournalError):
                raise JournalError(
                    f"journal={str(self.path)!r} cannot be written: {error}. Pass a file in a "
                    "writable folder that exists."
                ) from error
            raise
        self.callback(self._close_predictions)
        self.callback(self._sync)
        return self

    def _open(self) -> None:
        if not self.path.parent.is_dir():
            raise OSError("its folder does not exist")
        if self.path.exists() and not self.path.is_file():
            raise OSError("it is not a regular file")
        self.entries = read_entries(self.path) if self.path.exists() else []
        self._lock = FileLock(self.lock_path, _SECONDS_TO_WAIT_FOR_THE_LOCK, poll_interval=0.002)
        with self._lock:
            is_new = not self.path.exists()
            self._file = self.enter_context(FileIO(self.path, "a+"))
            self._mend_last_line()
            self.folder.mkdir(exist_ok=True)
            # Settled under the lock, so that the folds of a nested search agree on one seed.
            seed_file = self.folder / "seed"
            if self._resumes_seed and not is_new:
                self.seed = self.entries[-1].study_seed if self.entries else self.seed
                with suppress(OSError, ValueError):
                    self.seed = int(seed_file.read_text())
            write_whole(seed_file, str(self.seed).encode())

    def _mend_last_line(self) -> None:
        """End or cut off a line that a killed writer left open. The lock must be held."""
        if not (size := self._file.seek(0, os.SEEK_END)):
            return
        self._file.seek(size - 1)
        if self._file.read(1) == b"\n":
            return
        tail = self.path.read_bytes().rpartition(b"\n")[2]
        try:
            json.loads(tail)
        except ValueError:
            self._file.truncate(size - len(tail))
        else:
            _append(self._file, b"\n")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JournalError(
                f"The journal {self.path} cannot be written: {error}. Free some disk space and run "
                "the study again; it will resume."
            ) from error

    def describe(self, identity: str, setup: Setup, roster: Roster) -> None:
        """Write what a reader needs besides the lines. A study run again replaces its own file."""
        with self._writing():
            self._target_file = self._target_file or write_target(self.folder, setup)
            path = self.folder / f"study-{identity[:16]}.json"
            write_description(path, self._started, setup_as_json(setup, self._target_file), roster)

    def append(self, entry: Entry, predictions: Predictions | None) -> InFile | None:
        """Write a trial's predictions and then its line, and return where the former lie."""
        stored = None
        with self._writing():
            if predictions is not None:
                stored = self._store(predictions)
                file = f"{self.folder.name}/{stored.path.name}"
                entry = replace(entry, file=file, extent=stored.extent)
            line = line_of(entry)
            with self._lock:
                self._mend_last_line()
                _append(self._file, line)
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            self._sync()
        return stored

    def _store(self, predictions: Predictions) -> InFile:
        if self._predictions is None:  # a file of its own, so that writers never wait
            self._predictions_path = self.folder / f"predictions-{uuid.uuid4().hex[:16]}.bin"
            self._predictions = FileIO(self._predictions_path, "a+")
        extent, content = Extent.of(predictions, self._predictions.seek(0, os.SEEK_END))
        _append(self._predictions, content)
        return InFile(self._predictions_path, extent)

    def _sync(self) -> None:
        with self._writing():
            for file in (self._predictions, self._file):
                if file is not None:
                    os.fsync(file.fileno())
        self._synced = time.monotonic()

    def _close_predictions(self) -> None:
        if self._predictions is not None:
            self._predictions.close()


def _append(file: FileIO, content: bytes) -> None:
    """Write all of `content`, or none of it."""
    size, rest = file.seek(0, os.SEEK_END), memoryview(content)
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        with suppress(OSError):
            file.truncate(size)
        raise
