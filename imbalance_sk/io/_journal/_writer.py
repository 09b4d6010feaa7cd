"""A journal that a running study appends to. Several studies may share one."""

import json
import math
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import Self

from filelock import FileLock

from imbalance_sk._files import append_whole, write_whole
from imbalance_sk.exceptions import JournalError
from imbalance_sk.io._journal._description import (
    Description,
    Roster,
    StudyFile,
    description_of,
    read_description,
)
from imbalance_sk.io._journal._folder import folder_of
from imbalance_sk.io._journal._lines import Entry, line_of, read_entries, scores_as_json
from imbalance_sk.io._journal._reader import trial_for
from imbalance_sk.io._journal._setup import setup_as_json, write_rows
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import InFile, Record, Setup, Status, append_predictions

# A write survives the process at once. Forcing each one to the disk would slow cheap trials.
_SECONDS_BETWEEN_SYNCS = 1.0
_SECONDS_TO_WAIT_FOR_THE_LOCK = 120


class Journal:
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
    outputs : dict
        The files that parameters name and training writes, with the digests that keys give them.
    """

    def __init__(self, path: str | os.PathLike[str], seed: int, *, resumes_seed: bool) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"journal must be a file's path, such as 'study.jsonl', got {path!r}.")
        self.path = Path(path).expanduser().resolve()
        self.folder, self.seed, self._resumes_seed = folder_of(self.path), seed, resumes_seed
        self.lock_path = Path(f"{self.path}.lock")
        self.outputs: dict[str, str] = {}
        self._lock = FileLock(self.lock_path, _SECONDS_TO_WAIT_FOR_THE_LOCK, poll_interval=0.002)
        # A file of its own, so that writers never wait.
        self._predictions_path = self.folder / f"predictions-{uuid.uuid4().hex[:16]}.bin"
        self._predictions: FileIO | None = None
        self._rows_file: str | None = None
        self._earlier_run: tuple[bytes, Description] | None = None
        self._is_described = False
        self._started, self._synced = time.time(), -math.inf

    def __enter__(self) -> Self:
        try:
            self._open()
        except JournalError:
            raise
        except OSError as error:
            raise JournalError(
                f"journal={str(self.path)!r} cannot be written: {error}. Pass a file in a "
                "writable folder that exists."
            ) from error
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._sync()
        finally:
            if self._predictions is not None:
                self._predictions.close()

    def _open(self) -> None:
        if not self.path.parent.is_dir():
            raise OSError("its folder does not exist")
        if self.path.exists() and not self.path.is_file():
            raise OSError("it is not a regular file")
        self.entries = read_entries(self.path) if self.path.exists() else []
        with self._lock:
            is_new = not self.path.exists()
            with self._appending():
                self.folder.mkdir(exist_ok=True)
            # Settled under the lock, so that the folds of a nested search agree on one seed.
            seed_file = self.folder / "seed"
            if self._resumes_seed and not is_new:
                if self.entries:
                    self.seed = self.entries[-1].study_seed
                with suppress(OSError, ValueError):
                    self.seed = int(seed_file.read_text())
            write_whole(seed_file, str(self.seed).encode())
            if is_new:
                (self.folder / "outputs.json").unlink(missing_ok=True)
            self.outputs = self._read_outputs()

    @contextmanager
    def _appending(self) -> Iterator[FileIO]:
        """Open the file for one write under the lock, after ending any torn last line.

        On NFS, a host learns a file's length when it opens the file, and sends its writes when it
        closes it. A file that stayed open would append over the lines of other hosts.
        """
        with self._lock, FileIO(self.path, "a+") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                tail = self.path.read_bytes().rpartition(b"\n")[2]
                try:
                    json.loads(tail)
                except ValueError:
                    file.truncate(size - len(tail))
                else:
                    append_whole(file, b"\n")
            yield file

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JournalError(
                f"The journal {self.path} cannot be written: {error}. Free some disk space and run "
                "the study again; it will resume."
            ) from error

    def _read_outputs(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.folder / "outputs.json").read_bytes()))
        except (OSError, ValueError):  # then they count as inputs, which is safe
            return {}

    def note_outputs(self, digests: Mapping[str, str]) -> None:
        """Tell later runs. This one's keys have been settled."""
        if digests:
            with self._writing(), self._lock:
                outputs = {**digests, **self._read_outputs()}
                write_whole(self.folder / "outputs.json", json.dumps(outputs))

    def describe(
        self, identity: str, setup: Setup, roster: Roster, finished: Record | None
    ) -> StudyFile:
        """Write a study's file. A study that is run again replaces its own."""
        path = self.folder / f"study-{identity}.json"
        with self._writing():
            if not self._is_described:
                self._rows_file, self._is_described = write_rows(self.folder, setup), True
                with suppress(OSError, ValueError):  # there is none, or none that can be read
                    content = path.read_bytes()
                    self._earlier_run = content, read_description(content)
            if self._earlier_run is not None:
                content, earlier = self._earlier_run
                if self._replaces_lines(earlier.roster, roster):
                    aside = self.folder / f"study-{identity}-{uuid.uuid4().hex[:8]}.json"
                    write_whole(aside, content)
                    self._earlier_run = None
                elif earlier.evaluation is not None:
                    is_retracing = roster.addresses.items() <= earlier.roster.addresses.items()
                    if finished is None and is_retracing:
                        # The earlier file stays, so that an interruption loses nothing.
                        return StudyFile(path, self._started)
                    if finished is not None and self._ends_alike(earlier, finished):
                        finished = replace(finished, evaluation=earlier.evaluation)
            stored_setup = setup_as_json(setup, self._rows_file)
            write_whole(path, description_of(self._started, stored_setup, roster, finished))
        return StudyFile(path, self._started)

    def _replaces_lines(self, earlier: Roster, roster: Roster) -> bool:
        """Tell whether a run has other results for the same trials, and so is another study."""
        ours = roster.addresses
        replaced = {a for name, a in earlier.addresses.items() if ours.get(name, a) != a}
        return bool(replaced) and any(
            entry.address in replaced and entry.trial.status is not Status.FAILED
            for entry in self.entries
        )

    def _ends_alike(self, earlier: Description, finished: Record) -> bool:
        """Tell whether a run has an earlier one's scores and choice, and so the same winner."""
        lines, theirs = defaultdict(list), {}
        for entry in self.entries:
            lines[entry.address].append(entry)
        for name, address in earlier.roster.addresses.items():
            if found := trial_for(name, earlier.roster, lines[address]):
                theirs[name] = scores_as_json(found[0].scores)
        ours = {trial.id: scores_as_json(trial.scores) for trial in finished.trials}
        return ours == theirs and finished.chosen == earlier.chosen

    def append(self, entry: Entry, predictions: Predictions | None) -> InFile | None:
        """Write a trial's predictions and then its line, and return where the former lie."""
        stored = None
        with self._writing():
            if predictions is not None:
                if self._predictions is None:
                    self._predictions = FileIO(self._predictions_path, "a+")
                extent = append_predictions(self._predictions, predictions)
                stored = InFile(self._predictions_path, extent)
                name = f"{self.folder.name}/{self._predictions_path.name}"
                entry = replace(entry, file=name, extent=extent)
            line = line_of(entry)
            with self._appending() as file:
                append_whole(file, line)
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            self._sync()
        return stored

    def _sync(self) -> None:
        with self._writing():
            if self._predictions is not None:
                os.fsync(self._predictions.fileno())
            with self._appending() as file:
                os.fsync(file.fileno())
        self._synced = time.monotonic()
