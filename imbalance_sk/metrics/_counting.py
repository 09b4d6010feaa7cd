"""Metrics that count right and wrong labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from imbalance_sk.metrics._formulas import FORMULAS, ratio, root
from imbalance_sk.metrics._metric import Metric, Predictions, Truth
from imbalance_sk.metrics._tally import Tally

# The imaginary part of f(x + ih) is h f'(x), with no difference to lose digits in.
_STEP = 1e-30


@dataclass(frozen=True)
class TallyMetric(Metric):
    """A formula of `FORMULAS`, or "matthews", averaged over classes.

    `average` is "chosen" (over `positions`), "all", "actual" (the classes that are present),
    "seen" (present or predicted), "weighted" or "micro".
    """

    formula: str
    average: str
    positions: tuple[int, ...] = ()

    has_gradients: ClassVar[bool] = True

    @property
    def reads_labels(self) -> bool:
        return True

    @property
    def bounds(self) -> tuple[float, float]:
        return -1 if self.formula == "matthews" else 0, 1

    def needed_classes(self, n_classes: int) -> Sequence[int]:
        return range(n_classes) if self.average in ("all", "actual") else self.positions

    def _parts(self, tally: Tally) -> list[np.ndarray]:
        """Return terms by class, whose sums decide the score."""
        right, actual, predicted = tally
        if self.formula == "matthews":
            return [right, actual, predicted**2, actual**2, actual * predicted]
        if self.average == "micro":
            return [right, actual]
        shares = np.zeros(actual.shape)
        if self.average == "weighted":
            shares += actual
        elif self.average == "actual":
            shares += actual > 0
        elif self.average == "seen":
            shares += actual + predicted.real > 0
        else:
            shares[..., list(self.positions) or slice(None)] = 1
        return [FORMULAS[self.formula](tally) * shares, shares]

    def _combine(self, sums: Sequence[np.ndarray]) -> np.ndarray:
        if self.formula == "matthews":
            right, total, predicted_squares, actual_squares, products = sums
            spread = root((1 - predicted_squares / total**2) * (1 - actual_squares / total**2))
            return ratio((right * total - products) / total**2, spread)
        value, total = sums
        if (self.formula, self.average) == ("jaccard", "micro"):
            return value / (2 * total - value)
        return value / total

    def of_tally(self, tally: Tally) -> np.ndarray:
        return self._combine([part.sum(axis=-1) for part in self._parts(tally)])

    def score(self, truth: Truth, predictions: Predictions) -> float:
        return float(self.of_tally(_tally(truth, predictions)))

    def of_guesses(self, truth: Truth, shares: np.ndarray) -> float:
        sizes = np.bincount(truth.values, truth.weights, len(shares))
        expected = Tally(right=sizes * shares, actual=sizes, predicted=sizes.sum() * shares)
        return float(self.of_tally(expected))

    def scores(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        return self.of_tally(_stacked_tallies(truth, models))

    def gradients(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        tally = _stacked_tallies(truth, models)
        by_right = self._derivative(tally._replace(right=tally.right + _STEP * 1j))
        by_predicted = self._derivative(tally._replace(predicted=tally.predicted + _STEP * 1j))
        gradients = np.empty((len(models), len(truth.values)))
        for i, model in enumerate(models):
            labels = model.labels.astype(np.intp)
            hits = labels == truth.values
            table = np.concatenate([by_predicted[i], by_predicted[i] + by_right[i]])
            gradients[i] = table[labels + truth.n_classes * hits]
        return gradients

    def _derivative(self, moved: Tally) -> np.ndarray:
        """Each class's terms depend on its own margins alone, so one evaluation serves all."""
        parts = self._parts(moved)
        sums = [part.real.sum(axis=-1, keepdims=True) + 1j * part.imag for part in parts]
        return self._combine(sums).imag / _STEP


def _tally(truth: Truth, predictions: Predictions) -> Tally:
    return Tally.of_codes(truth.values, predictions.labels, truth.n_classes, truth.weights)


def _stacked_tallies(truth: Truth, models: Sequence[Predictions]) -> Tally:
    return Tally(*np.array([_tally(truth, model) for model in models], float).swapaxes(0, 1))
