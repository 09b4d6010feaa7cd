"""Each row's part in a score that has no formula here, from scoring without it.

A row's value is the jackknife's: how much the score falls without it, times the weight of the rest
of its stratum over its own. Where the scorer fails without it, its value is 0.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imbalance_sk.analysis._metrics import made_up_predictions
from imbalance_sk.metrics import Metric, MissingPredictionsError, Predictions, Truth

# With more classes, the confusion matrix has more cells than there would be bundles to leave out.
_MOST_CLASSES_FOR_CELLS = 6


def _score(metric: Metric, truth: Truth, predictions: Predictions) -> float:
    with made_up_predictions():
        try:
            return metric.score(truth, predictions)
        except MissingPredictionsError:
            raise
        except Exception:  # a user's scorer may refuse fewer rows in any way
            return np.nan


def only_counts_cells(metric: Metric, truth: Truth, predictions: Predictions) -> bool:
    """Tell whether a metric depends on the confusion matrix alone, which has few cells."""
    if truth.params or not 0 < truth.n_classes <= _MOST_CLASSES_FOR_CELLS:
        return False
    if not metric.reads_labels:
        return False
    # Half of the labels are spoilt, so that errors fall on rows that a scorer may tell apart.
    rng = np.random.default_rng(0)
    n_rows = len(truth.values)
    labels = (predictions.labels + rng.integers(2, size=n_rows)) % truth.n_classes
    order = rng.permutation(n_rows)
    anonymous = replace(truth, as_given=None).take(order)
    in_order = _score(metric, truth, Predictions(labels))
    shuffled = _score(metric, anonymous, Predictions(labels[order]))
    return bool(np.isclose(in_order, shuffled, rtol=1e-9, atol=0))


def values_by_cell(metric: Metric, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
    """Leave out one row of each cell of the confusion matrix, which stands for all in it."""
    n_classes, sizes = truth.n_classes, np.bincount(truth.values, minlength=truth.n_classes)

    @functools.cache
    def score_of(counts: tuple[int, ...]) -> float:
        true, predicted = np.divmod(np.arange(n_classes**2).repeat(counts), n_classes)
        return _score(metric, Truth(true, truth.classes), Predictions(predicted))

    values = np.empty((len(models), len(truth.values)))
    for row, model in zip(values, models, strict=True):
        cells = truth.values * n_classes + model.labels
        counts = np.bincount(cells, minlength=n_classes**2)
        whole, value_of_cell = score_of(tuple(counts)), np.zeros(len(counts))
        for cell in np.flatnonzero(counts):
            fewer = counts.copy()
            fewer[cell] -= 1
            n_others = sizes[cell // n_classes] - 1
            value_of_cell[cell] = (whole - score_of(tuple(fewer))) * n_others
        row[:] = value_of_cell[cells]
    return np.nan_to_num(values, posinf=0, neginf=0)


def values_by_bundle(
    metric: Metric,
    truth: Truth,
    models: Sequence[Predictions],
    bundles: np.ndarray,
    strata: np.ndarray,
) -> np.ndarray:
    """Leave out each bundle's rows of each stratum in turn."""
    weights = truth.row_weights
    totals = np.bincount(strata, weights)
    whole = np.array([_score(metric, truth, model) for model in models])
    values = np.zeros((len(models), len(strata)))
    groups = bundles * len(totals) + strata
    for group in np.unique(groups):
        left_out = groups == group
        weight, total = weights[left_out].sum(), totals[group % len(totals)]
        # A stratum's only bundle cannot be left out.
        if 0 < weight < total * (1 - 1e-9):
            rest = np.flatnonzero(~left_out)
            fewer = truth.take(rest)
            without = np.array([_score(metric, fewer, model.take(rest)) for model in models])
            values[:, left_out] = ((whole - without) * (total - weight) / weight)[:, None]
    return np.nan_to_num(values, posinf=0, neginf=0)
