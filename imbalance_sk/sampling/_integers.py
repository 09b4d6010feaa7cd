"""Keep narrow integers from wrapping around when a sampler subtracts one row from another."""

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTENC

from imbalance_sk._types import Estimator, Rows
from imbalance_sk.sampling._frames import is_table, to_pandas
from imbalance_sk.sampling._rules import synthesises_rows

# Each holds the difference of any two values of its key.
_WIDER = {
    "uint8": "int16",
    "int8": "int16",
    "uint16": "int32",
    "int16": "int32",
    "uint32": "int64",
    "uint64": "float64",
}


def dtypes_of(X: Rows) -> set[np.dtype]:
    """Return the numpy dtypes in an array, a sparse matrix, a table or a list of arrays."""
    if is_table(X):
        found = to_pandas(X).dtypes
    elif isinstance(X, list | tuple):
        found = [getattr(X[0], "dtype", None)]
    else:
        found = [getattr(X, "dtype", None)]
    return {dtype for dtype in map(_plain, found) if isinstance(dtype, np.dtype)}


def wraps_around(X: Rows) -> bool:
    """Tell whether the difference of two rows does not fit the type of their values."""
    if is_table(X):
        X = to_pandas(X).select_dtypes(["number", "bool"])
    dtypes = dtypes_of(X)
    if not dtypes or any(dtype.kind not in "biu" for dtype in dtypes):
        return False
    common = np.result_type(*dtypes)
    # Narrow signed integers are safe as long as their values lie close together.
    if common.kind == "i" and common.itemsize < 4:
        values = np.asarray(X) if hasattr(X, "iloc") or isinstance(X, list | tuple) else X
        return int(values.max()) - int(values.min()) > np.iinfo(common).max
    return common.kind in "bu"


def check_integer_input(sampler: object, X: Rows) -> None:
    """Refuse integers that would wrap around in a bare imbalanced-learn sampler.

    Parameters
    ----------
    sampler : object with `fit_resample`
    X : array, table or sparse matrix
        The rows that it is about to get.

    Raises
    ------
    ValueError
    """
    if not synthesises_rows(sampler):
        return
    if isinstance(sampler, SMOTENC) and is_table(X):
        X = _continuous_columns(sampler, to_pandas(X))
    if wraps_around(X):
        name = type(sampler).__name__
        fix = "ResampledClassifier" if isinstance(sampler, SMOTENC) else f"ImageSampler({name}())"
        raise ValueError(
            f"{name} would get {' and '.join(sorted(map(str, dtypes_of(X))))} values, whose "
            f"differences wrap around and make nonsense rows. Use {fix}, or convert X to float."
        )


def wider_dtype(dtype: object) -> object:
    """Return a type in which a sampler can compute with values of type `dtype`."""
    if isinstance(dtype, np.dtype):
        return _WIDER.get(dtype.name, dtype)
    # imbalanced-learn cannot cast its results back to pandas' nullable integers.
    return "float64" if pd.api.types.is_integer_dtype(dtype) else dtype


def narrowed(values: Rows, dtype: object) -> Rows:
    """Return an array or column as the integers `dtype`, with outliers at that type's limits."""
    limits = np.iinfo(_plain(dtype))
    whole = np.trunc(values) if values.dtype.kind == "f" else values
    return whole.clip(limits.min, limits.max).astype(dtype)


def _plain(dtype: object) -> Rows:
    """Return the numpy dtype behind one of pandas' nullable ones, or any other as it is."""
    return getattr(dtype, "numpy_dtype", dtype)


def _continuous_columns(sampler: Estimator, frame: pd.DataFrame) -> pd.DataFrame:
    categorical = np.asarray(sampler.categorical_features)
    if categorical.ndim == 0 or not categorical.size:
        return frame.select_dtypes(exclude="category")
    if categorical.dtype.kind in "biu":
        categorical = frame.columns[categorical]
    return frame.drop(columns=categorical, errors="ignore")
