"""Metrics as functions of true and predicted labels."""

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk._labels import as_label_list, locate_labels
from imbalance_sk._types import Rows
from imbalance_sk.metrics._formulas import FORMULAS, minority_positions, require_minority
from imbalance_sk.metrics._tally import Tally, encode_pair

_AVERAGES = ("macro", "minority", None)
_REPORTED = ("precision", "recall", "specificity", "f1", "g_mean", "p_mean")


def _score(
    metric: str,
    y_true: Rows,
    y_pred: Rows,
    average: str | None,
    labels: Rows,
    minority: object,
    sample_weight: Rows,
) -> float | np.ndarray:
    if minority is not None and average != "minority":
        raise ValueError(f"minority={minority!r} needs average='minority', got {average!r}.")
    also = {} if labels is None else {"labels": as_label_list(labels)}
    classes, true, predicted, weights = encode_pair(y_true, y_pred, sample_weight, **also)
    tally = Tally.of_codes(true, predicted, len(classes), weights)
    chosen = locate_labels("labels", also["labels"], classes) if also else slice(None)
    values = FORMULAS["recall" if average == "multiclass" else metric](tally)[chosen]
    if average is None:
        return values
    if average == "multiclass":
        return float(np.exp(np.log(values).mean())) if values.all() else 0.0
    if average == "minority":
        n_rows = tally.actual if weights is None else np.bincount(true, minlength=len(classes))
        rare = minority_positions(minority, classes[chosen], n_rows[chosen])
        values = values[list(require_minority(rare))]
    return float(values.mean())


def g_mean_score(
    y_true: Rows,
    y_pred: Rows,
    *,
    average: str | None = "macro",
    labels: Rows = None,
    minority: object = None,
    sample_weight: Rows = None,
) -> float | np.ndarray:
    """Return √(recall × specificity), each class against the rest.

    Parameters
    ----------
    y_true, y_pred : array of shape (n,)
    average : {"macro", "minority", "multiclass", None}, default="macro"
        None gives one value a class. "multiclass" is the geometric mean of the recalls.
    labels : list, default=None
        The classes to score, in order. By default all that are present or predicted.
    minority : label or list, default=None
        By default the class with the fewest rows in `y_true`, whatever their weights, or the mean
        over those tied for that.
    sample_weight : array of shape (n,), default=None

    Returns
    -------
    float, or ndarray where `average` is None

    Examples
    --------
    >>> g_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.5
    """
    check_option("average", average, (*_AVERAGES, "multiclass"))
    return _score("g_mean", y_true, y_pred, average, labels, minority, sample_weight)


def p_mean_score(
    y_true: Rows,
    y_pred: Rows,
    *,
    average: str | None = "macro",
    labels: Rows = None,
    minority: object = None,
    sample_weight: Rows = None,
) -> float | np.ndarray:
    """Return √(precision × recall), each class against the rest.

    Parameters
    ----------
    y_true, y_pred : array of shape (n,)
    average : {"macro", "minority", None}, default="macro"
    labels, minority, sample_weight
        As in `g_mean_score`.

    Returns
    -------
    float, or ndarray where `average` is None

    Examples
    --------
    >>> p_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1], average="minority")
    0.5
    """
    check_option("average", average, _AVERAGES)
    return _score("p_mean", y_true, y_pred, average, labels, minority, sample_weight)


def macro_f1_score(
    y_true: Rows, y_pred: Rows, *, labels: Rows = None, sample_weight: Rows = None
) -> float:
    """Return the plain mean of the classes' F1 scores.

    Parameters
    ----------
    y_true, y_pred : array of shape (n,)
    labels, sample_weight
        As in `g_mean_score`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(macro_f1_score([0] * 160 + [1] * 840, [1] * 1000), 2)
    0.46
    """
    return float(_score("f1", y_true, y_pred, "macro", labels, None, sample_weight))


def class_report(y_true: Rows, y_pred: Rows, *, sample_weight: Rows = None) -> pd.DataFrame:
    """Score each class against the rest.

    Parameters
    ----------
    y_true, y_pred : array of shape (n,)
    sample_weight : array of shape (n,), default=None

    Returns
    -------
    DataFrame
        One row a class: `precision, recall, specificity, f1, g_mean, p_mean, support`.
    """
    classes, true, predicted, weights = encode_pair(y_true, y_pred, sample_weight)
    return _report(classes, Tally.of_codes(true, predicted, len(classes), weights))


def class_report_of_matrix(matrix: pd.DataFrame) -> pd.DataFrame:
    return _report(matrix.index.to_numpy(), Tally.of_matrix(matrix.to_numpy()))


def _report(classes: np.ndarray, tally: Tally) -> pd.DataFrame:
    columns = {name: FORMULAS[name](tally) for name in _REPORTED} | {"support": tally.actual}
    return pd.DataFrame(columns, index=pd.Index(classes, name="class"))
