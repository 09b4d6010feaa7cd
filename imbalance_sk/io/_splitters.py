"""What one of scikit-learn's splitters tells without the data."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike


def overlap_of(cv: object, n_splits: int) -> float | None:
    """Return the test size over the training size, or None where that depends on the data."""
    if n_splits == 1:
        return 0.0
    if isinstance(cv, list | tuple):
        return sum(_size(test) for _, test in cv) / sum(_size(train) for train, _ in cv)
    name = type(cv).__name__
    if cv is None or isinstance(cv, Integral) or name.endswith(("KFold", "OneOut", "OneGroupOut")):
        n_folds = n_splits / getattr(cv, "n_repeats", 1)
        return 1 / (n_folds - 1)
    has_own_sizes = getattr(cv, "test_size", None) or getattr(cv, "max_train_size", None)
    if name == "TimeSeriesSplit" and not has_own_sizes:
        # Split k trains on k times the test size, which averages (n_splits + 1) / 2.
        return 2 / (n_splits + 1)
    if name.endswith("ShuffleSplit"):
        return _overlap_of_draws(cv)
    return None


def _size(rows: ArrayLike) -> int:
    """A user's own split may list its rows, or mark them."""
    rows = np.asarray(rows)
    return int(rows.sum()) if rows.dtype == bool else len(rows)


def _overlap_of_draws(cv: object) -> float | None:
    """A size is a share, a number of rows, or None for the rest."""
    test, train = getattr(cv, "test_size", None), getattr(cv, "train_size", None)
    if test is None and train is None:
        test = 0.2 if type(cv).__name__.startswith("Group") else 0.1  # scikit-learn's defaults
    if isinstance(test, float) and not isinstance(train, int):
        return test / (train or 1 - test)
    if isinstance(train, float) and test is None:
        return (1 - train) / train
    if isinstance(test, int) and isinstance(train, int):
        return test / train
    return None
