"""Metrics of how well scores rank some classes above the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from imbalance_sk.metrics._curves import Curve, rank_scores
from imbalance_sk.metrics._formulas import ratio
from imbalance_sk.metrics._metric import Metric, Predictions, Truth

# Keeps a false-positive rate of 3 in 100 from missing a target of 0.03.
_ROUNDING_SLACK = 1e-12
# Where the curve runs almost along the precision target, the linear estimate would explode.
_LEAST_CROSSING_ANGLE = 0.5


@dataclass(frozen=True)
class RankingMetric(Metric):
    """The mean over `positions` of a score of that class's curve against all others."""

    positions: tuple[int, ...]
    decisions_first: bool = False

    has_gradients: ClassVar[bool] = True

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def needed_classes(self, n_classes: int) -> Sequence[int]:
        return range(2) if n_classes == 2 else self.positions

    def can_score(self, predictions: Predictions) -> bool:
        return predictions.has_scores

    def of_curve(self, curve: Curve) -> float:
        raise NotImplementedError

    def _at_random(self, prevalence: float) -> float:
        """Return the score of ranking very many rows in random order."""
        raise NotImplementedError

    def of_guesses(self, truth: Truth, shares: np.ndarray) -> float:
        """Whatever class a guess names, it ranks the rows at random."""
        sizes = np.bincount(truth.values, truth.weights, len(shares))
        return float(np.mean([self._at_random(sizes[i] / sizes.sum()) for i in self.positions]))

    def _by_point(self, curve: Curve, unit: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradients of a negative and a positive row that enter at each point."""
        raise NotImplementedError

    def curves(
        self, truth: Truth, predictions: Predictions
    ) -> Iterator[tuple[Curve, np.ndarray, np.ndarray]]:
        """Yield each class's curve, with each row's point and whether it is of that class."""
        for position in self.positions:
            scores = predictions.scores_of(position, decisions_first=self.decisions_first)
            if np.isnan(scores).any():
                raise ValueError("The predicted scores contain NaN.")
            (distinct, ranks), positive = rank_scores(scores), truth.values == position
            curve = Curve.of_ranks(distinct, ranks, positive, truth.weights)
            if not (curve.found[-1] > 0 and curve.false[-1] > 0):
                raise ValueError("The rows to be ranked must hold the minority and another class.")
            yield curve, ranks, positive

    def score(self, truth: Truth, predictions: Predictions) -> float:
        values = [self.of_curve(curve) for curve, _, _ in self.curves(truth, predictions)]
        return sum(values) / len(values)

    def gradients(self, truth: Truth, models: Sequence[Predictions]) -> np.ndarray:
        gradients = np.zeros((len(models), len(truth.values)))
        unit = truth.row_weights.mean()
        for row, model in zip(gradients, models, strict=True):
            for curve, ranks, positive in self.curves(truth, model):
                row += np.column_stack(self._by_point(curve, unit)).ravel()[2 * ranks + positive]
        return gradients / len(self.positions)


def _midpoints(values: np.ndarray) -> np.ndarray:
    return np.append(0, (values[1:] + values[:-1]) / 2)


@dataclass(frozen=True)
class RocArea(RankingMetric):
    """The area under the ROC curve."""

    def of_curve(self, curve: Curve) -> float:
        return float(np.trapezoid(curve.recall, curve.false_positive_rate))

    def _at_random(self, prevalence: float) -> float:
        return 0.5

    def _by_point(self, curve: Curve, unit: float) -> tuple[np.ndarray, np.ndarray]:
        return (
            _midpoints(curve.recall) / curve.false[-1],
            (1 - _midpoints(curve.false_positive_rate)) / curve.found[-1],
        )


@dataclass(frozen=True)
class AveragePrecision(RankingMetric):
    """The mean precision at the positive rows."""

    def of_curve(self, curve: Curve) -> float:
        return float(np.diff(curve.recall) @ curve.precision[1:])

    def _at_random(self, prevalence: float) -> float:
        return prevalence

    def _by_point(self, curve: Curve, unit: float) -> tuple[np.ndarray, np.ndarray]:
        flagged, precision = curve.found + curve.false, curve.precision
        # The effect of a whole row: near the top it is larger than the derivative says.
        pull = ratio(np.diff(curve.recall, prepend=0), np.maximum(flagged - unit, flagged / 2))
        on_lower_rows = [(pull * part)[::-1].cumsum()[::-1] for part in (precision, 1 - precision)]
        return -on_lower_rows[0], precision / curve.found[-1] + on_lower_rows[1]


@dataclass(frozen=True)
class AtTarget(RankingMetric):
    """The best recall or precision among the cuts at which `fixed` meets `target`.

    `fixed` is "fpr" or "precision", for recall, or "recall", for precision.
    """

    fixed: str = "fpr"
    target: float = 0.0

    @property
    def measured(self) -> str:
        return "precision" if self.fixed == "recall" else "recall"

    def is_met_by(self, rate: float) -> bool:
        """Tell whether a value of the fixed rate meets the target."""
        if self.fixed == "fpr":
            return rate <= self.target + _ROUNDING_SLACK
        return rate >= self.target - _ROUNDING_SLACK

    def point(self, curve: Curve) -> int:
        """Return the best point that meets the target, or 0 if only flagging nothing does."""
        if self.fixed == "fpr":
            rates = curve.false_positive_rate
            return int(np.searchsorted(rates, self.target + _ROUNDING_SLACK, "right")) - 1
        held, gained = curve.precision, curve.recall
        if self.fixed == "recall":
            held, gained = gained, held
        return int(np.argmax(gained * (held >= self.target - _ROUNDING_SLACK)))

    def of_curve(self, curve: Curve) -> float:
        gained = curve.precision if self.fixed == "recall" else curve.recall
        return float(gained[self.point(curve)])

    def _at_random(self, prevalence: float) -> float:
        if self.fixed == "fpr":
            return self.target
        if self.fixed == "recall":
            return prevalence
        return 1.0 if prevalence >= self.target else 0.0

    def _by_point(self, curve: Curve, unit: float) -> tuple[np.ndarray, np.ndarray]:
        point = self.point(curve)
        flagged = (np.arange(len(curve.found)) <= point).astype(float)
        found, false = curve.found[point], curve.false[point]
        # A row that changes sides also moves the cut, along the curve's slope.
        if self.fixed == "recall":
            by_false = -found / (found + false) ** 2
            slope = _slope(curve.found, curve.false, point, unit)
            return by_false * flagged, -by_false * slope * flagged
        slope, by_found = _slope(curve.false, curve.found, point, unit), 1 / curve.found[-1]
        if self.fixed == "precision":
            allowed = (1 - self.target) / self.target
            by_found /= max(1 - allowed * slope, _LEAST_CROSSING_ANGLE)
        return -by_found * slope * flagged, by_found * flagged


def _slope(along: np.ndarray, rising: np.ndarray, point: int, unit: float) -> float:
    """Estimate a curve's slope over about the range in which sampling moves the point."""
    nearer_end = min(along[point], along[-1] - along[point])
    reach = 2 * np.sqrt(unit * nearer_end + unit**2)
    ends = np.clip([along[point] - reach, along[point] + reach], 0, along[-1])
    return float(np.diff(np.interp(ends, along, rising))[0] / np.diff(ends)[0])
