"""Counts of true against predicted classes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from imbalance_sk._arguments import check_sample_weight
from imbalance_sk._labels import encode_labels, label_vector
from imbalance_sk._types import Rows


class Tally(NamedTuple):
    """The diagonal and the margins of a confusion matrix, or of a stack of them.

    By class, it holds the weight of the rows predicted rightly, belonging to it, and predicted as
    it. That is all that the formulas need.
    """

    right: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of_codes(
        cls, true: np.ndarray, pred: np.ndarray, n_classes: int, weights: np.ndarray | None = None
    ) -> Self:
        if n_classes**2 <= len(true):
            cells = _count_cells(true, pred, n_classes, weights)
            return cls.of_matrix(cells.reshape(n_classes, n_classes))
        hits = true == pred
        return cls(
            np.bincount(true, hits if weights is None else hits * weights, n_classes),
            np.bincount(true, weights, n_classes),
            np.bincount(pred, weights, n_classes),
        )

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> Self:
        return cls(matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0))

    @classmethod
    def of_confusions(cls, confusions: Sequence["Confusion"], n_classes: int) -> Self:
        """Return a stack with one row a confusion matrix."""
        cells = np.concatenate([confusion.cells for confusion in confusions]).astype(np.intp)
        counts = np.concatenate([confusion.counts for confusion in confusions])
        owners = np.repeat(range(len(confusions)), [len(c.cells) for c in confusions])
        true, predicted = np.divmod(cells, n_classes)

        def margin(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
            sums = np.bincount(owners * n_classes + classes, weights, len(confusions) * n_classes)
            return sums.reshape(-1, n_classes)

        right = margin(true, counts * (true == predicted))
        return cls(right, margin(true, counts), margin(predicted, counts))


class Confusion(NamedTuple):
    """A confusion matrix by its nonzero cells, so that many classes cost little."""

    cells: np.ndarray
    """Flat positions: true class × number of classes + predicted class."""
    counts: np.ndarray

    @classmethod
    def of_codes(
        cls, true: np.ndarray, pred: np.ndarray, n_classes: int, weights: np.ndarray | None
    ) -> Self:
        if n_classes**2 <= 16 * len(true):
            counts = _count_cells(true, pred, n_classes, weights)
            return cls(np.flatnonzero(counts), counts[counts > 0])
        cells, position = np.unique(true * n_classes + pred, return_inverse=True)
        return cls(cells.astype(np.min_scalar_type(n_classes**2)), np.bincount(position, weights))


def _count_cells(
    true: np.ndarray, pred: np.ndarray, n_classes: int, weights: np.ndarray | None
) -> np.ndarray:
    return np.bincount(true * n_classes + pred, weights, n_classes**2)


def encode_together(**labels: Rows) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the classes of several label vectors, and each vector's codes among them."""
    encoded = {name: encode_labels(values, name) for name, values in labels.items()}
    try:
        union = sorted({label for classes, _ in encoded.values() for label in classes.tolist()})
    except TypeError:
        found = {name: classes[:5].tolist() for name, (classes, _) in encoded.items()}
        raise ValueError(f"The labels have different types: {found}. Use one type.") from None
    position = {label: i for i, label in enumerate(union)}
    return np.array(union), [
        codes
        if len(classes) == len(union)
        else np.array([position[c] for c in classes.tolist()])[codes]
        for classes, codes in encoded.values()
    ]


def encode_pair(
    y_true: Rows, y_pred: Rows, sample_weight: Rows = None, **also: Rows
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    """Return classes, codes and weights. Labels in `also` count as classes even without rows."""
    y_true, y_pred = label_vector(y_true, "y_true"), label_vector(y_pred, "y_pred")
    if len(y_true) != len(y_pred):
        raise ValueError(f"y_true has {len(y_true)} rows but y_pred has {len(y_pred)}.")
    weights = None
    if sample_weight is not None:
        weights = check_sample_weight(sample_weight, len(y_true))
        if not (kept := weights > 0).all():
            y_true, y_pred, weights = y_true[kept], y_pred[kept], weights[kept]
    classes, (true, pred, *_) = encode_together(y_true=y_true, y_pred=y_pred, **also)
    return classes, true, pred, weights
