"""Predictions as raw bytes, in memory up to a limit and in files beyond it."""

import math
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np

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

    @classmethod
    def of(cls, predictions: Predictions, offset: int) -> tuple[Self, bytes]:
        arrays = predictions.arrays
        content = b"".join(array.tobytes() for array in arrays.values())
        layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
        return cls(offset, zlib.crc32(content), layout), content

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


class _OnDisk:
    def load(self) -> Predictions:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """A pickle holds the values, so that it works without the file."""
        loaded = self.load()
        return Predictions, (loaded.labels, loaded.probabilities, loaded.decisions)


class InFile(_OnDisk):
    def __init__(self, path: Path, extent: Extent) -> None:
        self.path, self.extent = path, extent

    def load(self) -> Predictions:
        try:
            with self.path.open("rb") as file:
                return self.extent.read(file)
        except (OSError, ValueError) as error:
            raise OSError(f"The predictions file {self.path} cannot be read: {error}.") from error


class _Scratch:
    """A file without a name, which the system removes however the process ends."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(prefix="imbalance_sk-")  # noqa: SIM115
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)


class _InScratch(_OnDisk):
    def __init__(self, scratch: _Scratch, predictions: Predictions) -> None:
        self.scratch = scratch
        with scratch.lock:
            self.extent, content = Extent.of(predictions, scratch.file.seek(0, 2))
            scratch.file.write(content)

    def load(self) -> Predictions:
        with self.scratch.lock:
            return self.extent.read(self.scratch.file)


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
        self._scratch = self._scratch or _Scratch()
        return _InScratch(self._scratch, predictions)
