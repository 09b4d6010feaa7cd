"""Per-class results of a fitted search's winner, for figures and the report."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from imbalance_sk.metrics._scores import report_of
from imbalance_sk.metrics._tally import Tally


def best_confusion(search: Any) -> pd.DataFrame:
    """Return the winner's confusion matrix, summed over its trials, with true classes in rows."""
    check_is_fitted(search)
    matrices = search.confusion_matrices_
    if matrices is None:
        raise ValueError("Per-class results need a search over a classifier.")
    trials = np.flatnonzero(search.results_["candidate"] == search.best_index_)
    return pd.DataFrame(matrices.total(trials), matrices.classes, matrices.classes)


def best_class_report(search: Any) -> pd.DataFrame:
    matrix = best_confusion(search)
    return report_of(matrix.index.to_numpy(), Tally.of_matrix(matrix.to_numpy()))
