"""Hand an object to the worker processes of this machine once, leaving no file behind.

On Linux it lies in a file without a name, which workers map through /proc and whose pages they
share. Elsewhere each worker copies it from shared memory. The system frees either, however the
study ends.
"""

import functools
import os
import pickle
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import cloudpickle
import numpy as np

_ALIGNMENT = 64
_DESCRIPTORS = "/proc/{pid}/fd"


@dataclass(frozen=True)
class Parcel:
    """Where an object's pickle and its arrays lie."""

    place: Path | str
    """A file, or the name of shared memory."""
    spans: tuple[tuple[int, int], ...]
    serial: str
    """Tells parcels apart, since the numbers of open files come again."""

    def open(self) -> object:
        return _load(self)


@contextmanager
def parcel_of(content: object) -> Iterator[Parcel]:
    arrays: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(content, protocol=5, buffer_callback=arrays.append)
    parts = [memoryview(pickled), *(array.raw() for array in arrays)]
    spans, size = [], 0
    for part in parts:
        spans.append((size, size + len(part)))
        size += len(part) + -len(part) % _ALIGNMENT
    descriptors = Path(_DESCRIPTORS.format(pid=os.getpid()))
    if descriptors.is_dir():
        with tempfile.TemporaryFile(prefix="imbalance_sk-") as file:
            for part, (start, _) in zip(parts, spans, strict=True):
                file.seek(start)
                file.write(part)
            file.flush()
            yield Parcel(descriptors / str(file.fileno()), tuple(spans), uuid.uuid4().hex)
        return
    with closing(SharedMemory(create=True, size=size)) as memory:
        try:
            assert memory.buf is not None
            for part, (start, end) in zip(parts, spans, strict=True):
                memory.buf[start:end] = part
            yield Parcel(memory.name, tuple(spans), uuid.uuid4().hex)
        finally:
            memory.unlink()


@functools.lru_cache(maxsize=3)
def _load(parcel: Parcel) -> object:
    if isinstance(parcel.place, Path):
        with parcel.place.open("rb") as file:
            content = np.memmap(file, mode="c").data
    else:
        with closing(SharedMemory(parcel.place)) as memory:
            content = np.array(memory.buf, np.uint8).data
    pickled, *arrays = (content[start:end] for start, end in parcel.spans)
    return pickle.loads(pickled, buffers=arrays)
