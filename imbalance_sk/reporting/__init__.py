"""A study to words and to a page. Nothing is decided here."""

from os import PathLike
from pathlib import Path

from imbalance_sk.reporting._caveats import COPIED_REPEATS
from imbalance_sk.reporting._format import describe_trial
from imbalance_sk.reporting._html import notebook_html, write_report
from imbalance_sk.reporting._verdict import summary_text
from imbalance_sk.reporting._winner import unmet_target
from imbalance_sk.study import Study

__all__ = ["COPIED_REPEATS", "describe_trial", "unmet_target"]


class _Presenter:
    def summary(self, study: Study) -> str:
        return summary_text(study)

    def report(self, study: Study, path: str | PathLike[str]) -> Path:
        return write_report(study, path)

    def notebook(self, study: Study) -> str:
        return notebook_html(study)


Study.presenter = _Presenter()
