"""A fitted search to words and to a page."""

from imbalance_sk.reporting._html import notebook_html, write_report
from imbalance_sk.reporting._verdict import beats_baselines, describe_trial, summary_text

__all__ = ["beats_baselines", "describe_trial", "notebook_html", "summary_text", "write_report"]
