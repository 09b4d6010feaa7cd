"""What guessing without the features would score."""

from typing import Any

import numpy as np
import pandas as pd

from imbalance_sk.metrics._formulas import minority_positions, named_scores
from imbalance_sk.metrics._tally import Tally, encode_together

BASELINES = ("most_frequent", "stratified")


def baseline_tallies(train_sizes: np.ndarray, test_sizes: np.ndarray) -> list[Tally]:
    """Return the expected tally of each of `BASELINES`."""
    guesses = (np.arange(len(train_sizes)) == train_sizes.argmax(), train_sizes / train_sizes.sum())
    return [Tally(test_sizes * share, test_sizes, test_sizes.sum() * share) for share in guesses]


def baseline_scores(y_train: Any, y_test: Any, *, minority: Any = None) -> pd.DataFrame:
    """Score always guessing the largest class, and guessing in the training proportions.

    Parameters
    ----------
    y_train, y_test : array of shape (n,)
    minority : label or list, default=None
        By default the smallest class of `y_train`, or of `y_test` if all tie there.

    Returns
    -------
    DataFrame
        Rows `most_frequent` and `stratified`, and one column a named metric, computed from the
        expected confusion matrices.

    Examples
    --------
    >>> y = [0] * 160 + [1] * 840
    >>> baseline_scores(y, y)[["accuracy", "macro_f1"]].round(2)
                   accuracy  macro_f1
    most_frequent      0.84      0.46
    stratified         0.73      0.50
    """
    classes, codes = encode_together(y_train=y_train, y_test=y_test)
    train, test = (np.bincount(part, minlength=len(classes)) for part in codes)
    rare = minority_positions(minority, classes, train, required=False)
    if rare is None:
        rare = minority_positions(None, classes, test, required=False)
    return pd.DataFrame([named_scores(t, rare) for t in baseline_tallies(train, test)], BASELINES)
