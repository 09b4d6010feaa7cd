"""The parts of arrays, tensors and data frames."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from imbalance_sk.execution._fingerprint._origin import package_of

_BYTES_A_CHUNK = 2**24
_LARGEST_EXACT_INTEGER = 2**53


def is_array(value: object) -> bool:
    return (hasattr(type(value), "__array__") or sparse.issparse(value)) and hasattr(value, "shape")


def array_parts(data: Any) -> Iterator[object]:
    yield tuple(data.shape)
    if sparse.issparse(data):
        rows = data.tocsr()
        yield from (rows.data, rows.indices, rows.indptr)
    elif isinstance(data, pd.DataFrame):
        yield from (data.columns, *(column for _, column in data.items()))
    elif isinstance(data, pd.Series):
        yield from (data.index, data.array)
    elif isinstance(data, np.ma.MaskedArray):
        yield from (data.data, np.ma.getmaskarray(data))
    elif isinstance(data, pd.Categorical):
        yield from (data.categories, data.codes, data.ordered)
    else:
        yield list(getattr(data, "columns", ()))
        if hasattr(data, "detach"):
            yield from _tensor_parts(data)
        else:
            yield from _element_parts(np.atleast_1d(data))
        if package_of(type(data)) == "polars":
            yield from _lost_from_polars(data)


def _element_parts(array: np.ndarray) -> Iterator[object]:
    yield str(array.dtype)
    if array.dtype.hasobject:
        yield from array.ravel().tolist()
        return
    step = max(1, _BYTES_A_CHUNK * len(array) // max(array.nbytes, 1))
    for start in range(0, len(array), step):
        yield np.ascontiguousarray(array[start : start + step]).reshape(-1).view(np.uint8).data


def _tensor_parts(tensor: Any) -> Iterator[object]:
    if type(tensor).__name__ == "Parameter" and not tensor.requires_grad:
        yield "frozen"
    tensor = tensor.detach().cpu()
    if "sparse" in str(tensor.layout):
        entries = tensor.to_sparse_coo().coalesce()
        yield from (entries.indices(), entries.values())
    elif str(tensor.dtype).startswith(("torch.bfloat", "torch.float8")):  # unknown to numpy
        yield from (str(tensor.dtype), tensor.float())
    else:
        yield from _element_parts(np.atleast_1d(tensor))


def _lost_from_polars(data: Any) -> Iterator[object]:
    """Conversion to numpy rounds large integers, and forgets nulls and categories."""
    for column in data.get_columns() if hasattr(data, "get_columns") else [data]:
        kind = column.dtype
        if kind.is_integer():
            exact = max(-(column.min() or 0), column.max() or 0) <= _LARGEST_EXACT_INTEGER
        else:
            exact = kind.is_float() or str(kind) in ("String", "Boolean")
        if not exact:
            yield column.name, str(kind), column.to_list()
        elif kind.is_float() and column.null_count() and column.is_nan().any():
            yield column.name, column.is_null().to_numpy()
