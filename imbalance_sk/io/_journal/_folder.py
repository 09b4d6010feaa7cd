"""The folder beside a journal, which holds its predictions and describes its studies."""

import warnings
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO

from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.io._journal._lines import Entry
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import InFile


def folder_of(journal: Path) -> Path:
    return journal.with_name(f"{journal.name}.data")


def folder_named_in(journal: Path, file: str) -> Path:
    """Return the folder that a line points to, which differs once the journal is renamed."""
    return journal.parent / PurePosixPath(file).parent.name


def predictions_path(journal: Path, file: str) -> Path:
    name = PurePosixPath(file).name
    own = folder_of(journal) / name
    return own if own.exists() else folder_named_in(journal, file) / name


class PredictionReader(ExitStack):
    """Reads the predictions that lines point to, and notes the files that fail."""

    def __init__(self, journal: Path) -> None:
        super().__init__()
        self._journal = journal
        self._paths: dict[str, Path] = {}
        self._open: tuple[Path, IO[bytes]] | None = None
        self._n_lost: dict[Path, int] = {}

    def read(self, entry: Entry) -> tuple[Predictions, InFile] | None:
        if entry.file is None or entry.extent is None:
            return None
        if entry.file not in self._paths:
            self._paths[entry.file] = predictions_path(self._journal, entry.file)
        path = self._paths[entry.file]
        try:
            if self._open is None or self._open[0] != path:
                self._open = None
                self.close()
                self._open = path, self.enter_context(path.open("rb"))
            return entry.extent.read(self._open[1]), InFile(path, entry.extent)
        except (OSError, ValueError, TypeError):
            self._n_lost[path] = self._n_lost.get(path, 0) + 1
            return None

    def warn_of_losses(self, consequence: str) -> list[str]:
        notes = [
            f"The predictions file {path} is {'damaged' if path.exists() else 'missing'}. "
            f"{n_lost:,} of the trials in it {consequence}."
            for path, n_lost in self._n_lost.items()
        ]
        self._n_lost.clear()
        for note in notes:
            warnings.warn(note, JournalWarning, stacklevel=4)
        return notes
