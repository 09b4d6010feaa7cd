"""`FactorialSearchCV`: scikit-learn's face of a study."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from imbalance_sk._arguments import check_option, draw_seed
from imbalance_sk._delegation import DelegatedPrediction, delegated
from imbalance_sk._types import Estimator, RandomState, Rows, Scorer
from imbalance_sk.design import Design, ParamGrid
from imbalance_sk.execution import Memory, Plan, Runner, Schedule, forecast
from imbalance_sk.io import Journal
from imbalance_sk.metrics import MetricArgument, ScoringArgument, requested_metrics
from imbalance_sk.model_selection._arguments import (
    Arguments,
    CvArgument,
    RefitArgument,
)
from imbalance_sk.model_selection._cv_results import cv_results
from imbalance_sk.model_selection._evaluation import evaluate
from imbalance_sk.model_selection._planning import Preparation, prepare
from imbalance_sk.model_selection._routing import metadata_router, route, route_to_held_out
from imbalance_sk.model_selection._scheduling import schedule_for
from imbalance_sk.model_selection._scorers import as_scorer
from imbalance_sk.model_selection._searched_rows import (
    SearchedRows,
    check_groups_are_new,
    group_ids,
)
from imbalance_sk.model_selection._warnings import check_some_finished, warn_of_findings
from imbalance_sk.model_selection._winner import example_of, refit_winner
from imbalance_sk.stats import FactorialAnova
from imbalance_sk.study import Study


def _of_study(read: Callable[[Study], object]) -> property:
    """Return a fitted attribute that is computed from `study_` when it is first read."""
    return property(lambda search: read(search.study_))


class FactorialSearchCV(DelegatedPrediction, MetaEstimatorMixin, BaseEstimator):
    """A grid search that also tells which parameters matter, through a factorial ANOVA.

    Parameters
    ----------
    estimator : estimator
        Any estimator. A sampler in a scikit-learn pipeline runs as in imbalanced-learn's.
    param_grid : dict or list of dict
        Levels by parameter name: a list, or a dict from labels to levels. A name with two or more
        levels is a factor. In a list of grids, a name that only some have is a nested factor.
    design : {"full", "fractional"} or list of dict, default="full"
        After a fraction, the untried candidates that the model predicts best are trained too.
    n_runs : int, default=None
        Candidates in a fraction; see `make_design`.
    max_trials : int, default=None
        The most fits, the refit aside. Candidates are spread over the splits, one each, and the
        most promising then race.
    max_time : float, default=None
        Seconds for the whole `fit`, spent in the same way.
    order : int, default=2
        The highest interaction in the model.
    scoring : str, callable, list or dict, default=None
        Names of `get_scorer`, or anything that scikit-learn takes. None is macro-F1 for a
        classifier, else the estimator's `score`.
    minority : label or list, default=None
        By default the smallest class of the whole `y`. If it is given, scikit-learn's "f1",
        "recall", "precision", "jaccard" and "average_precision" score it, not the class 1.
    threshold : {"tune"}, default=None
        "tune" judges each candidate at its own best cut for the primary metric, with no more
        training, and makes `best_estimator_` predict at the winner's.
    select : {"best", "simplest"}, default="best"
        "best" picks the highest mean, as `GridSearchCV` does. "simplest" picks, of the candidates
        within half a standard error of the highest estimate, the one whose levels are listed
        earliest. So list each factor's levels from the simplest or cheapest on.
    cv : int, splitter or iterable, default=None
        As in `GridSearchCV`. None or an integer keeps `groups`, and oversampled copies, apart.
    n_repeats : int, default=1
        Seeds for each candidate and split. Above 1, seeds that are set in the estimator, and are
        not factors, are replaced too.
    error : {"auto", "rows", "replicate", "residual"}, default="auto"
        The ANOVA's error term. "auto" is "rows" where the metric follows from kept predictions.
        "residual" treats splits as independent, which invents effects.
    alpha : float, default=0.05
    refit : bool, str or callable, default=True
        Whether to fit the winner on all rows. A name sets the primary metric, which is
        otherwise the first. A callable takes `cv_results_` and returns the winner's index.
    keep_predictions : {"scores", "labels", False}, default="scores"
        "scores" keeps predicted labels with probabilities or decision values. Past 1 GB they go
        to disk.
    n_jobs : int, default=None
    journal : path, default=None
        A file to which each trial is appended as it ends, and from which a study resumes.
    random_state : int, RandomState or Generator, default=None
        Seeds the design, and every unset seed of the estimator and the splitter.
    error_score : float or "raise", default=nan
    verbose : int, default=0
        1 shows a progress bar with the time left.

    Attributes
    ----------
    study_ : Study
        All that is known. After an interruption it holds the trials that had ended.
    anova_ : DataFrame
        The ANOVA table of the primary metric.
    anovas_ : dict of DataFrame
        The tables of all metrics, computed on first use.
    analysis_ : FactorialAnova
    results_ : DataFrame
        One row a trial.
    cv_results_ : dict
        As in `GridSearchCV`, with `tied_with_best`, `confirmation` and every metric's mean.
    design_ : DataFrame
        The candidates' levels, in the order of `cv_results_`.
    baselines_ : DataFrame
        Scores of guesses that ignore the features, averaged over the splits.
    confusion_matrices_ : sequence of ndarray, or None
        For a classifier, one matrix a row of `results_`.
    best_index_, best_params_, best_score_, best_estimator_, refit_time_, scorer_, n_splits_
        As in `GridSearchCV`.
    threshold_ : float
        Under `threshold="tune"`, the winner's cut on the minority's probability or decision
        value. With more than two classes, the power of `PriorShiftClassifier`.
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
    >>> search = FactorialSearchCV(tree, grid, scoring="minority_f1").fit(X, digit == 8)
    >>> search.anova_.query("p_corr < 0.05")["Source"].tolist()
    ['class_weight']
    """

    def __init__(
        self,
        estimator: Estimator,
        param_grid: ParamGrid,
        *,
        design: Design = "full",
        n_runs: int | None = None,
        max_trials: int | None = None,
        max_time: float | None = None,
        order: int = 2,
        scoring: ScoringArgument = None,
        minority: object = None,
        threshold: str | None = None,
        select: str = "best",
        cv: CvArgument = None,
        n_repeats: int = 1,
        error: str = "auto",
        alpha: float = 0.05,
        refit: RefitArgument = True,
        keep_predictions: str | bool = "scores",
        n_jobs: int | None = None,
        journal: str | PathLike[str] | None = None,
        random_state: RandomState = None,
        error_score: float | str = np.nan,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.design = design
        self.n_runs = n_runs
        self.max_trials = max_trials
        self.max_time = max_time
        self.order = order
        self.scoring = scoring
        self.minority = minority
        self.threshold = threshold
        self.select = select
        self.cv = cv
        self.n_repeats = n_repeats
        self.error = error
        self.alpha = alpha
        self.refit = refit
        self.keep_predictions = keep_predictions
        self.n_jobs = n_jobs
        self.journal = journal
        self.random_state = random_state
        self.error_score = error_score
        self.verbose = verbose

    # A search may be another's estimator, and these are newer than the journal's keys.
    _added_parameters = ("max_trials", "max_time", "threshold", "keep_predictions", "select")

    anova_ = _of_study(lambda study: study.anova)
    anovas_ = _of_study(lambda study: study.anovas)
    analysis_ = _of_study(lambda study: study.analyze())
    results_ = _of_study(lambda study: study.results)
    baselines_ = _of_study(lambda study: study.baselines)
    confusion_matrices_ = _of_study(lambda study: study.confusion_matrices)
    primary_metric_ = _of_study(lambda study: study.metric)
    minority_ = _of_study(lambda study: study.setup.minority_labels)
    n_splits_ = _of_study(lambda study: study.setup.n_splits)
    seed_ = _of_study(lambda study: study.setup.seed)
    versions_ = _of_study(lambda study: dict(study.setup.versions))

    def fit(self, X: Rows, y: Rows = None, **params: Rows) -> Self:
        """Run the study.

        Parameters
        ----------
        X : array, table, sparse matrix or list
        y : array-like of shape (n_rows,), default=None
        **params : dict
            `groups` and fit parameters, as in `GridSearchCV`.

        Returns
        -------
        self
        """
        arguments = self._arguments()
        with self._running(arguments, X, y, params) as (preparation, schedule, runner):
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            grid = preparation.experiment.candidates.grid
            try:
                runner.run(schedule.batches(runner))
            finally:
                self.study_ = Study(runner.results())
                self.design_ = grid.level_frame(self.study_.record.codes)
            try:
                self._conclude(arguments, preparation)
            finally:
                self._study_file = runner.close_journal(self.study_.analysed)
        results = self.study_.analysed
        warn_of_findings(results)
        if results.threshold is not None:
            self.threshold_ = results.threshold
        if self.refit:
            start = time.perf_counter()
            self.best_estimator_ = refit_winner(runner, results)
            self.refit_time_ = time.perf_counter() - start
            hashes = preparation.row_hashes
            self._searched_rows = None if hashes is None else SearchedRows.of(hashes)
            self._searched_groups = group_ids(preparation.groups)
        return self

    def plan(self, X: Rows, y: Rows = None, **params: Rows) -> Plan:
        """Time a few trials, and forecast the study. A journal keeps those trials for `fit`.

        Parameters
        ----------
        X, y, **params
            As for `fit`.

        Returns
        -------
        Plan
            `n_trials`, `seconds` and `detectable_effect`. It prints as a sentence.
        """
        arguments = self._arguments()
        with self._running(arguments, X, y, params) as (preparation, schedule, runner):
            plan = forecast(schedule, runner, preparation.pool, refits=bool(self.refit))
            check_some_finished(runner.results())
        return plan

    def _arguments(self) -> Arguments:
        return Arguments(**{name: getattr(self, name) for name in Arguments.__dataclass_fields__})

    @contextmanager
    def _running(
        self, arguments: Arguments, X: Rows, y: Rows, params: dict[str, Rows]
    ) -> Iterator[tuple[Preparation, Schedule, Runner]]:
        started = time.perf_counter()
        seed, journal, memory = draw_seed(self.random_state), None, None
        with ExitStack() as stack:
            if self.journal is not None:
                journal = Journal(self.journal, seed, resumes_seed=self.random_state is None)
                seed = stack.enter_context(journal).seed
            preparation = prepare(self, arguments, X, y, params, seed)
            schedule = schedule_for(arguments, preparation, started)
            experiment = preparation.experiment
            setup = replace(preparation.setup, scheme=schedule.scheme)
            if journal is not None:
                memory = Memory(journal, experiment, setup, self.max_trials)
            yield (
                preparation,
                schedule,
                Runner(experiment, setup, memory, self.n_jobs, self.verbose),
            )

    def _conclude(self, arguments: Arguments, preparation: Preparation) -> None:
        study, scorers = self.study_, dict(preparation.scorers)
        own_names = next((t.own_names for t in study.record.trials if t.own_names), ())
        if isinstance(self.refit, str) and any(t.scores for t in study.record.trials):
            scored = dict.fromkeys(name for t in study.record.trials for name in t.scores)
            judged = [name for name, m in preparation.setup.metrics.items() if not m.needs_model]
            check_option("refit", self.refit, dict.fromkeys([*judged, *scored]))
        check_some_finished(study.analysed)
        self.multimetric_ = bool(own_names) or arguments.has_several_metrics
        names = [*(own_names or preparation.requested), study.metric]
        keys = (
            dict(zip(names, names, strict=True)) if self.multimetric_ else {"score": study.metric}
        )
        table = cv_results(study.analysed, preparation.experiment.candidates.grid, keys)
        if callable(self.refit):
            best = self.refit(table)
            if not isinstance(best, Integral) or not 0 <= int(best) < len(table["params"]):
                raise ValueError(f"refit must return the index of a candidate, got {best!r}.")
            self.study_ = study = Study(study.analysed.with_winner(int(best)))
        self.cv_results_, self.best_index_ = table, study.best_index
        self.best_params_ = table["params"][self.best_index_]
        key = study.metric if self.multimetric_ else "score"
        self.best_score_ = float(table[f"mean_test_{key}"][self.best_index_])
        self._scorers = scorers
        self._scorer = scorers["score" if study.metric in own_names else study.metric]
        self.scorer_ = scorers if arguments.has_several_metrics else self._scorer

    def evaluate(
        self,
        X_test: Rows,
        y_test: Rows,
        *,
        groups: Rows = None,
        sample_weight: Rows = None,
        **params: Rows,
    ) -> pd.DataFrame:
        """Score `best_estimator_` on rows that the search never saw. Later reports show it.

        Parameters
        ----------
        X_test : as `X`
            Rows that were searched are refused.
        y_test : array-like of shape (n_rows,)
        groups : array-like of shape (n_rows,), default=None
            Marks rows that are not independent, such as one patient's. It widens the intervals.
            Identifiers that `fit` got as `groups` are refused.
        sample_weight : array-like of shape (n_rows,), default=None
        **params : dict
            Further metadata for the scorers that request it.

        Returns
        -------
        DataFrame
            One row a metric, the primary one first: `value`, and `low` and `high` at confidence
            1 - `alpha`. A scorer that needs the model has no interval. Under `recall_at` or
            `precision_at`, the second row is the rate that the target constrains, as `predict`
            gives it. With `threshold="tune"`, the first is then `predict`'s recall or precision.
        """
        model, setup = self._fitted(), self.study_.setup
        if self._searched_rows is not None:
            self._searched_rows.check_held_out(X_test)
        check_groups_are_new(groups, self._searched_groups)
        by_scorer = route_to_held_out(self._scorers, groups, sample_weight, params)
        table = evaluate(model, setup, self._scorers, X_test, y_test, groups, by_scorer)
        self.study_ = Study(self.study_.analysed.with_evaluation(table))
        if self._study_file is not None:
            self._study_file.store_evaluation(table)
        return table

    def analyze(
        self,
        metric: MetricArgument = None,
        order: int | None = None,
        error: str | None = None,
        *,
        threshold: str | None = None,
    ) -> FactorialAnova:
        """Analyse the same trials for another metric, model or error term, without training.

        Parameters
        ----------
        metric, order, error, threshold
            As in `Study.analyze`.

        Returns
        -------
        FactorialAnova
        """
        return self._study().analyze(metric, order, error, threshold=threshold)

    def confusion_matrix(self, candidate: int | None = None) -> pd.DataFrame:
        """Count a candidate's test rows by true and predicted class, each row once.

        Parameters
        ----------
        candidate : int, default=None
            By default the winner.

        Returns
        -------
        DataFrame
            True classes in rows.
        """
        return self._study().confusion_matrix(candidate)

    def class_report(self, candidate: int | None = None) -> pd.DataFrame:
        """Score each class on a candidate's pooled test rows.

        Parameters
        ----------
        candidate : int, default=None
            By default the winner.

        Returns
        -------
        DataFrame
            As `class_report`.
        """
        return self._study().class_report(candidate)

    def summary(self, metric: MetricArgument = None) -> str:
        """Say in plain words what to use, what matters, what to avoid and what to try next.

        Parameters
        ----------
        metric : str or scorer, default=None
            By default the primary one.

        Returns
        -------
        str
        """
        return self._study().summary(metric)

    def report(self, path: str | PathLike[str], metric: MetricArgument = None) -> Path:
        """Write the study as one self-contained HTML page.

        Parameters
        ----------
        path : path
        metric : str or scorer, default=None
            By default the primary one.

        Returns
        -------
        Path
            The page's full path.
        """
        return self._study().report(path, metric)

    def score(self, X: Rows, y: Rows = None, **params: Rows) -> float:
        """Score `best_estimator_` by the primary metric.

        Parameters
        ----------
        X, y
            As for `fit`.
        **params : dict
            For the scorer.

        Returns
        -------
        float
        """
        model, name = self._fitted(), self.primary_metric_
        routed = route(self, "score", params, self._routed_scorers()).by_scorer
        score = self._scorer(model, X, y, **routed.get(name, next(iter(routed.values()))))
        return score[name] if isinstance(score, Mapping) else score

    score_samples = delegated("score_samples")
    transform = delegated("transform")
    inverse_transform = delegated("inverse_transform")

    def get_metadata_routing(self) -> MetadataRouter:
        """Say how metadata reaches the estimator, the splitter and the scorers.

        Returns
        -------
        MetadataRouter
        """
        return metadata_router(self, self._example(), self.cv, self._routed_scorers())

    def _routed_scorers(self) -> dict[str, Scorer]:
        """The default metric is routed as the estimator's own `score`, as in `GridSearchCV`."""
        example = self._example()
        labelled = is_classifier(example) or is_outlier_detector(example)
        requested = requested_metrics(self.scoring, default=None)
        return {n: as_scorer(given, example, labelled=labelled) for n, given in requested.items()}

    def _study(self) -> Study:
        if not hasattr(self, "study_"):
            check_is_fitted(self)
        return self.study_

    def _example(self) -> Estimator:
        return example_of(self.estimator, self.param_grid)

    def _template(self) -> Estimator:
        if not self.refit:
            raise AttributeError("refit=False keeps no model. Pass refit=True to predict.")
        return self.best_estimator_ if hasattr(self, "best_estimator_") else self._example()

    def _fitted(self) -> Estimator:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError("This search kept no model. Fit it with refit=True.")
        return self.best_estimator_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_index_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._example())
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        return tags

    def _repr_mimebundle_(self, **kwargs: object) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": self.study_._repr_html_()}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self.study_._repr_html_ if self.__sklearn_is_fitted__() else super()._repr_html_
