"""Run a sampler on any container, and change the data's types only where the sampler must."""

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTENC
from scipy import sparse

from imbalance_sk._labels import label_vector
from imbalance_sk._rows import check_row_counts, take_rows
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.sampling._frames import from_pandas, is_table, to_pandas
from imbalance_sk.sampling._integers import dtypes_of, narrowed, wider_dtype, wraps_around
from imbalance_sk.sampling._rules import ignores_features, keeps_columns, only_copies_values


def resample(sampler: Estimator, X: Rows, y: Rows, **params: Rows) -> tuple[Rows, Rows]:
    """Fit `sampler` on `X` as it is, except for images and for integers that would wrap around."""
    if ignores_features(sampler):
        return _resample_row_numbers(sampler, X, y, **params)
    if is_table(X) and keeps_columns(sampler):
        frame, labels = _resample_frame(sampler, to_pandas(X), y, **params)
        return from_pandas(frame, like=X), labels
    if not is_table(X):
        X = _as_array(X)
    if len(X.shape) > 2:
        return resample_as_floats(sampler, X, y, **params)
    if only_copies_values(sampler) or not wraps_around(X):
        return sampler.fit_resample(X, y, **params)
    if isinstance(sampler, SMOTENC):
        # Its rows hold category codes, and so are no flat images.
        rows, labels = sampler.fit_resample(X.astype(wider_dtype(X.dtype)), y, **params)
        return rows.astype(X.dtype), labels
    return resample_as_floats(sampler, X, y, **params)


def resample_as_floats(sampler: Estimator, X: Rows, y: Rows, **params: Rows) -> tuple[Rows, Rows]:
    """Fit `sampler` on flat floats, and return its rows in the shape of those of `X`."""
    if ignores_features(sampler):
        return _resample_row_numbers(sampler, X, y, **params)
    if is_table(X):
        frame = to_pandas(X)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("integer"), float))
        return sampler.fit_resample(frame, y, **params)
    X = _as_array(X)
    (dtype,) = dtypes_of(X) or {np.dtype(object)}
    if dtype.kind in "biu" or dtype == np.float16:
        X = X.astype(np.result_type(dtype, np.float32))
    if X.ndim <= 2:
        return sampler.fit_resample(X, y, **params)
    rows, labels = sampler.fit_resample(X.reshape(len(X), -1), y, **params)
    return rows.reshape(-1, *X.shape[1:]), labels


def _resample_row_numbers(
    sampler: Estimator, X: Rows, y: Rows, **params: Rows
) -> tuple[Rows, Rows]:
    labels = label_vector(y)
    check_row_counts(X, len(labels))
    sampler.fit_resample(np.arange(len(labels))[:, None], labels, **params)
    return take_rows(X, sampler.sample_indices_), take_rows(y, sampler.sample_indices_)


def _resample_frame(
    sampler: Estimator, frame: pd.DataFrame, y: Rows, **params: Rows
) -> tuple[pd.DataFrame, Rows]:
    narrow = {
        name: dtype for name, dtype in frame.dtypes.items() if wider_dtype(dtype) is not dtype
    }
    if not narrow or only_copies_values(sampler):
        return sampler.fit_resample(frame, y, **params)
    wide = frame.astype({name: wider_dtype(dtype) for name, dtype in narrow.items()})
    rows, labels = sampler.fit_resample(wide, y, **params)
    for name, dtype in narrow.items():
        rows[name] = narrowed(rows[name], dtype)
    return rows, labels


def _as_array(X: Rows) -> Rows:
    return X if isinstance(X, pd.Series) or sparse.issparse(X) else np.asarray(X)
