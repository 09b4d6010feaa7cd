"""Count, pick and compare rows in whatever container holds them."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from imbalance_sk._types import Rows

_BYTES_A_CHUNK = 2**22


def _shape(data: Rows) -> tuple[int, ...]:
    return data.shape if hasattr(data, "shape") else np.asarray(data).shape


def _library(data: Rows) -> str:
    return type(data).__module__.partition(".")[0]


def count_rows(data: Rows) -> int:
    return len(data) if hasattr(data, "__len__") and not sparse.issparse(data) else _shape(data)[0]


def check_row_counts(X: Rows, n_labels: int) -> None:
    if count_rows(X) != n_labels:
        raise ValueError(f"X has {count_rows(X)} rows but y has {n_labels}; they must match.")


def has_rows(value: Rows, n_rows: int) -> bool:
    """Tell a value with one entry a row, such as sample weights, from any other argument."""
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    arrow_column = _library(value) == "pyarrow" and hasattr(value, "take")
    return (sized or arrow_column) and count_rows(value) == n_rows


def take_rows(data: Rows, rows: np.ndarray) -> Rows:
    """Return the given rows in the container and dtype of `data`."""
    if data is None:
        return None
    if isinstance(data, np.ndarray):
        # `take` is faster, but first copies an array that is not contiguous.
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows]
    if hasattr(data, "iloc") or _library(data) == "pyarrow":
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows].asformat(data.format)
    if isinstance(data, list | tuple):
        return type(data)(map(data.__getitem__, rows.tolist()))
    return data[rows] if hasattr(data, "__getitem__") else np.asarray(data)[rows]


def slice_params(params: Mapping[str, Rows], n_rows: int, rows: np.ndarray) -> dict[str, Rows]:
    return {k: take_rows(v, rows) if has_rows(v, n_rows) else v for k, v in params.items()}


def copy_groups(X: Rows) -> np.ndarray:
    """Return one integer a row, which identical rows share, in order of first appearance."""
    return pd.factorize(np.fromiter(_row_hashes(X), np.int64, count_rows(X)))[0]


def _row_hashes(X: Rows) -> Iterable[int]:
    if sparse.issparse(X):
        rows = X.tocsr().sorted_indices()
        spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
        return (hash((rows.indices[s].tobytes(), rows.data[s].tobytes())) for s in spans)
    if _library(X) == "polars" and hasattr(X, "hash_rows"):
        return X.hash_rows().to_numpy().view(np.int64)
    if _library(X) == "pyarrow":
        X = X.to_pandas()
    if hasattr(X, "iloc"):
        try:
            return pd.util.hash_pandas_object(X, index=False).to_numpy().view(np.int64)
        except TypeError:  # cells that are lists or arrays
            X = X.to_numpy()
    if hasattr(X, "__array__"):
        X = np.asarray(X.detach().cpu() if hasattr(X, "detach") else X)
        if X.size and not X.dtype.hasobject:
            return _hashes_of_bytes(X)
    elif not isinstance(X, list | tuple):
        return range(count_rows(X))  # a lazy data set, which is not read for this
    return map(_hash_of, X)


def _hashes_of_bytes(X: np.ndarray) -> Iterator[int]:
    row_bytes = max(X[:1].nbytes, 1)
    step = max(1, _BYTES_A_CHUNK // row_bytes)
    for start in range(0, len(X), step):
        chunk = np.frombuffer(X[start : start + step].tobytes(), f"V{row_bytes}")
        yield from map(hash, chunk.tolist())


def _hash_of(value: object) -> int:
    if isinstance(value, np.ndarray):
        return _hash_of(value.tolist()) if value.dtype.hasobject else hash(value.tobytes())
    if isinstance(value, Mapping):
        return _hash_of(list(value.items()))
    if isinstance(value, list | tuple):
        return hash(tuple(map(_hash_of, value)))
    # By its text, since NaNs hash apart, and -1 and -2 alike.
    return hash(repr(value)) if isinstance(value, str | bytes | float | int) else id(value)
