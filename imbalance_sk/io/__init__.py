"""The journal and the importers: to and from a study's record."""

from imbalance_sk.io._cv_results import record_from_cv_results
from imbalance_sk.io._frames import record_from_frame
from imbalance_sk.io._journal._description import Roster, StudyFile
from imbalance_sk.io._journal._folder import PredictionReader
from imbalance_sk.io._journal._lines import Entry, address_of, label_as_json
from imbalance_sk.io._journal._reader import record_from_journal
from imbalance_sk.io._journal._writer import Journal
from imbalance_sk.io._optuna import OptunaStudy, record_from_optuna
from imbalance_sk.io._predictions._record import record_from_predictions

__all__ = [
    "Entry",
    "Journal",
    "OptunaStudy",
    "PredictionReader",
    "Roster",
    "StudyFile",
    "address_of",
    "label_as_json",
    "record_from_cv_results",
    "record_from_frame",
    "record_from_journal",
    "record_from_optuna",
    "record_from_predictions",
]
