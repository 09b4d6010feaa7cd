"""The journal: one JSON line a trial, appended as it ends. The format is in docs/journal.md."""

import functools
import json
import math
import os
import time
import warnings
from contextlib import ExitStack, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from imbalance_sk.exceptions import JournalError, JournalWarning
from imbalance_sk.model_selection._confusions import Confusion
from imbalance_sk.model_selection._trials import Outcome

FORMAT_VERSION = 1
_FORMAT = "imbalance_sk.journal"
_OPENING = json.dumps({"format": _FORMAT})[:-1].encode()
_LIBRARIES = (
    "imbalance-sk",
    "scikit-learn",
    "imbalanced-learn",
    "numpy",
    "scipy",
    "torch",
    "skorch",
)
# A write survives the process at once. Forcing each one to the disk would slow cheap trials.
_SECONDS_BETWEEN_SYNCS = 1.0


@functools.cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


class Journal(ExitStack):
    """An open, locked journal.

    Attributes
    ----------
    seed : int or None
        The seed of the study that wrote the last line.
    """

    def __init__(self, path: Any) -> None:
        super().__init__()
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"journal must be a file's path, such as 'study.jsonl', got {path!r}.")
        self.path = Path(path).expanduser().resolve()
        self.seed: int | None = None
        self._known: dict[str, tuple[Outcome, frozenset[tuple[str, str]]]] = {}
        self._version_sets: dict[Any, frozenset[tuple[str, str]]] = {}
        self._reported = {frozenset(library_versions().items())}
        self._synced = -math.inf

    def __enter__(self) -> Self:
        try:
            if self.path.exists() and not self.path.is_file():
                raise OSError("it is not a regular file")
            self._file = self.enter_context(self.path.open("a+b", buffering=0))
            self.enter_context(FileLock(f"{self.path}.lock", timeout=0))
            self._read()
        except BaseException as error:
            self.close()
            if isinstance(error, Timeout):
                raise JournalError(
                    f"The journal {self.path} is in use by another study. Wait for that one, or "
                    "pass another path."
                ) from None
            if isinstance(error, OSError) and not isinstance(error, JournalError):
                raise JournalError(
                    f"journal={str(self.path)!r} cannot be written: {error}. Pass a file in a "
                    "writable folder that exists."
                ) from error
            raise
        self.callback(self._sync_at_end)
        return self

    def _read(self) -> None:
        self._size = 0
        with self.path.open("rb") as file:
            if not _OPENING.startswith(file.read(len(_OPENING))):
                raise JournalError(f"{self.path} is not a journal. Pass another path as journal.")
            file.seek(0)
            for number, line in enumerate(file, 1):
                try:
                    self._remember(json.loads(line))
                except (ValueError, KeyError, TypeError, AttributeError) as error:
                    if not line.endswith(b"\n"):  # torn by a crash; that trial runs again
                        self._file.truncate(self._size)
                        return
                    if line.strip():
                        raise JournalError(
                            f"Line {number} of the journal {self.path} is damaged ({error!r}). "
                            "Delete that line; its trial will run again."
                        ) from None
                self._size += len(line)
        if self._size and not line.endswith(b"\n"):
            self._write(b"\n")

    def _remember(self, entry: dict[str, Any]) -> None:
        if entry["version"] > FORMAT_VERSION:
            raise JournalError(
                f"The journal {self.path} has format version {entry['version']}, newer than this "
                f"release's {FORMAT_VERSION}. Upgrade imbalance_sk, or pass another path."
            )
        self.seed = entry["study_seed"]
        if entry["status"] == "failed":
            return
        outcome = Outcome(
            entry["status"],
            entry["fit_time"],
            entry["score_time"],
            {name: math.nan if v is None else v for name, v in entry["scores"].items()},
            entry["confusion"] and Confusion.compact(**entry["confusion"]),
            entry["message"],
        )
        libraries = frozenset(entry["libraries"].items())
        self._known[entry["key"]] = outcome, self._version_sets.setdefault(libraries, libraries)

    def recall(self, key: str) -> Outcome | None:
        if key not in self._known:
            return None
        outcome, libraries = self._known[key]
        if libraries not in self._reported:
            self._reported.add(libraries)
            now = library_versions()
            changes = [
                f"{k} {v} (now {now.get(k)})" for k, v in sorted(libraries) if now.get(k) != v
            ]
            if changes:
                warnings.warn(
                    f"Trials reused from {self.path} ran under other versions: "
                    f"{', '.join(changes)}. Pass a new journal to train them again.",
                    JournalWarning,
                    stacklevel=2,
                )
        return outcome

    def append(self, description: dict[str, Any], outcome: Outcome) -> None:
        confusion = outcome.confusion
        entry = {
            "format": _FORMAT,
            "version": FORMAT_VERSION,
            **description,
            "status": outcome.status,
            "message": outcome.message,
            "fit_time": outcome.fit_time,
            "score_time": outcome.score_time,
            "scores": {name: None if math.isnan(v) else v for name, v in outcome.scores.items()},
            "confusion": confusion and {k: v.tolist() for k, v in confusion._asdict().items()},
            "libraries": library_versions(),
        }
        self._write(json.dumps(entry, allow_nan=False).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        try:
            written = 0
            while written < len(line):
                written += self._file.write(line[written:])
            self._size += written
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise JournalError(
                f"The journal {self.path} cannot be written: {error}. Free some disk space and run "
                "the study again; it will resume."
            ) from error

    def _sync_at_end(self) -> None:
        self._synced = -math.inf
        self._write(b"")
