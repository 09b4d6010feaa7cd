"""Results to words and to a page. Nothing is computed here."""

from imbalance_sk.reporting._caveats import COPIED_REPEATS
from imbalance_sk.reporting._format import describe_trial
from imbalance_sk.reporting._html import notebook_html, write_report
from imbalance_sk.reporting._verdict import summary_text
from imbalance_sk.reporting._winner import baseline_scores, unmet_target

__all__ = [
    "COPIED_REPEATS",
    "baseline_scores",
    "describe_trial",
    "notebook_html",
    "summary_text",
    "unmet_target",
    "write_report",
]
