"""Predictions as raw bytes, in memory up to a limit and in files beyond it."""

import math
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from imbalance_sk._files import append_whole
from imbalance_sk.exceptions import JournalError
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials._trial import Loadable

MOST_BYTES_IN_MEMORY = 10**9


@dataclass(frozen=True, slots=True)
class Extent:
    """Where one trial's arrays lie in a file, one after another in C order."""

    offset: int
    crc32: int
    arrays: Mapping[str, tuple[str, tuple[int, ...]]]
    """By name, the dtype and the shape."""

    def read(self, file: IO[bytes]) -> Predictions:
        """Raise ValueError where the bytes are not those that were written."""
        file.seek(self.offset)
        arrays, checksum = {}, 0
        for name, (dtype, shape) in self.arrays.items():
            content = file.read(np.dtype(dtype).itemsize * math.prod(shape))
            checksum = zlib.crc32(content, checksum)
            arrays[name] = np.frombuffer(content, dtype).reshape(shape)
        if checksum != self.crc32:
            raise ValueError("the checksum differs")
        return Predictions(**arrays)


@dataclass(frozen=True, slots=True)
class InFile:
    """Predictions in a journal's folder, or in a study's scratch file."""

    source: "Path | _Scratch"
    extent: Extent

    def load(self) -> Predictions:
        if isinstance(self.source, _Scratch):
            with self.source.lock:
                return self.extent.read(self.source.file)
        try:
            with self.source.open("rb") as file:
                return self.extent.read(file)
        except (OSError, ValueError) as error:
            raise JournalError(
                f"The predictions file {self.source} cannot be read: {error}."
            ) from error

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """A pickle holds the values, so that it works without the file."""
        loaded = self.load()
        return Predictions, (loaded.labels, loaded.probabilities, loaded.decisions)


class _Scratch:
    """A file without a name, which the system removes however the process ends."""

    def __init__(self) -> None:
        # Unbuffered, so that a full disk shows at the write that meets it.
        self.file = tempfile.TemporaryFile(buffering=0, prefix="imbalance_sk-")  # noqa: SIM115
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)


class Shelf:
    """Decides where each of a study's predictions is kept."""

    def __init__(self) -> None:
        self._n_bytes = 0
        self._scratch: _Scratch | None = None

    def keep(self, predictions: Predictions, copy: InFile | None) -> Predictions | Loadable:
        """`copy` is where a journal has them already."""
        self._n_bytes += sum(array.nbytes for array in predictions.arrays.values())
        if self._n_bytes <= MOST_BYTES_IN_MEMORY:
            return predictions
        if copy is not None:
            return copy
        try:
            self._scratch = self._scratch or _Scratch()
            with self._scratch.lock:
                extent = append_predictions(self._scratch.file, predictions)
        except OSError as error:
            raise JournalError(
                f"Predictions beyond {MOST_BYTES_IN_MEMORY / 1e9:g} GB go to a temporary file, "
                f"which cannot be written: {error}. Free some disk space, set TMPDIR to a larger "
                "disk, pass a journal on one, or pass keep_predictions='labels'."
            ) from error
        return InFile(self._scratch, extent)


def append_predictions(file: IO[bytes], predictions: Predictions) -> Extent:
    arrays = predictions.arrays
    content = b"".join(array.tobytes() for array in arrays.values())
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    return Extent(append_whole(file, content), zlib.crc32(content), layout)
