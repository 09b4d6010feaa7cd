"""The record of a study: its set-up, its trials and their predictions."""

from imbalance_sk.trials._record import Record, Tuning
from imbalance_sk.trials._scheme import SCHEMES, Scheme
from imbalance_sk.trials._setup import Setup, with_scored_names
from imbalance_sk.trials._storage import Extent, InFile, Shelf, append_predictions
from imbalance_sk.trials._trial import Status, Trial, TrialId

__all__ = [
    "SCHEMES",
    "Extent",
    "InFile",
    "Record",
    "Scheme",
    "Setup",
    "Shelf",
    "Status",
    "Trial",
    "TrialId",
    "Tuning",
    "append_predictions",
    "with_scored_names",
]
