"""`Study`: what is known, and every question that can be asked of it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from imbalance_sk._types import Estimator, Rows
from imbalance_sk.analysis import (
    ConfusionMatrices,
    Interval,
    Results,
    advice_table,
    change_table,
    check_tunable,
    lacking_error,
    prediction_table,
    shortlist_table,
    weak_spot_table,
)
from imbalance_sk.io import (
    OptunaStudy,
    record_from_cv_results,
    record_from_frame,
    record_from_journal,
    record_from_optuna,
    record_from_predictions,
)
from imbalance_sk.metrics import MetricArgument, MissingPredictionsError, ScoringArgument
from imbalance_sk.reporting import notebook_html, summary_text, write_report
from imbalance_sk.stats import FactorialAnova
from imbalance_sk.trials import Record, Setup


class Study:
    """A set of trials with their predictions, which answers questions without training.

    Get one as `search.study_`, or from `from_journal`, `from_predictions`, `from_cv_results`,
    `from_optuna` or `from_frame`. It holds neither the estimator nor `X`, and never changes: what
    it hands out are copies.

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

    def __init__(self, source: Record | Results) -> None:
        self.analysed = source if isinstance(source, Results) else Results(source)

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
    def from_predictions(
        cls,
        runs: Iterable[tuple[Mapping[str, object], Rows]],
        *,
        scoring: ScoringArgument = None,
        minority: object = None,
        threshold: str | None = None,
        overlap: float | None = None,
    ) -> Self:
        """Read the predictions of classifiers that were trained anywhere.

        Parameters
        ----------
        runs : iterable of (dict, DataFrame)
            Each run's settings and table, read once. The table has the columns of `predictions`,
            in any row order: `row` (any identifier), `true`, and `predicted` or
            `probability_<class>` or both; optionally `split`, `repeat`, `group`, `weight`
            and `follow_up`. `split`, `repeat` and `follow_up` may instead be in the settings.
        scoring : str, scorer, list or dict, default=None
            As in `FactorialSearchCV`, by default "macro_f1". The first metric is the primary one.
        minority : label or list of labels, default=None
            The rare classes, as in `FactorialSearchCV`.
        threshold : {"tune"}, default=None
            "tune" judges each candidate at its own best threshold.
        overlap : float, default=None
            Test size over training size. By default it follows from the rows of folds, and is
            0.25 for other splits, such as one validation set.

        Returns
        -------
        Study
        """
        record = record_from_predictions(
            runs, scoring=scoring, minority=minority, threshold=threshold, overlap=overlap
        )
        if threshold is not None:
            check_tunable(record.setup, record.setup.metric)
        return cls(record)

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
        """Read the complete, feasible trials of an Optuna study, in its own direction.

        Parameters
        ----------
        study : optuna.Study
            Its continuous parameters are tested in bins.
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
        frame: Rows,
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
        frame : pandas or polars DataFrame
        metric : str
            The column of scores. A run with a blank is left out, and an infinite one has diverged.
        factors : str or list of str
            The columns of settings. A blank is None, unless another column switches that setting
            off. A continuous column is tested in bins.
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
    def record(self) -> Record:
        return self.analysed.record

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
        return list(self.setup.metrics)

    @property
    def is_partial(self) -> bool:
        """Whether the study was stopped early, or is still running."""
        return self.record.is_partial

    @property
    def evaluation(self) -> pd.DataFrame | None:
        """What `FactorialSearchCV.evaluate` last gave, if it was called."""
        return copy.deepcopy(self.record.evaluation)

    def about(self, metric: MetricArgument) -> Self:
        """Return the same trials as a study of another metric, with that metric's winner.

        Parameters
        ----------
        metric : str, scorer or None

        Returns
        -------
        Study
        """
        return type(self)(self.analysed.about(metric))

    @property
    def results(self) -> pd.DataFrame:
        """One row a trial, with its levels, status, times and scores."""
        return self.analysed.trial_table.copy()

    @property
    def anova(self) -> pd.DataFrame:
        """The ANOVA table of the primary metric."""
        return self.analysed.findings.analysis.table.copy()

    @property
    def anovas(self) -> dict[str, pd.DataFrame]:
        """The tables of all of `metrics`, computed on first use."""
        return copy.deepcopy(self.analysed.anovas)

    @property
    def baselines(self) -> pd.DataFrame:
        """The scores of guesses that ignore the features, averaged over the splits."""
        return self.analysed.baselines.copy()

    @property
    def confusion_matrices(self) -> ConfusionMatrices | None:
        """For a classifier, one matrix a row of `results`."""
        if self.setup.classes is None:
            return None
        trials = self.analysed.all_trials.trials
        return ConfusionMatrices(self.setup.classes, [trial.confusion for trial in trials])

    @property
    def best_index(self) -> int:
        """The winner's number in `results["candidate"]`."""
        return self.analysed.best_index

    @property
    def best_params(self) -> dict[str, object]:
        """The winner's levels: plain values as they are, and others by their name or their text."""
        return copy.deepcopy(self.setup.grid.params(self.record.candidates[self.best_index]))

    @property
    def best_score(self) -> float:
        """The winner's mean score, which is optimistic; see `expected_score`."""
        return self.analysed.best_score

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
        return self.analysed.analyze(metric, order, error, threshold=threshold)

    def shortlist(self, n: int | None = 5, metric: MetricArgument = None) -> pd.DataFrame:
        """List the candidates with the highest estimates.

        Parameters
        ----------
        n : int or None, default=5
            None lists all. The winner takes the last place if it is not among them.
        metric : str or scorer, default=None

        Returns
        -------
        DataFrame
            One row a candidate, with its levels as `param_<name>`. `estimate` is what it should
            score on new rows, `score` its raw mean, and `fit_time` the median seconds of a fit.
            `loss` is its expected distance from the truly best, and `loss_high` the 95% upper
            bound of that. `tied_with_best` and `winner` mark rows.
        """
        return shortlist_table(self.analysed.about(metric).decision, n)

    def changes(self, metric: MetricArgument = None) -> pd.DataFrame:
        """Say what it costs to change one of the winner's levels, and keep the others.

        Parameters
        ----------
        metric : str or scorer, default=None

        Returns
        -------
        DataFrame
            One row for each other `level` of each `factor`: its `cost` in the metric's units, with
            a 90% interval from `low` to `high`, and whether it is shown to be `worse`. A parent,
            or a factor of another branch, changes to the best candidate with that level. A change
            that failed or diverged is worse, and has no cost. A cost is `predicted` from similar
            candidates where its own never ran.
        """
        return change_table(self.analysed.about(metric).decision)

    def weak_spots(self, metric: MetricArgument = None) -> pd.DataFrame:
        """List the combinations that do badly although each part can be fine.

        Parameters
        ----------
        metric : str or scorer, default=None

        Returns
        -------
        DataFrame
            The costliest first. `levels` is a dict from one or two factors to lists of levels.
            `cost` is by how much they fall short of those factors' best levels, on average over
            the other factors, with a 90% interval from `low` to `high`.
        """
        return weak_spot_table(self.analysed.about(metric).decision)

    def recommendations(self, metric: MetricArgument = None) -> pd.DataFrame:
        """Sum `changes` up: which levels of each factor to keep, and which to avoid.

        Parameters
        ----------
        metric : str or scorer, default=None

        Returns
        -------
        DataFrame
            One row a factor. `avoid` lists the levels to which a change is worse, and `keep` the
            others, with the `winner`'s. That holds at the winner's other levels, `given`. `action`
            is "change", "set", "avoid", "undecided", "free" or "untested". The costliest change
            goes from `best` to `worst` and costs `gain`, from `low` to `high`. From the ANOVA,
            `evidence` is that of the factor's strongest effect, and `share` its part of the
            variation, with the interactions that are shown. A factor that the winner lacks is
            judged within its own branch.
        """
        return advice_table(self.analysed.about(metric).decision)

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
        return self.analysed.expected_score(metric)

    def predictions(self, candidate: int | None = None) -> pd.DataFrame:
        """Return a candidate's predictions for the rows that it was tested on.

        Parameters
        ----------
        candidate : int, default=None
            Its number in `results`. By default the winner.

        Returns
        -------
        DataFrame
            `row` (the position in `X`, or an imported identifier), `split`, `repeat`, `true` and
            `predicted`; then `probability_<class>` for each class, or the decision values; and
            `group` (its number) and `weight` where the study has them. Under a budget or a
            fraction, `follow_up` marks the trials that were chosen for earlier results.
        """
        try:
            return prediction_table(self.analysed.all_trials, self.analysed.position_of(candidate))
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
        return self.analysed.confusion_matrix(candidate)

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
        return self.analysed.class_report(candidate)

    def summary(self, metric: MetricArgument = None) -> str:
        """Say in plain words what to use, what matters, what to avoid and what to try next.

        Parameters
        ----------
        metric : str or scorer, default=None

        Returns
        -------
        str
        """
        return summary_text(self.analysed.about(metric))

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
        return write_report(self.analysed.about(metric), path)

    def _repr_html_(self) -> str:
        return notebook_html(self.analysed)

    def __repr__(self) -> str:
        n_candidates, n_trials = len(self.record.candidates), len(self.record.trials)
        state = "partial study" if self.is_partial else "study"
        return f"<{state} of {self.metric}: {n_candidates:,} candidates, {n_trials:,} trials>"
