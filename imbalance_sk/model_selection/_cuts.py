"""The refitted winner at its tuned threshold."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier

from imbalance_sk._delegation import WrappedClassifier
from imbalance_sk._labels import encode_labels
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.analysis import Results, class_shares


class PriorShiftClassifier(WrappedClassifier):
    """Predict the class with the largest probability / share ** power.

    It is `best_estimator_` under `threshold="tune"` with more than two classes.

    Parameters
    ----------
    estimator : classifier with `predict_proba`
    power : float, default=1.0
        0 leaves the predictions as they are, and 1 undoes the imbalance of the training rows.

    Attributes
    ----------
    estimator_ : the fitted copy
    shares_ : ndarray
        Each class's share of the training rows.
    """

    def __init__(self, estimator: Estimator, power: float = 1.0) -> None:
        self.estimator = estimator
        self.power = power

    def fit(self, X: Rows, y: Rows, **params: Rows) -> Self:
        """Fit a copy of the estimator.

        Parameters
        ----------
        X, y, **params
            For the estimator's `fit`.

        Returns
        -------
        self
        """
        classes, codes = encode_labels(y)
        shares = dict(zip(classes.tolist(), np.bincount(codes) / len(codes), strict=True))
        return self._adopt(clone(self.estimator).fit(X, y, **params), shares)

    def _adopt(self, fitted: Estimator, shares: Mapping[object, float]) -> Self:
        self.estimator_ = fitted
        self.shares_ = np.array([shares[label] for label in np.asarray(fitted.classes_).tolist()])
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Return each row's class.

        Parameters
        ----------
        X : as for the estimator

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        shifted = self._fitted().predict_proba(X) / self.shares_**self.power
        return np.asarray(self.classes_)[shifted.argmax(axis=1)]


def at_threshold(fitted: Estimator, results: Results, threshold: float) -> Estimator:
    """Wrap a fitted model as fitting the wrapper would have, without training it again."""
    labels = results.setup.labels
    if len(labels) > 2:
        shares = dict(zip(labels, class_shares(results.setup), strict=True))
        return PriorShiftClassifier(clone(fitted), threshold)._adopt(fitted, shares)
    model = FixedThresholdClassifier(
        clone(fitted), threshold=threshold, pos_label=results.flagged_label
    )
    model.estimator_ = fitted
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(fitted, name):
            setattr(model, name, getattr(fitted, name))
    return model
