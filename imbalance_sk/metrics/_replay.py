"""Any of scikit-learn's scorers, applied to kept predictions."""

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
from imbalance_sk.metrics._metric import Metric, MissingPredictionsError, Predictions, Truth

_PredictionScorer = type(make_scorer(max))
_NEEDS = {"predict_proba": "probabilities", "decision_function": "decision values"}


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
    """A scorer from `make_scorer`. `name` is scikit-learn's for it, if it has one."""

    scorer: Scorer
    name: str | None = None

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(get_scorer(name), name)

    @functools.cached_property
    def reads_labels(self) -> bool:
        probe = _Replay(Predictions(np.arange(2)), np.arange(2))
        with warnings.catch_warnings(action="ignore"):
            try:
                self.scorer(probe, None, np.arange(2))
            except Exception:  # it may dislike these labels, after asking for them or not
                return not probe.lacked
        return not probe.lacked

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

    def __reduce__(self) -> tuple[Callable[..., object], tuple[bytes, str | None]]:
        return _restore, (cloudpickle.dumps(self.scorer), self.name)  # it may hold a lambda


def _restore(pickled: bytes, name: str | None) -> ScorerMetric:
    return ScorerMetric(cloudpickle.loads(pickled), name)
