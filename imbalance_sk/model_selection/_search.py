"""`FactorialSearchCV`: its arguments, and the steps of its `fit`."""

import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor

from imbalance_sk._arguments import check_option, draw_seed
from imbalance_sk.design import most_promising
from imbalance_sk.exceptions import AnovaWarning, StudyError
from imbalance_sk.metrics import get_scorer
from imbalance_sk.model_selection._candidates import derived_seed
from imbalance_sk.model_selection._confusions import ConfusionMatrices
from imbalance_sk.model_selection._findings import Findings
from imbalance_sk.model_selection._interrupts import honouring_ctrl_c
from imbalance_sk.model_selection._journal import Journal, library_versions
from imbalance_sk.model_selection._planning import plan_study
from imbalance_sk.model_selection._results import (
    Baselines,
    Scores,
    cv_results,
    mean_baselines,
    trial_table,
)
from imbalance_sk.model_selection._runner import Runner
from imbalance_sk.model_selection._splits import overlap_of
from imbalance_sk.model_selection._steps import Stage, finish
from imbalance_sk.model_selection._trials import Study
from imbalance_sk.model_selection._warnings import (
    check_some_finished,
    warn_of_baselines,
    warn_of_failures,
)
from imbalance_sk.model_selection._winner import WinnerProxy
from imbalance_sk.stats import NO_ERROR_DF

_MOST_CONFIRMATIONS = 10


