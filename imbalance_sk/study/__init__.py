"""What is known: trials, their predictions, the journal, and the findings as data."""

from imbalance_sk.study._advice import (
    LARGE_SHARE,
    SMALL_SHARE,
    Action,
    Recommendation,
    advised_against,
    scored_alike,
)
from imbalance_sk.study._classes import (
    MinorityCounts,
    candidate_scores,
    minority_counts,
    unbeaten_baselines,
)
from imbalance_sk.study._cut_verdict import CutVerdict, Survival
from imbalance_sk.study._expected import Interval, fixed_model_intervals
from imbalance_sk.study._findings import ERRORS, LEAST_ERROR_DF, Findings
from imbalance_sk.study._journal._description import Roster
from imbalance_sk.study._journal._folder import PredictionReader
from imbalance_sk.study._journal._lines import Entry, label_as_json
from imbalance_sk.study._journal._writer import Journal
from imbalance_sk.study._ledger import Ledger
from imbalance_sk.study._operating_points import OperatingPoints, peers_of_winner
from imbalance_sk.study._questions import (
    check_metric_name,
    is_one_sided,
    metric_for,
    name_of,
    offered_questions,
    perfect_score,
    question_for,
)
from imbalance_sk.study._setup import Kind, Question, Setup, Target, with_scored_names
from imbalance_sk.study._storage import Shelf
from imbalance_sk.study._study import MetricArgument, Study
from imbalance_sk.study._tables import with_error_scores
from imbalance_sk.study._thresholds import (
    best_cut,
    check_tunable,
    class_shares,
    cut_class,
    question_with_a_cut,
)
from imbalance_sk.study._trial import Status, Trial, TrialId, status_of

__all__ = [
    "ERRORS",
    "LARGE_SHARE",
    "LEAST_ERROR_DF",
    "SMALL_SHARE",
    "Action",
    "CutVerdict",
    "Entry",
    "Findings",
    "Interval",
    "Journal",
    "Kind",
    "Ledger",
    "MetricArgument",
    "MinorityCounts",
    "OperatingPoints",
    "PredictionReader",
    "Question",
    "Recommendation",
    "Roster",
    "Setup",
    "Shelf",
    "Status",
    "Study",
    "Survival",
    "Target",
    "Trial",
    "TrialId",
    "advised_against",
    "best_cut",
    "candidate_scores",
    "check_metric_name",
    "check_tunable",
    "class_shares",
    "cut_class",
    "fixed_model_intervals",
    "is_one_sided",
    "label_as_json",
    "metric_for",
    "minority_counts",
    "name_of",
    "offered_questions",
    "peers_of_winner",
    "perfect_score",
    "question_for",
    "question_with_a_cut",
    "scored_alike",
    "status_of",
    "unbeaten_baselines",
    "with_error_scores",
    "with_scored_names",
]
