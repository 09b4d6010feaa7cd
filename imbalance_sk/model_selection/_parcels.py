"""Hand an object to the worker processes of this machine once, through a mapped file."""

import functools
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np

_ALIGNMENT = 64


@dataclass(frozen=True)
class Parcel:
    """Where an object's pickle and its arrays lie. The workers share the arrays' pages."""

    path: Path
    spans: tuple[tuple[int, int], ...]

    @classmethod
    def write(cls, content: Any, path: Path) -> Self:
        arrays: list[pickle.PickleBuffer] = []
        pickled = cloudpickle.dumps(content, protocol=5, buffer_callback=arrays.append)
        spans = []
        with path.open("wb") as file:
            for part in (pickled, *(array.raw() for array in arrays)):
                start = file.tell()
                spans.append((start, start + file.write(part)))
                file.write(bytes(-file.tell() % _ALIGNMENT))
        return cls(path, tuple(spans))

    def open(self) -> Any:
        return _load(self)


@functools.lru_cache(maxsize=3)
def _load(parcel: Parcel) -> Any:
    mapped = np.memmap(parcel.path, mode="c").data
    pickled, *arrays = (mapped[start:end] for start, end in parcel.spans)
    return pickle.loads(pickled, buffers=arrays)
