"""What a fitted search tells about its study."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from imbalance_sk._arguments import check_number, check_option
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.metrics import Tally, report_of
from imbalance_sk.reporting import notebook_html, summary_text, write_report
from imbalance_sk.stats import FactorialAnova


class Findings(BaseEstimator):
    """The methods of `FactorialSearchCV` that read its trials."""

    def analyze(
        self, metric: str | None = None, order: int | None = None, error: str | None = None
    ) -> FactorialAnova:
        """Analyse the same trials for another metric, order or error term, without training."""
        check_is_fitted(self)
        if metric in (None, self.primary_metric_) and order is None and error is None:
            return self.analysis_
        check_option("metric", metric := metric or self.primary_metric_, self._metrics)
        order = self.order if order is None else order
        analysis = self._scores.analyse(metric, order, error or self.error)
        for note in analysis.notes:
            if note not in self.analysis_.notes:
                warnings.warn(note, AnovaWarning, stacklevel=2)
        return analysis

    def confusion_matrix(self, candidate: int | None = None) -> pd.DataFrame:
        """Return a candidate's summed matrix, by default the best's, with true classes in rows."""
        check_is_fitted(self)
        if (matrices := self.confusion_matrices_) is None:
            raise ValueError("Per-class results need a search over a classifier.")
        candidate = self.best_index_ if candidate is None else candidate
        check_number("candidate", candidate, 0, len(self.design_))
        trials = np.flatnonzero(self.results_["candidate"] == candidate)
        return pd.DataFrame(matrices.total(trials), matrices.classes, matrices.classes)

    def class_report(self, candidate: int | None = None) -> pd.DataFrame:
        """Return `class_report` of a candidate's pooled test rows, by default the best's."""
        matrix = self.confusion_matrix(candidate)
        return report_of(matrix.index.to_numpy(), Tally.of_matrix(matrix.to_numpy()))

    def summary(self) -> str:
        """Say in plain words what matters, what won, and what went wrong."""
        check_is_fitted(self)
        return summary_text(self)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the study as one self-contained HTML page, and return the page's path."""
        check_is_fitted(self)
        return write_report(self, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_index_")

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": notebook_html(self)}

    @property
    def _repr_html_(self) -> Any:
        return (
            (lambda: notebook_html(self)) if self.__sklearn_is_fitted__() else super()._repr_html_
        )
