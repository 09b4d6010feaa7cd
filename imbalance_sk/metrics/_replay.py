"""Any of scikit-learn's scorers, applied to kept predictions."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cloudpickle
import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, make_scorer
from sklearn.utils import Tags

from imbalance_sk._types import Rows, Scorer
from imbalance_sk.metrics._metric import (
    Metric,
    MissingPredictionsError,
    Predictions,
    Truth,
    guesses,
)

_PredictionScorer = type(make_scorer(max))
_NEEDS = {"predict_proba": "probabilities", "decision_function": "decision values"}
# Enough to order equal probabilities, and too little to upset their sum.
_NUDGE = 1e-10


@functools.cache
def _sklearn_scorer(name: str) -> Scorer:
    """scikit-learn hands out copies, which would make equal metrics differ."""
    return get_scorer(name)


def needs_only_predictions(scorer: object) -> bool:
    """Tell `make_scorer`'s scorers from functions, which may look inside the model."""
    return isinstance(scorer, _PredictionScorer)


class _Replay(BaseEstimator):
    """Answers like the model that made the predictions, and notes what it was asked for."""

    def __init__(self, predictions: Predictions, classes: np.ndarray | None) -> None:
        self.predictions, self.classes_ = predictions, classes
        self.lacked: list[str] = []
        self.asked: list[str] = []

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        return tags

    def __getattr__(self, name: str) -> Callable[[Rows], np.ndarray]:
        if name not in ("predict", "predict_log_proba", *_NEEDS):
            raise AttributeError(name)
        kept = self.predictions
        if name == "predict":
            answer = kept.labels if self.classes_ is None else self.classes_[kept.labels]
        elif name == "decision_function":
            answer = kept.decisions
        else:
            answer = kept.probabilities
        if answer is None:
            self.lacked.append(_NEEDS.get(name, "probabilities"))
            raise AttributeError(name)

        def respond(X: Rows) -> np.ndarray:
            self.asked.append(name)
            return np.log(answer) if name == "predict_log_proba" else answer.copy()

        respond.__name__ = name
        return respond


@dataclass(frozen=True)
class ScorerMetric(Metric):
    """A scorer from `make_scorer`. `sklearn_name` is its name there, if it has one."""

    scorer: Scorer
    sklearn_name: str | None = None

    @classmethod
    def of_sklearn(cls, name: str) -> Self:
        return cls(_sklearn_scorer(name), name)

    @functools.cached_property
    def _scores_wanted(self) -> list[str]:
        """The kinds of scores that it looks for, if predicted labels do not satisfy it."""
        probe = _Replay(Predictions(np.arange(2)), np.arange(2))
        # It may dislike these labels, after asking for them or not.
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
            self.scorer(probe, None, np.arange(2))
        return probe.lacked

    @property
    def reads_labels(self) -> bool:
        return not self._scores_wanted

    def can_score(self, predictions: Predictions) -> bool:
        kept = {
            "probabilities": predictions.probabilities,
            "decision values": predictions.decisions,
        }
        return self.reads_labels or any(kept[kind] is not None for kind in self._scores_wanted)

    def of_guesses(self, truth: Truth, shares: np.ndarray) -> float:
        """Ties are broken at random, and then in reverse, in case the scorer judges a ranking."""
        if self.reads_labels or shares.max() == 1:
            return super().of_guesses(truth, shares)
        n_rows = len(truth.values)
        nudges = _NUDGE * np.random.default_rng(0).uniform(-1, 1, (n_rows, len(shares)))
        orders = [guesses(n_rows, shares, 1 + nudges), guesses(n_rows, shares, 1 - nudges)]
        return float(self.scores(truth, orders).mean())

    def score(self, truth: Truth, predictions: Predictions) -> float:
        replay = _Replay(predictions, truth.classes)
        y = truth.as_given
        if y is None:
            y = truth.values.copy() if truth.classes is None else truth.classes[truth.values]
        # Routing has happened already, and scorers refuse further arguments while it is off.
        routing = True if set(truth.params) - {"sample_weight"} else None
        try:
            with config_context(skip_parameter_validation=True, enable_metadata_routing=routing):
                return float(self.scorer(replay, None, y, **truth.params))
        except AttributeError:
            if replay.lacked and not replay.asked:
                raise MissingPredictionsError(" or ".join(replay.lacked)) from None
            raise

    def __reduce__(self) -> tuple[Callable[..., object], tuple[bytes, str | None, str]]:
        pickled = cloudpickle.dumps(self.scorer)  # it may hold a lambda
        return _restore, (pickled, self.sklearn_name, self.name)


def _restore(pickled: bytes, sklearn_name: str | None, name: str) -> ScorerMetric:
    return ScorerMetric(cloudpickle.loads(pickled), sklearn_name, name=name)