class FactorialSearchCV(Findings, WinnerProxy):
    """A grid search that also tells which parameters matter, through a factorial ANOVA.

    Parameters
    ----------
    estimator : estimator
        Any estimator. A sampler in a scikit-learn pipeline runs as in imbalanced-learn's.
    param_grid : dict
        Levels by parameter name. A name with two or more levels is a factor.
    design : {"full", "fractional"} or list of dict, default="full"
        After a fraction, the untried candidates that the model predicts best are trained too.
    n_runs : int, default=None
        Candidates in a fraction; see `make_design`.
    order : int, default=2
        The highest interaction in the model.
    scoring : str, callable, list or dict, default=None
        Names of `get_scorer`, or anything that scikit-learn takes. None is "macro_f1" for a
        classifier, else the estimator's `score`.
    minority : label or list, default=None
        By default the smallest class of the whole `y`.
    cv : int, splitter or iterable, default=None
        As in `GridSearchCV`. With `groups`, None or an integer keeps groups apart.
    n_repeats : int, default=1
        Seeds for each candidate and split. Above 1, `random_state` parameters that are set,
        and are not factors, are replaced too.
    error : {"auto", "replicate", "residual"}, default="auto"
        The ANOVA's error term. "residual" treats splits as independent, which invents effects.
    alpha : float, default=0.05
    refit : bool, str or callable, default=True
        Whether to fit the winner on all rows. A name sets the primary metric, which is
        otherwise the first. A callable takes `cv_results_` and returns the winner's index.
    n_jobs : int, default=None
    journal : path, default=None
        A file to which each trial is appended as it ends, and from which a study resumes.
    random_state : int, RandomState or Generator, default=None
        Seeds the design, and every unset `random_state` of the estimator and the splitter.
    error_score : float or "raise", default=nan
    verbose : int, default=0
        1 shows a progress bar with the time left.

    Attributes
    ----------
    anova_ : DataFrame
        The ANOVA table of the primary metric.
    anovas_ : dict of DataFrame
        The tables of all metrics.
    analysis_ : FactorialAnova
    results_ : DataFrame
        One row a trial. After an interruption it holds those that had ended.
    cv_results_ : dict
        As in `GridSearchCV`, with `tied_with_best`, `confirmation` and every metric's mean.
    design_ : DataFrame
        The candidates' levels, confirmation runs last.
    baselines_ : DataFrame
        Scores of guesses that ignore the features, averaged over the splits.
    confusion_matrices_ : sequence of ndarray, or None
        For a classifier, one matrix a row of `results_`.
    best_index_, best_params_, best_score_, best_estimator_, refit_time_, scorer_, n_splits_
        As in `GridSearchCV`.
    primary_metric_ : str
    minority_ : list
    seed_ : int
        Pass it as `random_state` to repeat the study.
    versions_ : dict

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, digit = load_digits(return_X_y=True)
    >>> tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    >>> grid = {"class_weight": [None, "balanced"], "criterion": ["gini", "entropy"]}
    >>> search = FactorialSearchCV(tree, grid, scoring="minority_recall").fit(X, digit == 8)
    >>> search.anova_.query("p_corr < 0.05")["Source"].tolist()
    ['class_weight']
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Sequence[Any]],
        *,
        design: Any = "full",
        n_runs: int | None = None,
        order: int = 2,
        scoring: Any = None,
        minority: Any = None,
        cv: Any = None,
        n_repeats: int = 1,
        error: str = "auto",
        alpha: float = 0.05,
        refit: Any = True,
        n_jobs: int | None = None,
        journal: str | PathLike[str] | None = None,
        random_state: Any = None,
        error_score: float | str = np.nan,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.design = design
        self.n_runs = n_runs
        self.order = order
        self.scoring = scoring
        self.minority = minority
        self.cv = cv
        self.n_repeats = n_repeats
        self.error = error
        self.alpha = alpha
        self.refit = refit
        self.n_jobs = n_jobs
        self.journal = journal
        self.random_state = random_state
        self.error_score = error_score
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the study. `params` are `groups` and fit parameters, as in `GridSearchCV`."""
        with nullcontext() if self.journal is None else Journal(self.journal) as journal:
            resumed = journal.seed if journal is not None and self.random_state is None else None
            seed = draw_seed(self.random_state) if resumed is None else resumed
            study, runs = plan_study(self, X, y, params, seed)
            regressor = is_regressor(study.candidates.build(runs[0]))
            baselines = [
                study.scoring.baselines(study.y, s, regressor=regressor) for s in study.splits
            ]
            self._begin(study, baselines)
            runner = Runner(study, journal, self.n_jobs, self.verbose)

            self._run(runner, runs, "Trials", baselines)
            check_some_finished(self.results_)
            self._analyse(runner, len(runs))
            if isinstance(self.design, str) and self.design == "fractional":
                self._confirm(runner, baselines)
        self._conclude(study)
        warn_of_failures(self.results_)
        for note in self.analysis_.notes:
            # Unless failures took them, the lack of degrees of freedom was told before training.
            if note != NO_ERROR_DF or not self._scores.usable(self.primary_metric_).all():
                warnings.warn(note, AnovaWarning, stacklevel=2)
        warn_of_baselines(self.primary_metric_, self.best_score_, self.baselines_)
        if self.refit:
            self._refit(study)
        return self

    def _begin(self, study: Study, baselines: Baselines) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        scoring = study.scoring
        self.seed_, self.versions_ = study.seed, dict(library_versions())
        self.n_splits_, self.baselines_ = len(study.splits), mean_baselines(baselines)
        known = scoring.classifier and scoring.minority is not None
        self.minority_ = scoring.classes[scoring.minority].tolist() if known else []

    def _run(self, runner: Runner, runs: np.ndarray, label: str, baselines: Baselines) -> None:
        study = runner.study
        try:
            runner.run(runs, label)
        finally:
            failure = np.nan if isinstance(self.error_score, str) else self.error_score
            self.results_, self._metrics = trial_table(study, runner.outcomes, baselines, failure)
            self.design_ = study.candidates.grid.level_frame(runner.runs)
            self.confusion_matrices_ = None
            if study.scoring.classifier:
                confusions = [runner.outcomes[t].confusion for t in sorted(runner.outcomes)]
                self.confusion_matrices_ = ConfusionMatrices(study.scoring.classes, confusions)

    def _gather(self, runner: Runner, n_planned: int) -> None:
        shape = (len(runner.runs), self.n_splits_, self.n_repeats)
        self._scores = Scores(
            runner.study.candidates.grid,
            runner.runs,
            n_planned,
            {name: self.results_[name].to_numpy().reshape(shape) for name in self._metrics},
            self.results_["status"].to_numpy(dtype=str).reshape(shape),
            overlap_of(runner.study.splits),
            self.alpha,
        )

    def _analyse(self, runner: Runner, n_planned: int) -> None:
        self._gather(runner, n_planned)
        primary = self.refit if isinstance(self.refit, str) else self._metrics[0]
        check_option("refit", primary, self._metrics)
        if not self._scores.eligible(primary).any():
            raise StudyError(f"Every candidate's {primary} is NaN on some split. Check the scorer.")
        analyses = {
            name: self._scores.analyse(name, self.order, self.error)
            for name in self._metrics
            if self._scores.usable(name).any()
        }
        self.primary_metric_, self.analysis_ = primary, analyses[primary]
        self.anovas_ = {name: analysis.table for name, analysis in analyses.items()}
        self.anova_ = self.anovas_[primary]

    def _confirm(self, runner: Runner, baselines: Baselines) -> None:
        grid, n_planned = runner.study.candidates.grid, len(runner.runs)
        best = most_promising(
            self.analysis_.predict,
            runner.runs[:, grid.factors],
            [grid.n_levels[i] for i in grid.factors],
            min(n_planned // 10, _MOST_CONFIRMATIONS),
        )
        if len(best):
            self._run(runner, grid.complete(best), "Confirming", baselines)
            self._gather(runner, n_planned)

    def _conclude(self, study: Study) -> None:
        scorers, primary = self._fixed_scorers(study), self.primary_metric_
        requested = [name for name in study.scoring.scorers if name in self._metrics]
        self.multimetric_ = not requested or isinstance(self.scoring, list | tuple | set | Mapping)
        keys = {name: name for name in [*(requested or self._metrics), primary]}
        key = primary if self.multimetric_ else "score"
        table = cv_results(
            self._scores, self.results_, keys if self.multimetric_ else {key: primary}
        )
        table["tied_with_best"] = self._scores.ties(primary, self.analysis_)
        self.cv_results_ = table
        best = self.refit(table) if callable(self.refit) else table[f"rank_test_{key}"].argmin()
        if not isinstance(best, Integral) or not 0 <= int(best) < len(table["params"]):
            raise ValueError(f"refit must return the index of a candidate, got {best!r}.")
        self.best_index_, self.best_params_ = int(best), table["params"][best]
        self.best_score_ = float(table[f"mean_test_{key}"][best])
        self._scorer = scorers.get(primary) or next(iter(scorers.values()))
        self.scorer_ = scorers if self.multimetric_ and requested else self._scorer

    def _fixed_scorers(self, study: Study) -> dict[str, Any]:
        """Return scorers that keep the study's minority on whatever rows they later get."""
        scoring, primary = study.scoring, self.primary_metric_
        scorers = dict(scoring.scorers)
        if primary not in scorers and primary in scoring.recorded:
            scorers[primary] = get_scorer(primary, minority=self.minority_ or None)
        for name, (metric, rare) in scoring.named.items():
            if rare is not None:
                scorers[name] = get_scorer(metric, minority=scoring.classes[rare].tolist())
        return scorers

    def _refit(self, study: Study) -> None:
        start = time.perf_counter()
        run = self._scores.runs[self.best_index_]
        model = study.candidates.seeded(run, derived_seed(study.seed, 0), replace=False)
        stage = Stage(study.X, study.y, study.params, study.scoring.n_rows)
        with honouring_ctrl_c():
            model, _, _ = finish(model, stage)
        self.best_estimator_ = model
        self.refit_time_ = time.perf_counter() - start
