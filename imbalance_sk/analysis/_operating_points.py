"""A candidate's behaviour over all thresholds, and its calibration, as data for figures."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._levels import Label
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._intervals import fixed_model_intervals, on_rows
from imbalance_sk.analysis._metrics import lacking_error
from imbalance_sk.analysis._pooling import Pooled
from imbalance_sk.analysis._thresholds import POWERS, Thresholds
from imbalance_sk.metrics import Curve, Metric, MissingPredictionsError, Predictions, rank_coarsely
from imbalance_sk.trials import Record, Status, Trial, TrialId

_MOST_CURVE_POINTS = 400
_N_THRESHOLDS = 33
_BIN_EDGES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1])


class PrecisionRecall(NamedTuple):
    recall: np.ndarray
    precision: np.ndarray
    point: tuple[float, float]
    """The recall and precision of the predicted classes."""
    prevalence: float


@dataclass(frozen=True)
class OperatingPoints:
    """One candidate's pooled test rows, with the rarest class of the minority as positive."""

    record: Record
    metric: Metric
    candidate: int
    pooled: Pooled
    position: int

    @classmethod
    def of(cls, record: Record, metric: Metric, candidate: int) -> "OperatingPoints":
        setup, trials = record.setup, record.finished_trials_of(candidate)
        try:
            if setup.truth is None or setup.classes is None:
                raise MissingPredictionsError("a classifier's probabilities or decision values")
            if not trials:
                raise ValueError(f"candidate={candidate} finished no trial, so it has no curve.")
            pooled = Pooled.of(setup, metric, trials)
            if not pooled.predictions.has_scores:
                raise MissingPredictionsError("probabilities or decision values")
        except MissingPredictionsError as error:
            raise lacking_error("This figure", error) from None
        sizes = pooled.truth.class_sizes()
        position = min(setup.minority or [len(sizes) - 1], key=lambda i: sizes[i] or np.inf)
        return cls(record, metric, candidate, pooled, position)

    @property
    def label(self) -> object:
        return self.record.setup.labels[self.position]

    @property
    def has_probabilities(self) -> bool:
        return self.pooled.predictions.probabilities is not None

    def _curve(self) -> Curve:
        truth, scores = self.pooled.truth, self.pooled.scores_of(self.position)
        curve = Curve.of_ranks(*rank_coarsely(scores), truth.values == self.position, truth.weights)
        return curve.without_empty_points()

    def precision_recall(self) -> PrecisionRecall:
        curve, truth, predictions = self._curve(), self.pooled.truth, self.pooled.predictions
        # Each rise in recall, with the point before it, so that the steps keep their shape.
        rises = np.unique(np.searchsorted(curve.recall, np.linspace(0, 1, _MOST_CURVE_POINTS)[1:]))
        points = np.unique(np.concatenate([rises, rises - 1]).clip(1))
        flagged, weights = predictions.labels == self.position, truth.row_weights
        found = weights[flagged & (truth.values == self.position)].sum()
        point = found / curve.found[-1], found / weights[flagged].sum() if flagged.any() else np.nan
        return PrecisionRecall(
            curve.recall[points], curve.precision[points], point, float(curve.precision[-1])
        )

    def profile(self) -> pd.DataFrame:
        """Return the metric at a range of thresholds: `threshold, value, low, high`."""
        setup, pooled = self.record.setup, self.pooled
        thresholds = POWERS
        if pooled.truth.n_classes == 2:
            # Half of them follow the minority's scores, and half cover the whole range.
            curve, n_each = self._curve(), _N_THRESHOLDS // 2
            by_recall = np.searchsorted(curve.recall, np.linspace(0, 1, n_each)[1:])
            evenly = np.linspace(curve.scores[-1], curve.scores[0], n_each + 2)[1:]
            thresholds = np.unique([*map(curve.threshold, by_recall), *evenly])
        options = Thresholds.of(setup, self.metric, pooled)
        truth = replace(pooled.truth, units=pooled.units)
        trials = [
            Trial(TrialId((i,), 0, 0), Status.OK).with_predictions(
                Predictions(options.labels(threshold)), truth
            )
            for i, threshold in enumerate(thresholds)
        ]
        intervals = fixed_model_intervals(on_rows(setup, truth, {}), self.metric, trials)
        return pd.DataFrame(intervals).assign(threshold=thresholds)

    def marked_thresholds(self) -> dict[str, float]:
        """Return the usual threshold, and the study's tuned one or else this metric's best."""
        usual = 0.5 if self.has_probabilities and self.pooled.truth.n_classes == 2 else 0.0
        if self.record.setup.tuned_for is not None:
            return {"default": usual, "tuned": self.record.thresholds[self.candidate][-1]}
        best = Thresholds.of(self.record.setup, self.metric, self.pooled).best()
        return {"default": usual, "best": best}

    def reliability(self) -> pd.DataFrame:
        """Return, by bin of the minority's probability: `predicted, observed, n_rows`."""
        rows, truth, predictions = self.pooled.rows, self.pooled.truth, self.pooled.predictions
        if predictions.probabilities is None:
            raise lacking_error("A reliability curve", MissingPredictionsError("probabilities"))
        predicted, weights = predictions.probabilities[:, self.position], truth.row_weights
        bins = np.searchsorted(_BIN_EDGES[1:-1], predicted, "right")
        totals = np.bincount(bins, weights)
        used = totals > 0
        times_tested = len(rows) / np.count_nonzero(np.bincount(rows))
        columns = {
            "predicted": np.bincount(bins, weights * predicted)[used] / totals[used],
            "observed": np.bincount(bins, weights * (truth.values == self.position))[used]
            / totals[used],
            "n_rows": np.bincount(bins)[used] / times_tested,
        }
        return pd.DataFrame(columns)


def peers_of_winner(findings: Findings, factor: str, winner: int) -> dict[Label, int]:
    """Return, by level, the candidate most like the winner, so that only this factor differs."""
    grid = findings.setup.grid
    column = [f.name for f in grid.factors].index(factor)
    codes, own = findings.record.codes, findings.record.codes[winner]
    n_differences = ((codes != own) & (codes >= 0) & (own >= 0)).sum(axis=1)
    ranked = np.lexsort([findings.ranks, n_differences])
    best: dict[int, int] = {}
    for candidate in [winner, *ranked[findings.is_sound[ranked]].tolist()]:
        best.setdefault(findings.record.candidates[candidate][column], candidate)
    return {grid.factors[column].labels[code]: best[code] for code in sorted(best) if code >= 0}
