"""The best threshold for one candidate's pooled test rows, or for all but a part of them."""

import math
from collections.abc import Sequence

import numpy as np

from imbalance_sk.analysis._metrics import made_up_predictions
from imbalance_sk.analysis._pooling import Pooled
from imbalance_sk.metrics import (
    AtTarget,
    Cost,
    Curve,
    Metric,
    MissingPredictionsError,
    Predictions,
    TallyMetric,
    rank_coarsely,
)
from imbalance_sk.trials import Setup

N_PARTS = 5
POWERS = np.arange(-10, 21) / 10
# A user's scorer is called once a threshold.
_MOST_THRESHOLDS_TO_TRY = 24


def flagged_class(setup: Setup, metric: Metric) -> int:
    """Return the position of the class on whose scores a two-class threshold lies."""
    if isinstance(metric, AtTarget):
        return metric.positions[0]
    return setup.minority[0] if len(setup.minority) == 1 else 1


def class_shares(setup: Setup) -> np.ndarray:
    assert setup.truth is not None
    sizes = setup.training.sum(axis=0) if setup.training.size else setup.truth.class_sizes()
    return sizes / sizes.sum()


class Thresholds:
    """The ways to turn a candidate's scores into labels. `parts` numbers each row's part."""

    def __init__(self, metric: Metric, pooled: Pooled, parts: np.ndarray) -> None:
        self._metric, self._truth, self._parts = metric, pooled.truth, parts

    @staticmethod
    def of(
        setup: Setup, metric: Metric, pooled: Pooled, parts: np.ndarray | None = None
    ) -> "Thresholds":
        if parts is None:
            parts = np.zeros(len(pooled.rows), np.intp)
        if pooled.truth.n_classes == 2:
            return _OnOneScore(metric, pooled, parts, flagged_class(setup, metric))
        return _Powers(metric, pooled, parts, class_shares(setup))

    def best(self, without_part: int = -1) -> float:
        raise NotImplementedError

    def labels(self, threshold: float | np.ndarray) -> np.ndarray:
        """Label the rows at one threshold, or each at its own."""
        raise NotImplementedError

    def _try(self, thresholds: Sequence[float], without_part: int) -> np.ndarray:
        rows = np.flatnonzero(self._parts != without_part)
        models = [Predictions(self.labels(threshold)[rows]) for threshold in thresholds]
        with made_up_predictions():
            return np.nan_to_num(self._metric.scores(self._truth.take(rows), models), nan=-np.inf)


class _OnOneScore(Thresholds):
    """Flag one of two classes from a probability or a decision value on."""

    def __init__(self, metric: Metric, pooled: Pooled, parts: np.ndarray, position: int) -> None:
        super().__init__(metric, pooled, parts)
        self._position, self._scores = position, pooled.scores_of(position)
        self._distinct, ranks = rank_coarsely(self._scores)
        shape = N_PARTS, len(self._distinct) + 1, 2
        cells = np.ravel_multi_index((parts, ranks, pooled.truth.values == position), shape)
        self._counts = np.bincount(cells, pooled.truth.weights, math.prod(shape)).reshape(shape)

    def best(self, without_part: int = -1) -> float:
        counts = self._counts[np.arange(N_PARTS) != without_part].sum(axis=0)
        curve = Curve.of_counts(self._distinct, counts).without_empty_points()
        if curve.found[-1] == 0:
            return np.inf
        if curve.false[-1] == 0:
            return -np.inf
        if isinstance(self._metric, AtTarget):
            point = self._metric.point(curve)
            # Where no threshold meets the target, none may flag a higher score of another part.
            return np.inf if point == 0 and without_part >= 0 else curve.threshold(point)
        points = curve.corners()
        if isinstance(self._metric, TallyMetric | Cost):
            values = self._metric.of_tally(curve.tallies(points, self._position))
        else:
            picks = np.linspace(0, len(points) - 1, _MOST_THRESHOLDS_TO_TRY).round().astype(int)
            points = points[np.unique(picks)]
            values = self._try([curve.threshold(point) for point in points], without_part)
        # The middle one of equally good thresholds is the safest.
        best = np.flatnonzero(values >= values.max() - 1e-12)
        return curve.threshold(points[best[len(best) // 2]])

    def labels(self, threshold: float | np.ndarray) -> np.ndarray:
        flagged = self._scores >= threshold
        return (flagged if self._position == 1 else ~flagged).astype(np.uint8)


class _Powers(Thresholds):
    """Predict the class with the largest probability / share ** power."""

    def __init__(
        self, metric: Metric, pooled: Pooled, parts: np.ndarray, shares: np.ndarray
    ) -> None:
        super().__init__(metric, pooled, parts)
        if pooled.predictions.probabilities is None:
            raise MissingPredictionsError("probabilities")
        probabilities = np.column_stack([pooled.scores_of(i) for i in range(len(shares))])
        dtype = pooled.predictions.labels.dtype
        self._labels = np.array(
            [(probabilities / shares**power).argmax(axis=1).astype(dtype) for power in POWERS]
        )

    def best(self, without_part: int = -1) -> float:
        scores = self._try(POWERS.tolist(), without_part).round(12)
        # Of equally good powers, the one nearest to 0 changes the model least.
        return float(min(POWERS[scores == scores.max()], key=abs))

    def labels(self, threshold: float | np.ndarray) -> np.ndarray:
        return self._labels[np.searchsorted(POWERS, threshold), np.arange(len(self._parts))]
