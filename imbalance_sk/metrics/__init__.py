"""Predictions to scores, and the scores of guessing."""

from imbalance_sk.metrics._baselines import baseline_guesses, baseline_scores, score_guesses
from imbalance_sk.metrics._counting import TallyMetric, tally_of
from imbalance_sk.metrics._curves import Curve, rank_coarsely
from imbalance_sk.metrics._formulas import minority_positions
from imbalance_sk.metrics._losses import Cost
from imbalance_sk.metrics._metric import Metric, MissingPredictionsError, Predictions, Truth
from imbalance_sk.metrics._names import (
    LIKELIHOOD_RATIOS,
    METRIC_NAMES,
    ONE_CLASS_NAMES,
    PROBABILITY_LOSSES,
    REGRESSION_ERRORS,
    SCORER_NAMES,
    SKLEARN_NAMES,
    Definition,
    likelihood_ratio_scorer,
    metric_as_data,
    metric_from_data,
    recorded_metrics,
    sklearn_metric,
)
from imbalance_sk.metrics._ranking import AtTarget, RankingMetric
from imbalance_sk.metrics._replay import ScorerMetric, needs_only_predictions
from imbalance_sk.metrics._scorers import (
    cost_scorer,
    definition_of,
    g_mean_scorer,
    get_scorer,
    macro_f1_scorer,
    p_mean_scorer,
    pinned_scorer,
    precision_at,
    recall_at,
)
from imbalance_sk.metrics._scores import (
    class_report,
    g_mean_score,
    macro_f1_score,
    p_mean_score,
    report_of,
)
from imbalance_sk.metrics._tally import Confusion, Tally

__all__ = [
    "LIKELIHOOD_RATIOS",
    "METRIC_NAMES",
    "ONE_CLASS_NAMES",
    "PROBABILITY_LOSSES",
    "REGRESSION_ERRORS",
    "SCORER_NAMES",
    "SKLEARN_NAMES",
    "AtTarget",
    "Confusion",
    "Cost",
    "Curve",
    "Definition",
    "Metric",
    "MissingPredictionsError",
    "Predictions",
    "RankingMetric",
    "ScorerMetric",
    "Tally",
    "TallyMetric",
    "Truth",
    "baseline_guesses",
    "baseline_scores",
    "class_report",
    "cost_scorer",
    "definition_of",
    "g_mean_score",
    "g_mean_scorer",
    "get_scorer",
    "likelihood_ratio_scorer",
    "macro_f1_score",
    "macro_f1_scorer",
    "metric_as_data",
    "metric_from_data",
    "minority_positions",
    "needs_only_predictions",
    "p_mean_score",
    "p_mean_scorer",
    "pinned_scorer",
    "precision_at",
    "rank_coarsely",
    "recall_at",
    "recorded_metrics",
    "report_of",
    "score_guesses",
    "sklearn_metric",
    "tally_of",
]
