"""A confusion matrix to scores, and the scores of guessing."""

from imbalance_sk.metrics._baselines import BASELINES, baseline_scores, baseline_tallies
from imbalance_sk.metrics._formulas import (
    METRIC_NAMES,
    SKLEARN_NAMES,
    minority_positions,
    named_scores,
    sklearn_score,
)
from imbalance_sk.metrics._scorers import (
    g_mean_scorer,
    get_scorer,
    macro_f1_scorer,
    p_mean_scorer,
)
from imbalance_sk.metrics._scores import (
    class_report,
    g_mean_score,
    macro_f1_score,
    p_mean_score,
    report_of,
)
from imbalance_sk.metrics._tally import Tally

__all__ = [
    "BASELINES",
    "METRIC_NAMES",
    "SKLEARN_NAMES",
    "Tally",
    "baseline_scores",
    "baseline_tallies",
    "class_report",
    "g_mean_score",
    "g_mean_scorer",
    "get_scorer",
    "macro_f1_score",
    "macro_f1_scorer",
    "minority_positions",
    "named_scores",
    "p_mean_score",
    "p_mean_scorer",
    "report_of",
    "sklearn_score",
]
