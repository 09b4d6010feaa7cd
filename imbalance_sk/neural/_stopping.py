"""The score on validation rows, and the best epoch by that score."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names
from torch import Tensor, nn

from imbalance_sk._arguments import suggestion
from imbalance_sk.metrics import (
    PROBABILITY_LOSSES,
    SCORER_NAMES,
    Metric,
    NoMinorityError,
    Predictions,
    Truth,
    is_own_scorer,
    metric_for,
    minority_positions,
    name_of,
)
from imbalance_sk.neural._batches import LabelledRows

Scorer: TypeAlias = Callable[..., float]
ValidationScore: TypeAlias = Callable[[np.ndarray], float]
"""Maps the validation rows' probabilities to their score."""


class _Predicted(ClassifierMixin, BaseEstimator):
    """Stands in for the network before a scorer, so that no row is predicted twice."""

    def __init__(self, classes_: np.ndarray, proba: np.ndarray) -> None:
        self.classes_, self.proba = classes_, proba

    def predict_proba(self, X: object) -> np.ndarray:
        return self.proba

    def predict(self, X: object) -> np.ndarray:
        return self.classes_[self.proba.argmax(axis=1)]


def check_scoring(scoring: str | Scorer) -> None:
    names = [*SCORER_NAMES, *get_scorer_names()]
    if not (callable(scoring) or scoring in names):
        raise ValueError(
            "scoring must be a metric's name, such as 'minority_f1' or one of scikit-learn's, or "
            f"a scorer, got {scoring!r}.{suggestion(scoring, names)}"
        )


def validation_score(
    scoring: str | Scorer, train: LabelledRows, valid: LabelledRows, classes: np.ndarray
) -> ValidationScore:
    params = {} if valid.weights is None else {"sample_weight": valid.weights}
    if (metric := _own_metric(scoring, train, valid, classes)) is None:
        scorer, labels = get_scorer(scoring), classes[valid.y]
        return lambda proba: float(scorer(_Predicted(classes, proba), valid, labels, **params))
    lacking = sorted(set(metric.needed_classes(len(classes))) - set(valid.y.tolist()))
    if lacking and scoring != "balanced_accuracy":  # which averages the classes that are there
        raise ValueError(
            f"scoring={scoring!r} needs validation rows of the classes "
            f"{classes[lacking].tolist()}. Pass some in X_val, or scoring='balanced_accuracy'."
        )
    truth = Truth(valid.y, classes, params)
    return lambda proba: metric.score(truth, Predictions(proba.argmax(axis=1), proba))


def _own_metric(
    scoring: str | Scorer, train: LabelledRows, valid: LabelledRows, classes: np.ndarray
) -> Metric | None:
    """Unlike scikit-learn's scorers, these allow for a class without validation rows."""
    if isinstance(scoring, str) and scoring not in SCORER_NAMES:
        return PROBABILITY_LOSSES.get(scoring)
    if not (isinstance(scoring, str) or is_own_scorer(scoring)):
        return None
    # A sampler may have evened the training rows out, and a user the validation rows.
    in_train, in_valid = (
        minority_positions(None, classes, np.bincount(rows.y, minlength=len(classes)))
        for rows in (train, valid)
    )
    try:
        return metric_for(scoring, Truth(valid.y, classes), in_train or in_valid)
    except NoMinorityError:
        raise ValueError(
            f"scoring={name_of(scoring)!r} is about the minority, but all classes are equally "
            "large, as after a sampler. Pass a scorer that names it, such as "
            "get_scorer('minority_f1', minority=...)."
        ) from None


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
