"""Predictions to scores, and the scores of guessing."""

from imbalance_sk.metrics._baselines import baseline_guesses, baseline_scores
from imbalance_sk.metrics._counting import TallyMetric
from imbalance_sk.metrics._curves import Curve, rank_coarsely
from imbalance_sk.metrics._formulas import NoMinorityError, minority_positions
from imbalance_sk.metrics._losses import Cost
from imbalance_sk.metrics._metric import Metric, MissingPredictionsError, Predictions, Truth
from imbalance_sk.metrics._names import (
    LIKELIHOOD_RATIOS,
    METRIC_NAMES,
    ONE_CLASS_NAMES,
    PROBABILITY_LOSSES,
    SCORER_NAMES,
    SKLEARN_NAMES,
    metric_as_data,
    metric_from_data,
    recorded_metrics,
)
from imbalance_sk.metrics._ranking import AtTarget, RankingMetric, RocArea
from imbalance_sk.metrics._replay import ScorerMetric, needs_only_predictions
from imbalance_sk.metrics._requests import (
    MetricArgument,
    ScoringArgument,
    check_metric_name,
    common_class_notes,
    known_names,
    metric_for,
    name_of,
    requested_metrics,
    study_metrics,
    study_minority,
)
from imbalance_sk.metrics._scorers import (
    cost_scorer,
    g_mean_scorer,
    get_scorer,
    is_own_scorer,
    macro_f1_scorer,
    p_mean_scorer,
    precision_at,
    recall_at,
    with_minority,
)
from imbalance_sk.metrics._scores import (
    class_report,
    class_report_of_matrix,
    g_mean_score,
    macro_f1_score,
    p_mean_score,
)
from imbalance_sk.metrics._tally import Confusion, Tally

__all__ = [
    "LIKELIHOOD_RATIOS",
    "METRIC_NAMES",
    "ONE_CLASS_NAMES",
    "PROBABILITY_LOSSES",
    "SCORER_NAMES",
    "SKLEARN_NAMES",
    "AtTarget",
    "Confusion",
    "Cost",
    "Curve",
    "Metric",
    "MetricArgument",
    "MissingPredictionsError",
    "NoMinorityError",
    "Predictions",
    "RankingMetric",
    "RocArea",
    "ScorerMetric",
    "ScoringArgument",
    "Tally",
    "TallyMetric",
    "Truth",
    "baseline_guesses",
    "baseline_scores",
    "check_metric_name",
    "class_report",
    "class_report_of_matrix",
    "common_class_notes",
    "cost_scorer",
    "g_mean_score",
    "g_mean_scorer",
    "get_scorer",
    "is_own_scorer",
    "known_names",
    "macro_f1_score",
    "macro_f1_scorer",
    "metric_as_data",
    "metric_for",
    "metric_from_data",
    "minority_positions",
    "name_of",
    "needs_only_predictions",
    "p_mean_score",
    "p_mean_scorer",
    "precision_at",
    "rank_coarsely",
    "recall_at",
    "recorded_metrics",
    "requested_metrics",
    "study_metrics",
    "study_minority",
    "with_minority",
]
