"""What guessing without the features would score."""

import numpy as np
import pandas as pd

from imbalance_sk._types import Rows
from imbalance_sk.metrics._formulas import minority_positions
from imbalance_sk.metrics._metric import Truth
from imbalance_sk.metrics._names import recorded_metrics
from imbalance_sk.metrics._tally import encode_together


def baseline_guesses(train_sizes: np.ndarray, minority: tuple[int, ...]) -> dict[str, np.ndarray]:
    """Return, by baseline, the probability with which it guesses each class."""
    positions = np.arange(len(train_sizes))
    guesses = {
        "most_frequent": (positions == train_sizes.argmax()).astype(float),
        "stratified": train_sizes / train_sizes.sum(),
    }
    if minority:
        rarest = min(minority, key=lambda position: train_sizes[position])
        guesses["always_rare"] = (positions == rarest).astype(float)
    return guesses


def baseline_scores(y_train: Rows, y_test: Rows, *, minority: object = None) -> pd.DataFrame:
    """Score three guesses: the largest class, the training proportions, and the rarest class.

    Parameters
    ----------
    y_train, y_test : array of shape (n,)
    minority : label or list, default=None
        By default the smallest class of `y_train`, or of `y_test` if all tie there.

    Returns
    -------
    DataFrame
        Rows `most_frequent`, `stratified` and, where there is a minority, `always_rare`. One
        column a named metric, computed from the expected confusion matrices.

    Examples
    --------
    >>> y = [0] * 160 + [1] * 840
    >>> baseline_scores(y, y)[["accuracy", "macro_f1"]].round(2)
                   accuracy  macro_f1
    most_frequent      0.84      0.46
    stratified         0.73      0.50
    always_rare        0.16      0.14
    """
    classes, codes = encode_together(y_train=y_train, y_test=y_test)
    train, test = (np.bincount(part, minlength=len(classes)) for part in codes)
    rare = minority_positions(minority, classes, train) or minority_positions(None, classes, test)
    truth = Truth(np.arange(len(classes)), classes, {"sample_weight": test})
    rows = {
        kind: {name: m.of_guesses(truth, shares) for name, m in recorded_metrics(rare).items()}
        for kind, shares in baseline_guesses(train, rare).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
