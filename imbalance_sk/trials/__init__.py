"""The record of a study: its set-up, its trials and their predictions."""

from imbalance_sk.trials._record import Record
from imbalance_sk.trials._setup import Kind, Question, Setup, Target, with_scored_names
from imbalance_sk.trials._storage import Extent, InFile, Shelf
from imbalance_sk.trials._trial import Status, Trial, TrialId, status_of

__all__ = [
    "Extent",
    "InFile",
    "Kind",
    "Question",
    "Record",
    "Setup",
    "Shelf",
    "Status",
    "Target",
    "Trial",
    "TrialId",
    "status_of",
    "with_scored_names",
]
