"""What kind of task `y` and the estimator make, and `y` as a study keeps it."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils import column_or_1d

from imbalance_sk._labels import encode_labels, label_vector
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.execution import Split
from imbalance_sk.metrics import Truth

_UNLABELLED = -1


def has_one_label_a_row(model: Estimator, y: Rows) -> bool:
    """Tell whether `y` holds classes that the model predicts; an outlier detector's are ±1."""
    if y is None or np.shape(y)[1:] not in ((), (1,)):
        return False
    if is_outlier_detector(model):
        return set(np.unique(y).tolist()) == {-1, 1}
    return is_classifier(model)


def clean_labels(y: Rows) -> Rows:
    """Return labels as an estimator should get them."""
    encode_labels(y)
    if len(np.shape(y)) == 2:
        y = column_or_1d(y, warn=True)
    # scikit-learn takes numbers that are held as objects for no kind of label at all.
    if (labels := label_vector(y)).dtype == object and not isinstance(labels[0], str):
        return np.array(labels.tolist())
    return y


def is_indicator(y: Rows) -> bool:
    values = y.data if sparse.issparse(y) else np.asarray(y)
    return len(np.shape(y)) == 2 and bool(np.isin(values, (0, 1)).all())


def is_one_hot(y: Rows) -> bool:
    return is_indicator(y) and bool(
        ((y if sparse.issparse(y) else np.asarray(y)).sum(axis=1) == 1).all()
    )


def truth_of(y: Rows, *, labelled: bool) -> Truth | None:
    """Return None for a `y` that predictions cannot be compared with."""
    as_given = y.copy() if hasattr(y, "iloc") else None
    if labelled:
        classes, codes = encode_labels(y)
        if len(classes) < 2:
            raise ValueError(f"y holds one class, {classes.tolist()}; a classifier needs two.")
        return Truth(np.array(codes, np.intp), classes, as_given=as_given)
    if y is None or sparse.issparse(y) or (values := np.array(y)).dtype.kind not in "biuf":
        return None
    return Truth(values, as_given=as_given)


def without_unlabelled(truth: Truth, splits: list[Split]) -> Truth:
    """The label -1, where no split tests it, marks rows for semi-supervised training."""
    classes = truth.classes
    if classes is None or len(classes) < 3 or classes.tolist()[0] != _UNLABELLED:
        return truth
    if any((truth.values[test] == 0).any() for _, test in splits):
        return truth
    return replace(truth, values=truth.values - 1, classes=classes[1:])
