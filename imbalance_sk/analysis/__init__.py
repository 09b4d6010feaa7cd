"""A record to results: scores, thresholds, the ANOVA, estimates and advice."""

from imbalance_sk.analysis._advice import Action, Recommendation
from imbalance_sk.analysis._anova import ERRORS
from imbalance_sk.analysis._changes import Change
from imbalance_sk.analysis._classes import ConfusionMatrices
from imbalance_sk.analysis._decision_tables import (
    advice_table,
    change_table,
    shortlist_table,
    weak_spot_table,
)
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._held_out import held_out_table
from imbalance_sk.analysis._intervals import Interval, on_rows
from imbalance_sk.analysis._metrics import (
    asked_metric,
    lacking_error,
    metric_with_a_threshold,
    perfect_score,
)
from imbalance_sk.analysis._operating_points import OperatingPoints, peers_of_winner
from imbalance_sk.analysis._results import Results
from imbalance_sk.analysis._scoring import score_trials
from imbalance_sk.analysis._tables import prediction_table, with_error_scores
from imbalance_sk.analysis._threshold_verdict import ThresholdVerdict
from imbalance_sk.analysis._thresholds import class_shares
from imbalance_sk.analysis._true_scores import TAIL
from imbalance_sk.analysis._tuning import check_tunable
from imbalance_sk.analysis._weak_spots import WeakSpot

__all__ = [
    "ERRORS",
    "TAIL",
    "Action",
    "Change",
    "ConfusionMatrices",
    "Findings",
    "Interval",
    "OperatingPoints",
    "Recommendation",
    "Results",
    "ThresholdVerdict",
    "WeakSpot",
    "advice_table",
    "asked_metric",
    "change_table",
    "check_tunable",
    "class_shares",
    "held_out_table",
    "lacking_error",
    "metric_with_a_threshold",
    "on_rows",
    "peers_of_winner",
    "perfect_score",
    "prediction_table",
    "score_trials",
    "shortlist_table",
    "weak_spot_table",
    "with_error_scores",
]
