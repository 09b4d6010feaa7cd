"""Metrics that average a loss over rows. They are negated, so that more is better."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from imbalance_sk.metrics._metric import Metric, MissingPredictionsError, Predictions, Truth
from imbalance_sk.metrics._tally import Tally


@dataclass(frozen=True)
class MeanLoss(Metric):
    has_gradients: ClassVar[bool] = True

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, 0

    def losses(self, truth: Truth, predictions: Predictions) -> np.ndarray:
        raise NotImplementedError

    def score(self, truth: Truth, predictions: Predictions) -> float:
        return 0.0 - float(np.average(self.losses(truth, predictions), weights=truth.weights))

    def gradients(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        return np.array([self.losses(truth, model) for model in models]) / -truth.row_weights.sum()


@dataclass(frozen=True)
class Cost(MeanLoss):
    """`costs` holds a true class's position, a predicted one's, and what that pair costs."""

    costs: tuple[tuple[int, int, float], ...]

    @property
    def reads_labels(self) -> bool:
        return True

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, -min(0, *(cost for _, _, cost in self.costs))

    def _matrix(self, n_classes: int) -> np.ndarray:
        matrix = np.zeros((n_classes, n_classes))
        for true, predicted, cost in self.costs:
            matrix[true, predicted] = cost
        return matrix

    def losses(self, truth: Truth, predictions: Predictions) -> np.ndarray:
        return self._matrix(truth.n_classes)[truth.values, predictions.labels]

    def of_tally(self, tally: Tally) -> np.ndarray:
        """Score tallies of two classes, whose margins decide the whole matrix."""
        matrix = self._matrix(2)
        wrong = tally.actual - tally.right
        total = tally.right @ matrix.diagonal() + wrong @ matrix[[0, 1], [1, 0]]
        return -total / tally.actual.sum(axis=-1)

    def of_guesses(self, truth: Truth, shares: np.ndarray) -> float:
        sizes = np.bincount(truth.values, truth.weights, len(shares))
        return float(-sizes @ self._matrix(len(sizes)) @ shares / sizes.sum())


@dataclass(frozen=True)
class ProbabilityLoss(MeanLoss):
    """The "brier" score or the "log" loss, scaled as scikit-learn's."""

    kind: str

    def can_score(self, predictions: Predictions) -> bool:
        return predictions.probabilities is not None

    def losses(self, truth: Truth, predictions: Predictions) -> np.ndarray:
        if (probabilities := predictions.probabilities) is None:
            raise MissingPredictionsError("probabilities")
        if truth.n_classes == 2:
            of_truth = np.where(truth.values == 1, probabilities[:, 1], 1 - probabilities[:, 1])
        else:
            of_truth = probabilities[np.arange(len(probabilities)), truth.values]
        if self.kind == "log":
            least = np.finfo(probabilities.dtype).eps
            return -np.log(np.clip(of_truth, least, 1 - least), dtype=float)
        if truth.n_classes == 2:
            return np.square(1 - of_truth, dtype=float)
        return np.square(probabilities, dtype=float).sum(axis=1) - 2.0 * of_truth + 1


@dataclass(frozen=True)
class RegressionError(MeanLoss):
    """The mean "absolute" or "squared" error, the latter's "root", or "r2"."""

    kind: str

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, 1 if self.kind == "r2" else 0

    def losses(self, truth: Truth, predictions: Predictions) -> np.ndarray:
        errors = np.subtract(
            predictions.labels.reshape(truth.values.shape), truth.values, dtype=float
        )
        return np.abs(errors) if self.kind == "absolute" else np.square(errors)

    def score(self, truth: Truth, predictions: Predictions) -> float:
        negated = super().score(truth, predictions)
        if self.kind == "root":
            return -float(np.sqrt(-negated))
        if self.kind != "r2":
            return negated
        if len(truth.values) < 2:
            return np.nan
        variance = np.average(_squared_deviations(truth), weights=truth.weights)
        return float(1 + negated / variance) if variance else float(negated == 0)

    def gradients(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        gradients = super().gradients(truth, models)
        weights = truth.row_weights
        mean_losses = -gradients @ weights[:, None]
        if self.kind == "root":
            return gradients / (2 * np.sqrt(np.where(mean_losses > 0, mean_losses, 1)))
        if self.kind == "r2":
            deviations = _squared_deviations(truth) / weights.sum()
            variance = deviations @ weights or np.inf
            return (gradients + mean_losses / variance * deviations) / variance
        return gradients


def _squared_deviations(truth: Truth) -> np.ndarray:
    return np.square(truth.values - np.average(truth.values, weights=truth.weights), dtype=float)
