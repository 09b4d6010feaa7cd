"""Find the columns of data that hold paths, from a sample of their rows."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from imbalance_sk.execution._fingerprint._disk import Disk, is_word
from imbalance_sk.execution._fingerprint._origin import package_of

_SAMPLED_ROWS = 32


def paths_in(data: object, disk: Disk) -> Iterator[str]:
    """Yield the rows' paths, if a quarter of a column's sample exist in the project's folders."""
    for column in _columns(data):
        rows = [row for row in column if isinstance(row, str | os.PathLike)]
        sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
        # Absolute paths give the same finds in every folder, and so are followed once.
        finds = {tuple(_existing(sample, f, disk)): f for f in disk.project_folders}
        for found, folder in finds.items():
            if 4 * len(found) >= len(sample):
                yield from _existing(rows, folder, disk)


def _existing(rows: Sequence[str | os.PathLike[str]], folder: str, disk: Disk) -> list[str]:
    named = (os.fspath(row) for row in rows if not isinstance(row, str) or not is_word(row))
    paths = (os.path.normpath(os.path.join(folder, os.path.expanduser(name))) for name in named)
    return [path for path in paths if disk.exists(path) and not disk.is_workplace(path)]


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
