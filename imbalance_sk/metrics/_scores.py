"""Metrics as functions of true and predicted labels."""

from typing import Any

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk._labels import as_label_list, locate_labels
from imbalance_sk.metrics._formulas import minority_positions, per_class
from imbalance_sk.metrics._tally import Tally, tally_labels

_AVERAGES = ("macro", "minority", None)


def _score(
    metric: str,
    y_true: Any,
    y_pred: Any,
    average: str | None,
    labels: Any,
    minority: Any,
    sample_weight: Any,
) -> Any:
    if minority is not None and average != "minority":
        raise ValueError(f"minority={minority!r} needs average='minority', got {average!r}.")
    also = {} if labels is None else {"labels": as_label_list(labels)}
    classes, tally = tally_labels(y_true, y_pred, sample_weight, **also)
    chosen = locate_labels("labels", also["labels"], classes) if also else slice(None)
    values = per_class(tally)["recall" if average == "multiclass" else metric][chosen]
    if average is None:
        return values
    if average == "multiclass":
        return float(np.exp(np.log(values).mean())) if values.all() else 0.0
    if average == "minority":
        rare = minority_positions(minority, classes[chosen], tally.actual[chosen], required=True)
        values = values[rare]
    return float(values.mean())


def g_mean_score(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = "macro",
    labels: Any = None,
    minority: Any = None,
    sample_weight: Any = None,
) -> Any:
    """Return √(recall × specificity), each class against the rest.

    Parameters
    ----------
    y_true, y_pred : array of shape (n,)
    average : {"macro", "minority", "multiclass", None}, default="macro"
        None gives one value a class. "multiclass" is the geometric mean of the recalls.
    labels : list, default=None
        The classes to score, in order. By default all that are present or predicted.
    minority : label or list, default=None
        By default the smallest class of `y_true`, or the mean over those tied for smallest.
    sample_weight : array of shape (n,), default=None

    Examples
    --------
    >>> g_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.5
    """
    check_option("average", average, (*_AVERAGES, "multiclass"))
    return _score("g_mean", y_true, y_pred, average, labels, minority, sample_weight)


def p_mean_score(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = "macro",
    labels: Any = None,
    minority: Any = None,
    sample_weight: Any = None,
) -> Any:
    """Return √(precision × recall). The arguments are `g_mean_score`'s, less "multiclass".

    Examples
    --------
    >>> p_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1], average="minority")
    0.5
    """
    check_option("average", average, _AVERAGES)
    return _score("p_mean", y_true, y_pred, average, labels, minority, sample_weight)


def macro_f1_score(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None
) -> float:
    """Return the plain mean of the classes' F1 scores. The arguments are `g_mean_score`'s.

    Examples
    --------
    >>> round(macro_f1_score([0] * 160 + [1] * 840, [1] * 1000), 2)
    0.46
    """
    return _score("f1", y_true, y_pred, "macro", labels, None, sample_weight)


def class_report(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> pd.DataFrame:
    """Return precision, recall, specificity, F1, G-mean, P-mean and support, one row a class."""
    return report_of(*tally_labels(y_true, y_pred, sample_weight))


def report_of(classes: np.ndarray, tally: Tally) -> pd.DataFrame:
    columns = {**per_class(tally), "support": tally.actual}
    return pd.DataFrame(columns, index=pd.Index(classes, name="class"))
