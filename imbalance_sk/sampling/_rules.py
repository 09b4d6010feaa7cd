"""What can safely be done with a given sampler."""

from typing import Any

import numpy as np
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTEN, RandomOverSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling import RandomUnderSampler

from imbalance_sk.sampling._ratio import RatioSubsampler


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def ignores_features(sampler: Any) -> bool:
    """Tell whether a sampler picks rows by label alone, and so can be run on row numbers."""
    return isinstance(sampler, RatioSubsampler | RandomUnderSampler) or (
        isinstance(sampler, RandomOverSampler) and sampler.shrinkage is None
    )


def synthesises_rows(sampler: Any) -> bool:
    """Tell whether an imbalanced-learn sampler computes new rows from the ones it gets."""
    if ignores_features(sampler) or isinstance(sampler, SMOTEN):
        return False
    return isinstance(sampler, BaseOverSampler | SMOTEENN | SMOTETomek)


def dtypes_of(X: Any) -> set[np.dtype]:
    """Return the numpy dtypes in an array, a sparse matrix, a DataFrame or a list of arrays."""
    if hasattr(X, "iloc"):
        found = X.dtypes if X.ndim == 2 else [X.dtype]
    else:
        found = [getattr(X[0] if isinstance(X, list | tuple) else X, "dtype", None)]
    plain = (getattr(dtype, "numpy_dtype", dtype) for dtype in found)
    return {dtype for dtype in plain if isinstance(dtype, np.dtype)}


def wraps_around(X: Any) -> bool:
    """Tell whether the difference of two rows can overflow."""
    dtypes = dtypes_of(X)
    if not dtypes or any(dtype.kind not in "iu" for dtype in dtypes):
        return False
    common = np.result_type(*dtypes)
    if common.kind == "i" and common.itemsize < 4:
        values = np.asarray(X) if hasattr(X, "iloc") or isinstance(X, list | tuple) else X
        return int(values.max()) - int(values.min()) > np.iinfo(common).max
    return common.kind == "u"


def check_integer_input(sampler: Any, X: Any) -> None:
    if synthesises_rows(sampler) and wraps_around(X):
        name = type(sampler).__name__
        raise ValueError(
            f"{name} would get {np.result_type(*dtypes_of(X))} values, whose differences wrap "
            f"around and make nonsense rows. Use ImageSampler({name}()), or convert X to float."
        )


def lost_rows_error(argument: str, sampler: str) -> ValueError:
    return ValueError(
        f"{argument} cannot follow the rows through {sampler}, which makes new ones. "
        "Use class_weight, or a sampler that only picks rows."
    )


def source_rows(sampler: Any) -> np.ndarray | None:
    """Return the positions of the rows that a fitted sampler gave, or None if it made new ones."""
    return getattr(sampler, "sample_indices_", None)
