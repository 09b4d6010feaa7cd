"""Count and pick rows in whatever container holds them."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from imbalance_sk._types import Rows


def _shape(data: Rows) -> tuple[int, ...]:
    return data.shape if hasattr(data, "shape") else np.asarray(data).shape


def library_of(data: Rows) -> str:
    return type(data).__module__.partition(".")[0]


def count_rows(data: Rows) -> int:
    return len(data) if hasattr(data, "__len__") and not sparse.issparse(data) else _shape(data)[0]


def check_row_counts(X: Rows, n_labels: int) -> None:
    if count_rows(X) != n_labels:
        raise ValueError(f"X has {count_rows(X)} rows but y has {n_labels}; they must match.")


def has_rows(value: Rows, n_rows: int) -> bool:
    """Tell a value with one entry a row, such as sample weights, from any other argument."""
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    arrow_column = library_of(value) == "pyarrow" and hasattr(value, "take")
    return (sized or arrow_column) and count_rows(value) == n_rows


def take_rows(data: Rows, rows: np.ndarray) -> Rows:
    """Return the given rows in the container and dtype of `data`."""
    if data is None:
        return None
    if isinstance(data, np.ndarray):
        # `take` is faster, but first copies an array that is not contiguous.
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows]
    if hasattr(data, "iloc") or library_of(data) == "pyarrow":
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows].asformat(data.format)
    if isinstance(data, list | tuple):
        return type(data)(map(data.__getitem__, rows.tolist()))
    return data[rows] if hasattr(data, "__getitem__") else np.asarray(data)[rows]


def slice_params(params: Mapping[str, Rows], n_rows: int, rows: np.ndarray) -> dict[str, Rows]:
    return {k: take_rows(v, rows) if has_rows(v, n_rows) else v for k, v in params.items()}
