"""One number a row that equal rows share, in any process and in any container of numbers."""

import hashlib
import pickle
import uuid
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from imbalance_sk._rows import count_rows, library_of
from imbalance_sk._types import Rows

_VALUES_A_CHUNK = 2**17


def row_hashes(X: Rows) -> np.ndarray | None:
    """Return None for a lazy data set, which is not read for this."""
    if sparse.issparse(X):
        rows = X.tocsr()
        terms = _number_hashes(rows.data) * _multipliers(rows.shape[1])[rows.indices]
        return np.diff(np.append(np.uint64(0), terms.cumsum())[rows.indptr])
    if library_of(X) == "pyarrow":
        X = X.to_pandas()
    if hasattr(X, "columns"):
        columns = [c for _, c in X.items()] if hasattr(X, "iloc") else list(X)
        terms = zip(map(_column_hashes, columns), _multipliers(len(columns)), strict=True)
        return sum((hashes * factor for hashes, factor in terms), np.zeros(len(X), np.uint64))
    if hasattr(X, "__array__"):
        return _array_hashes(_as_array(X))
    if isinstance(X, list | tuple):
        return _object_hashes(X)
    return None


def copy_groups(X: Rows) -> np.ndarray:
    """Return one integer a row, which identical rows share, in order of first appearance."""
    hashes = row_hashes(X)
    return np.arange(count_rows(X)) if hashes is None else pd.factorize(hashes)[0]


def _multipliers(n_columns: int) -> np.ndarray:
    """Odd numbers, so that the wrapping sum of a row's terms loses nothing of any one."""
    return pd.util.hash_array(np.arange(1, n_columns + 1)) | np.uint64(1)


def _number_hashes(values: np.ndarray) -> np.ndarray:
    bits = values.astype(float, order="C").view(np.uint64)
    # Small whole numbers differ only in their high bits, which multiplying would push out.
    return bits ^ (bits >> np.uint64(32))


def _array_hashes(X: np.ndarray) -> np.ndarray:
    if X.dtype.kind not in "biuf":
        return _object_hashes(X.tolist())
    multipliers = _multipliers(X[:1].size)
    step = max(1, _VALUES_A_CHUNK // max(len(multipliers), 1))
    hashes = np.empty(len(X), np.uint64)
    for start in range(0, len(X), step):
        chunk = _number_hashes(X[start : start + step])
        hashes[start : start + step] = chunk.reshape(len(chunk), -1) @ multipliers
    return hashes


def _column_hashes(column: Rows) -> np.ndarray:
    values = column.to_numpy()
    if values.ndim > 1:
        return _array_hashes(values)
    if values.dtype.kind in "biuf":
        return _number_hashes(values)
    try:
        return pd.util.hash_array(values)
    except TypeError:  # cells that are lists or arrays
        return _object_hashes(values.tolist())


def _object_hashes(items: Rows) -> np.ndarray:
    digests = (hashlib.blake2b(_as_bytes(item), digest_size=8).digest() for item in items)
    return np.frombuffer(b"".join(digests), np.uint64)


def _as_bytes(value: object) -> bytes:
    if value is None or isinstance(value, str | bytes | float | int):
        return repr(value).encode()
    if isinstance(value, Mapping):
        return _as_bytes(list(value.items()))
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(_as_bytes, value)) + b"]"
    if hasattr(value, "__array__"):
        array = _as_array(value)
        return _as_bytes(array.tolist()) if array.dtype.hasobject else array.tobytes()
    try:
        return pickle.dumps(value)
    except Exception:  # nothing shows what it holds, so it equals no other
        return uuid.uuid4().bytes


def _as_array(values: Rows) -> np.ndarray:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
