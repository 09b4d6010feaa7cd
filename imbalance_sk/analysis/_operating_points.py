"""A candidate's behaviour over all cuts, and its calibration, as data for figures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._levels import Label
from imbalance_sk.analysis._expected import fixed_model_intervals
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._scoring import lacking_error
from imbalance_sk.analysis._thresholds import POWERS, Pooled, cuts_for, pool
from imbalance_sk.analysis._units import units_of
from imbalance_sk.metrics import Curve, MissingPredictionsError, Predictions, rank_coarsely
from imbalance_sk.trials import Question, Record

_MOST_CURVE_POINTS = 400
_N_CUTS = 33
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
    question: Question
    pooled: Pooled
    position: int

    @classmethod
    def of(cls, record: Record, question: Question, candidate: int) -> "OperatingPoints":
        setup, target = record.setup, record.setup.target
        try:
            if target is None or target.truth.classes is None:
                raise MissingPredictionsError("a classifier's probabilities or decision values")
            if not (trials := record.finished_trials_of(candidate)):
                raise ValueError(f"candidate={candidate} finished no trial, so it has no curve.")
            pooled = pool(target, question, trials)
            pooled.predictions.scores_of(0)
        except MissingPredictionsError as error:
            raise lacking_error("This figure", error) from None
        sizes = np.bincount(pooled.truth.values, minlength=pooled.truth.n_classes)
        position = min(setup.minority or [len(sizes) - 1], key=lambda i: sizes[i] or np.inf)
        return cls(record, question, pooled, position)

    @property
    def label(self) -> object:
        return np.asarray(self.pooled.truth.classes).tolist()[self.position]

    @property
    def has_probabilities(self) -> bool:
        return self.pooled.predictions.probabilities is not None

    def _curve(self) -> Curve:
        _, truth, predictions = self.pooled
        scores = predictions.scores_of(self.position)
        curve = Curve.of_ranks(*rank_coarsely(scores), truth.values == self.position, truth.weights)
        return curve.without_empty_points()

    def precision_recall(self) -> PrecisionRecall:
        curve, (_, truth, predictions) = self._curve(), self.pooled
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
        """Return the metric at a range of cuts: `cut, value, low, high`."""
        setup, question = self.record.setup, self.question
        assert setup.target is not None
        rows, truth, _ = self.pooled
        if truth.n_classes == 2:
            # Half of the cuts follow the minority's scores, and half cover the whole range.
            curve = self._curve()
            by_recall = np.searchsorted(curve.recall, np.linspace(0, 1, _N_CUTS // 2)[1:])
            evenly = np.linspace(curve.scores[-1], curve.scores[0], _N_CUTS // 2 + 2)[1:]
            values = np.unique([*(curve.cut(point) for point in by_recall), *evenly])
        else:
            values = POWERS
        cuts = cuts_for(setup, question.metric, self.pooled)
        models = [Predictions(cuts.labels(value)) for value in values]
        intervals = fixed_model_intervals(
            setup, question, truth, units_of(setup.target)[rows], models
        )
        return pd.DataFrame(intervals).assign(cut=values)

    def cuts(self, tuned_for: str | None) -> dict[str, float]:
        """Return the usual cut, and the study's tuned one or else this metric's best."""
        setup = self.record.setup
        usual = 0.5 if self.has_probabilities and self.pooled.truth.n_classes == 2 else 0.0
        metric = self.question.metric if tuned_for is None else setup.questions[tuned_for].metric
        cut = cuts_for(setup, metric, self.pooled).best()
        return {"default": usual, "best" if tuned_for is None else "tuned": cut}

    def reliability(self) -> pd.DataFrame:
        """Return, by bin of the minority's probability: `predicted, observed, n_rows`."""
        rows, truth, predictions = self.pooled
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
