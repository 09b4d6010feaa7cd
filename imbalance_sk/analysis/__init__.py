"""A record to results: scores, thresholds, the ANOVA, estimates and advice."""

from imbalance_sk.analysis._advice import (
    LARGE_SHARE,
    SMALL_SHARE,
    Action,
    Recommendation,
    advised_against,
    recommend,
    scored_alike,
)
from imbalance_sk.analysis._classes import (
    ConfusionMatrices,
    MinorityCounts,
    candidate_scores,
    confusion_of,
    minority_counts,
    unbeaten_baselines,
)
from imbalance_sk.analysis._cut_verdict import CutVerdict, Survival, judge_cuts
from imbalance_sk.analysis._expected import Interval, expected_score, fixed_model_intervals
from imbalance_sk.analysis._findings import ERRORS, LEAST_ERROR_DF, Findings, View
from imbalance_sk.analysis._operating_points import OperatingPoints, peers_of_winner
from imbalance_sk.analysis._questions import (
    check_metric_name,
    is_one_sided,
    metric_for,
    name_of,
    offered_questions,
    perfect_score,
    question_for,
)
from imbalance_sk.analysis._scoring import lacking_error, mean_baselines, trial_scores
from imbalance_sk.analysis._tables import prediction_table, trial_table, with_error_scores
from imbalance_sk.analysis._thresholds import (
    best_cut,
    check_tunable,
    class_shares,
    cut_class,
    question_with_a_cut,
    tuned,
)

__all__ = [
    "ERRORS",
    "LARGE_SHARE",
    "LEAST_ERROR_DF",
    "SMALL_SHARE",
    "Action",
    "ConfusionMatrices",
    "CutVerdict",
    "Findings",
    "Interval",
    "MinorityCounts",
    "OperatingPoints",
    "Recommendation",
    "Survival",
    "View",
    "advised_against",
    "best_cut",
    "candidate_scores",
    "check_metric_name",
    "check_tunable",
    "class_shares",
    "confusion_of",
    "cut_class",
    "expected_score",
    "fixed_model_intervals",
    "is_one_sided",
    "judge_cuts",
    "lacking_error",
    "mean_baselines",
    "metric_for",
    "minority_counts",
    "name_of",
    "offered_questions",
    "peers_of_winner",
    "perfect_score",
    "prediction_table",
    "question_for",
    "question_with_a_cut",
    "recommend",
    "scored_alike",
    "trial_scores",
    "trial_table",
    "tuned",
    "unbeaten_baselines",
    "with_error_scores",
]
