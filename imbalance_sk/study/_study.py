"""`Study`: what is known, and every question that can be asked of it."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk._levels import Label
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.analysis import (
    ConfusionMatrices,
    CutVerdict,
    Findings,
    Interval,
    Recommendation,
    View,
    confusion_of,
    expected_score,
    judge_cuts,
    lacking_error,
    mean_baselines,
    prediction_table,
    question_for,
    recommend,
    trial_scores,
    trial_table,
    tuned,
)
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.io import (
    OptunaStudy,
    record_from_cv_results,
    record_from_frame,
    record_from_journal,
    record_from_optuna,
)
from imbalance_sk.metrics import MissingPredictionsError, Tally, report_of
from imbalance_sk.stats import FactorialAnova
from imbalance_sk.trials import Record, Setup

MetricArgument = str | Scorer | None
_ADVICE_COLUMNS = [
    *("action", "evidence", "keep", "avoid", "winner", "given"),
    *("best", "worst", "gain", "low", "high", "share"),
]


class Presenter(Protocol):
    """Puts a study into words. The layer above supplies it."""

    def summary(self, study: "Study") -> str: ...

    def report(self, study: "Study", path: str | PathLike[str]) -> Path: ...

    def notebook(self, study: "Study") -> str: ...


class Study:
    """A set of trials with their predictions, which answers questions without training.

    Get one as `search.study_`, or from `from_journal`, `from_cv_results`, `from_optuna` or
    `from_frame`. It holds neither the estimator nor `X`, and never changes.

    Wherever a method takes `metric`, that is a name or a scorer from `make_scorer`, whether or
    not the search asked for it. None is the primary metric.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from imbalance_sk import FactorialSearchCV
    >>> X, digit = load_digits(return_X_y=True)
    >>> tree = DecisionTreeClassifier(random_state=0)
    >>> study = FactorialSearchCV(tree, {"max_depth": [1, 8]}).fit(X, digit == 8).study_
    >>> study.recommendations("pr_auc")[["keep", "avoid"]]
              keep avoid
    factor
    max_depth  [8]   [1]
    """

    presenter: ClassVar[Presenter]

    def __init__(self, record: Record, evaluation: pd.DataFrame | None = None) -> None:
        self.record, self.evaluation = record, evaluation

    def __reduce__(self) -> tuple[type[Self], tuple[Record, pd.DataFrame | None]]:
        """Leave out all that can be computed again."""
        return type(self), (replace(self.record), self.evaluation)

    @classmethod
    def from_journal(cls, path: str | PathLike[str], study: int = -1) -> Self:
        """Read a study from a journal, even while it runs. No lock is taken, and no code is run.

        Parameters
        ----------
        path : path
        study : int, default=-1
            Which of the file's studies, indexed like a list in the order of their start.

        Returns
        -------
        Study
        """
        return cls(record_from_journal(path, study))

    @classmethod
    def from_cv_results(
        cls,
        source: Estimator | Mapping[str, Rows] | pd.DataFrame,
        *,
        metric: str | None = None,
        overlap: float | None = None,
    ) -> Self:
        """Read the results of one of scikit-learn's searches.

        Parameters
        ----------
        source : fitted search, dict or DataFrame
            The search or its `cv_results_`, which may have been through a CSV file.
        metric : str, default=None
            The primary one of several. By default the search's `refit`, or the first.
        overlap : float, default=None
            Test size over training size. By default the search's splitter tells it. Otherwise up
            to ten splits are taken as k-fold.

        Returns
        -------
        Study
        """
        return cls(record_from_cv_results(source, metric, overlap))

    @classmethod
    def from_optuna(cls, study: OptunaStudy, *, objective: int = 0) -> Self:
        """Read the complete trials of an Optuna study, in its own direction.

        Parameters
        ----------
        study : optuna.Study
            Its continuous parameters are cut into three or four bins.
        objective : int, default=0
            Which of several objectives.

        Returns
        -------
        Study
        """
        return cls(record_from_optuna(study, objective))

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        metric: str,
        factors: str | Sequence[str],
        *,
        split: str | None = None,
        overlap: float | None = None,
        minimize: bool = False,
    ) -> Self:
        """Read a table with one row a run.

        Parameters
        ----------
        frame : DataFrame
        metric : str
            The column of scores.
        factors : str or list of str
            The columns of settings. A blank is None, and a continuous column is cut into bins.
        split : str, default=None
            The column of folds. Without it, all runs count as tested on the same rows.
        overlap : float, default=None
            Test size over training size. By default up to ten splits are taken as k-fold.
        minimize : bool, default=False
            Whether lower scores are better.

        Returns
        -------
        Study
        """
        return cls(
            record_from_frame(
                frame, metric, factors, split=split, overlap=overlap, minimize=minimize
            )
        )

    @property
    def setup(self) -> Setup:
        return self.record.setup

    @property
    def metric(self) -> str:
        """The name of the primary metric."""
        return self.setup.primary

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that are columns of `results`."""
        return list(self.setup.questions)

    @property
    def is_partial(self) -> bool:
        """Whether the study was stopped early, or is still running."""
        return self.record.is_partial

    @functools.cached_property
    def _view(self) -> View:
        name = self.setup.tuned_for
        return View(self.record, None if name is None else self.setup.questions[name])

    @functools.cached_property
    def _all_trials(self) -> Record:
        """Every trial, also of a split that is half done, at the study's cuts."""
        view = self._view
        if self.record.comparable() is self.record:
            return view.record
        return tuned(self.record, view.tuned_for) if view.tuned_for else self.record

    @functools.cached_property
    def findings(self) -> Findings:
        return Findings(self._view, self.setup.questions[self.metric])

    def findings_of(self, metric: MetricArgument) -> Findings:
        """Return one metric's scores and ranking as arrays, for the library's other layers.

        Parameters
        ----------
        metric : str, scorer or None

        Returns
        -------
        Findings
        """
        question = question_for(self.setup, metric)
        is_primary = question is self.setup.questions[self.metric]
        return self.findings if is_primary else Findings(self._view, question)

    def about(self, metric: MetricArgument) -> Self:
        """Return the same trials as a study of another metric, with that metric's winner.

        Parameters
        ----------
        metric : str, scorer or None

        Returns
        -------
        Study
        """
        question = question_for(self.setup, metric)
        if question is self.setup.questions[self.metric]:
            return self
        while not question.recorded and question.name in self.setup.questions:
            question = replace(question, name=f"other_{question.name}")
        questions = {**self.setup.questions, question.name: question}
        setup = replace(self.setup, questions=questions, primary=question.name)
        other = type(self)(replace(self.record, setup=setup, chosen=None))
        # An evaluation is of one fitted model.
        if self.evaluation is not None and other.best_index == self.best_index:
            other.evaluation = self.evaluation
        return other

    def updated(self, *, chosen: int | None = None, evaluation: pd.DataFrame | None = None) -> Self:
        """Return the same trials with another winner, or with the winner's held-out scores.

        Parameters
        ----------
        chosen : int, default=None
            The number of the candidate that is to count as the winner.
        evaluation : DataFrame, default=None
            As `FactorialSearchCV.evaluate` returns.

        Returns
        -------
        Study
        """
        record = self.record
        if chosen is not None:
            record = replace(record, chosen=record.check_position(chosen))
        other = type(self)(record, evaluation)
        vars(other).update(_view=self._view, findings=self.findings)
        return other

    @functools.cached_property
    def scores(self) -> Mapping[str, np.ndarray]:
        return {n: trial_scores(self._all_trials, q) for n, q in self.setup.questions.items()}

    @functools.cached_property
    def results(self) -> pd.DataFrame:
        """One row a trial, with its levels, status, times and scores."""
        return trial_table(self._all_trials, self.scores)

    @property
    def anova(self) -> pd.DataFrame:
        """The ANOVA table of the primary metric."""
        return self.findings.analysis.table

    @functools.cached_property
    def anovas(self) -> dict[str, pd.DataFrame]:
        """The tables of all of `metrics`, computed on first use."""
        findings = (self.findings_of(name) for name in self.metrics)
        return {f.question.name: f.analysis.table for f in findings if f.can_be_analysed}

    @functools.cached_property
    def baselines(self) -> pd.DataFrame:
        """The scores of guesses that ignore the features, averaged over the splits."""
        columns = {name: mean_baselines(self.setup, q) for name, q in self.setup.questions.items()}
        return pd.DataFrame({name: column for name, column in columns.items() if column})

    @functools.cached_property
    def confusion_matrices(self) -> ConfusionMatrices | None:
        if (classes := self.setup.classes) is None:
            return None
        return ConfusionMatrices(classes, (trial.confusion for trial in self._all_trials.trials))

    @property
    def has_verdict(self) -> bool:
        """Whether any candidate has scores to go by."""
        return bool(self.findings.is_sound.any()) and self.findings.can_be_analysed

    @property
    def best_index(self) -> int:
        """The winner's number in `results["candidate"]`."""
        return self.findings.highest if self.record.chosen is None else self.record.chosen

    @property
    def best_params(self) -> dict[str, Label]:
        """The winner's levels, as their labels."""
        return self.setup.grid.labels(self.record.candidates[self.best_index])

    @property
    def best_score(self) -> float:
        """The winner's mean score, which is optimistic; see `expected_score`."""
        return float(self.findings.means[self.best_index])

    def analyze(
        self,
        metric: MetricArgument = None,
        order: int | None = None,
        error: str | None = None,
        *,
        threshold: str | None = None,
    ) -> FactorialAnova:
        """Analyse the same trials for another metric, model or error term.

        Parameters
        ----------
        metric : str or scorer, default=None
        order : int, default=None
            The highest interaction. By default the study's.
        error : {"auto", "rows", "replicate", "residual"}, default=None
            By default the study's.
        threshold : {"tune", "default"}, default=None
            "tune" judges each candidate at its own best cut for `metric`, and "default" by its
            own predictions. By default, as the study does.

        Returns
        -------
        FactorialAnova
        """
        check_option("threshold", threshold, (None, "tune", "default"))
        if threshold is None:
            findings = self.findings_of(metric)
        else:
            question = question_for(self.setup, metric)
            findings = Findings(
                View(self.record, question if threshold == "tune" else None), question
            )
        if findings is self.findings and order is None and error is None:
            return findings.analysis
        analysis = findings.analyze(order, error)
        for note in analysis.notes:
            if note not in self.findings.analysis.notes:
                warnings.warn(note, AnovaWarning, stacklevel=2)
        return analysis

    @functools.cached_property
    def advice(self) -> list[Recommendation]:
        return recommend(self.findings, self.best_index)

    def recommendations(self, metric: MetricArgument = None) -> pd.DataFrame:
        """Say which levels of each factor to keep and which to avoid.

        Parameters
        ----------
        metric : str or scorer, default=None

        Returns
        -------
        DataFrame
            One row a factor. `keep` lists the levels that are not shown to be worse than the best,
            and always the `winner`'s; `avoid` lists the others. `action` is "set", "avoid",
            "undecided", "free" or "untested", and `evidence` that of the factor's strongest
            effect. `given` holds the winner's levels of the factors with which it interacts, at
            which its own are compared. `best` beats `worst` by `gain`, from `low` to `high`.
            `share` is its part of the variation, with the interactions that matter.
        """
        advice = self.about(metric).advice
        rows = [{name: getattr(item, name) for name in _ADVICE_COLUMNS} for item in advice]
        index = pd.Index([item.factor for item in advice], name="factor")
        table = pd.DataFrame(rows, index, dtype=object)
        numbers = dict.fromkeys(["gain", "low", "high", "share"], float)
        return table.astype({"action": str, "evidence": str, **numbers})

    @functools.cached_property
    def _expected(self) -> Interval:
        return expected_score(self.findings, self.best_index, selected=self.record.chosen is None)

    def expected_score(self, metric: MetricArgument = None) -> Interval:
        """Estimate what the winner will score on new rows, allowing for its having been selected.

        Parameters
        ----------
        metric : str or scorer, default=None
            The winner stays that of the primary metric.

        Returns
        -------
        value, low, high : float
            With an interval at confidence 1 - `alpha`.
        """
        if (findings := self.findings_of(metric)) is self.findings:
            return self._expected
        selected = self.record.chosen is None and findings.highest == self.best_index
        return expected_score(findings, self.best_index, selected=selected)

    @functools.cached_property
    def cut_verdict(self) -> CutVerdict | None:
        return judge_cuts(self.record, self.findings, self.best_index, self.advice)

    def _position_of(self, candidate: int | None) -> int:
        return self.best_index if candidate is None else self.record.check_position(candidate)

    def predictions(self, candidate: int | None = None) -> pd.DataFrame:
        """Return a candidate's predictions for the rows that it was tested on.

        Parameters
        ----------
        candidate : int, default=None
            Its number in `results`. By default the winner.

        Returns
        -------
        DataFrame
            `row` (the position in `X`), `split`, `repeat`, `true` and `predicted`, and then
            `probability_<class>` for each class, or the decision values.
        """
        try:
            return prediction_table(self._all_trials, self._position_of(candidate))
        except MissingPredictionsError as error:
            raise lacking_error("predictions()", error) from None

    def confusion_matrix(self, candidate: int | None = None) -> pd.DataFrame:
        """Count a candidate's test rows by true and predicted class.

        Parameters
        ----------
        candidate : int, default=None
            Its number in `results`. By default the winner.

        Returns
        -------
        DataFrame
            True classes in rows. A row that several trials tested counts once, shared out among
            their answers.
        """
        return confusion_of(self._all_trials, self._position_of(candidate))

    def class_report(self, candidate: int | None = None) -> pd.DataFrame:
        """Score each class on a candidate's pooled test rows.

        Parameters
        ----------
        candidate : int, default=None
            Its number in `results`. By default the winner.

        Returns
        -------
        DataFrame
            As `class_report`.
        """
        matrix = self.confusion_matrix(candidate)
        return report_of(matrix.index.to_numpy(), Tally.of_matrix(matrix.to_numpy()))

    def summary(self, metric: MetricArgument = None) -> str:
        """Say in plain words what matters, what won, and what went wrong.

        Parameters
        ----------
        metric : str or scorer, default=None

        Returns
        -------
        str
        """
        return self.presenter.summary(self.about(metric))

    def report(self, path: str | PathLike[str], metric: MetricArgument = None) -> Path:
        """Write the study as one self-contained HTML page.

        Parameters
        ----------
        path : path
        metric : str or scorer, default=None

        Returns
        -------
        Path
            The page's full path.
        """
        return self.presenter.report(self.about(metric), path)

    def _repr_html_(self) -> str:
        return self.presenter.notebook(self)

    def __repr__(self) -> str:
        n_candidates, n_trials = len(self.record.candidates), len(self.record.trials)
        state = "partial study" if self.is_partial else "study"
        return f"<{state} of {self.metric}: {n_candidates:,} candidates, {n_trials:,} trials>"
