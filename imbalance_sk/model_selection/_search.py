"""`FactorialSearchCV`."""

import copy
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from imbalance_sk._arguments import check_number, check_option, draw_seed
from imbalance_sk._delegation import delegated, delegated_attribute
from imbalance_sk.design import most_promising
from imbalance_sk.exceptions import AnovaWarning, StudyError
from imbalance_sk.metrics import Tally, get_scorer, report_of
from imbalance_sk.model_selection._candidates import derived_seed
from imbalance_sk.model_selection._confusions import ConfusionMatrices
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
from imbalance_sk.model_selection._scorers import (
    as_scorer,
    metadata_router,
    requested_metrics,
    route,
)
from imbalance_sk.model_selection._splits import overlap_of
from imbalance_sk.model_selection._steps import Stage, as_resampling, finish
from imbalance_sk.model_selection._trials import Study
from imbalance_sk.model_selection._warnings import (
    check_some_finished,
    warn_of_baselines,
    warn_of_failures,
)
from imbalance_sk.reporting import notebook_html, summary_text, write_report
from imbalance_sk.stats import NO_ERROR_DF, FactorialAnova

_MOST_CONFIRMATIONS = 10


class FactorialSearchCV(MetaEstimatorMixin, BaseEstimator):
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

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the primary metric of `best_estimator_` on the given rows."""
        model, name = self._fitted(), self.primary_metric_
        scorers = self._routed_scorers()
        routed = route(self, "score", params, scorers)[2]
        params = routed.get(name, next(iter(routed.values())))
        score = self._scorer(model, X, y, **params)
        return score[name] if isinstance(score, Mapping) else score

    predict = delegated("predict")
    predict_proba = delegated("predict_proba")
    predict_log_proba = delegated("predict_log_proba")
    decision_function = delegated("decision_function")
    score_samples = delegated("score_samples")
    transform = delegated("transform")
    inverse_transform = delegated("inverse_transform")
    classes_ = delegated_attribute("classes_")
    n_features_in_ = delegated_attribute("n_features_in_")
    feature_names_in_ = delegated_attribute("feature_names_in_")

    def _template(self) -> Any:
        if not self.refit:
            raise AttributeError("refit=False keeps no model. Pass refit=True to predict.")
        return self.best_estimator_ if hasattr(self, "best_estimator_") else self._example()

    def _fitted(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError("This search kept no model. Fit it with refit=True.")
        return self.best_estimator_

    def _example(self) -> Any:
        """Return the estimator, with a pipeline's last step filled in where it is a factor."""
        steps = getattr(self.estimator, "steps", None)
        if not (steps and isinstance(self.param_grid, Mapping) and steps[-1][0] in self.param_grid):
            return as_resampling(self.estimator)
        name, model = steps[-1][0], copy.copy(self.estimator)
        model.steps = [*steps[:-1], (name, next(iter(self.param_grid[name]), None))]
        return as_resampling(model)

    def _routed_scorers(self) -> dict[str, Any]:
        classifier = is_classifier(self)
        return {
            name: as_scorer(given, self._example(), classifier=classifier)
            for name, given in requested_metrics(self.scoring, classifier=classifier).items()
        }

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata reaches the estimator, the splitter and the scorers."""
        splitter = GroupKFold() if self.cv is None or isinstance(self.cv, Integral) else self.cv
        return metadata_router(self, self._example(), splitter, self._routed_scorers())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_index_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._example())
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        return tags

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": notebook_html(self)}

    @property
    def _repr_html_(self) -> Any:
        return (
            (lambda: notebook_html(self)) if self.__sklearn_is_fitted__() else super()._repr_html_
        )
