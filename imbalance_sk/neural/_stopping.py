"""The score on validation rows, and the best epoch by that score."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names, recall_score
from torch import Tensor, nn

from imbalance_sk._arguments import suggestion
from imbalance_sk.neural._batches import LabelledRows

Scorer: TypeAlias = Callable[..., float]


class _Predicted(ClassifierMixin, BaseEstimator):
    """Stands in for the network before a scorer, so that no row is predicted twice."""

    def __init__(self, classes_: np.ndarray, proba: np.ndarray) -> None:
        self.classes_, self.proba = classes_, proba

    def predict_proba(self, X: object) -> np.ndarray:
        return self.proba

    def predict(self, X: object) -> np.ndarray:
        return self.classes_[self.proba.argmax(axis=1)]


def _balanced_accuracy(
    model: _Predicted, X: object, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> float:
    """Unlike scikit-learn's, this does not warn each epoch of a class with no validation row."""
    return recall_score(
        y, model.predict(X), labels=np.unique(y), average="macro", sample_weight=sample_weight
    )


def resolve_scorer(scoring: str | Scorer) -> Scorer:
    if scoring == "balanced_accuracy":
        return _balanced_accuracy
    if callable(scoring) or scoring in get_scorer_names():
        return get_scorer(scoring)
    raise ValueError(
        "scoring must be one of scikit-learn's names, such as 'neg_log_loss', or a scorer, such "
        f"as g_mean_scorer, got {scoring!r}.{suggestion(scoring, get_scorer_names())}"
    )


def score_rows(scorer: Scorer, rows: LabelledRows, classes: np.ndarray, proba: np.ndarray) -> float:
    weights = {} if rows.weights is None else {"sample_weight": rows.weights}
    return float(scorer(_Predicted(classes, proba), rows, classes[rows.y], **weights))


@dataclass
class BestEpoch:
    """The first epoch with the highest score so far, and its weights."""

    epoch: int | None = None
    score: float = -math.inf
    n_misses: int = 0
    weights: dict[str, Tensor] = field(default_factory=dict)

    def observe(self, epoch: int, score: float, network: nn.Module) -> None:
        if score > self.score:
            self.epoch, self.score, self.n_misses = epoch, score, 0
            self.weights = copy.deepcopy(network.state_dict())
        else:
            self.n_misses += 1
