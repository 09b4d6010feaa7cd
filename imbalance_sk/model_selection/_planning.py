"""Check a search's arguments and data, before any training, and turn them into a study."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import column_or_1d, get_tags, indexable

from imbalance_sk._arguments import check_integer, check_number, check_option
from imbalance_sk._model_matrix import n_parameters
from imbalance_sk._rows import count_rows
from imbalance_sk.design import MOST_TRIALS, Grid, plan_runs
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.model_selection._candidates import Candidates, derived_seed
from imbalance_sk.model_selection._scorers import as_scorer, requested_metrics, route
from imbalance_sk.model_selection._scoring import Scoring
from imbalance_sk.model_selection._splits import (
    check_classes,
    choose_splitter,
    least_splits,
    list_splits,
)
from imbalance_sk.model_selection._steps import check_samplers
from imbalance_sk.model_selection._trials import Study
from imbalance_sk.stats import NO_ERROR_DF


def plan_study(
    search: Any, X: Any, y: Any, params: dict[str, Any], seed: int
) -> tuple[Study, np.ndarray]:
    """Return the study and the runs of its design."""
    _check_arguments(search)
    grid = Grid(search.param_grid)
    if isinstance(search.design, str) and search.design == "full":
        # Checked again below; this one spares listing the grid.
        _check_size(grid.size * search.n_repeats * least_splits(search.cv))
    runs = plan_runs(grid, search.design, search.n_runs, search.order, np.random.default_rng(seed))
    candidates = Candidates(search.estimator, grid)
    models = candidates.of_each_structure(runs)
    tags = get_tags(models[0])

    if y is None and tags.target_tags.required:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    X, y, groups = indexable(X, y, params.get("groups"))
    shape = np.shape(y)
    classifier = is_classifier(models[0]) and (len(shape) == 1 or shape[1:] == (1,))
    if classifier and len(shape) == 2:
        y = column_or_1d(y, warn=True)
    if classifier and np.asarray(y).dtype == object:
        # scikit-learn takes numbers that are held as objects for no kind of label at all.
        y = y if isinstance(np.asarray(y)[0], str) else np.array(np.asarray(y).tolist())
    if tags.input_tags.pairwise and np.shape(X)[1:] != np.shape(X)[:1]:
        raise ValueError(f"X must be a square kernel or distance matrix, got shape {np.shape(X)}.")

    requested = requested_metrics(search.scoring, classifier=classifier)
    scorers = {
        n: as_scorer(given, models[0], classifier=classifier) for n, given in requested.items()
    }
    fit_params, split_params, score_params = route(search, "fit", params, scorers)
    scoring = Scoring(
        requested,
        scorers,
        score_params,
        y,
        n_rows=count_rows(X),
        classifier=classifier,
        minority=search.minority,
    )
    if isinstance(search.refit, str) and not (callable(search.scoring) and scoring.opaque):
        check_option("refit", search.refit, dict.fromkeys([*requested, *scoring.recorded]))
    for model in models:
        check_samplers(model, X)

    splitter = choose_splitter(search.cv, y, groups, classifier=classifier, seed=derived_seed(seed))
    with warnings.catch_warnings():
        # Where a class is too small for the folds and it matters, the error below says so.
        warnings.filterwarnings("ignore", "The least populated class", UserWarning)
        warnings.filterwarnings("ignore", "The groups parameter is ignored", UserWarning)
        if hasattr(splitter, "get_n_splits"):
            _check_size(len(runs) * search.n_repeats * splitter.get_n_splits(X, y, groups))
        splits = list_splits(splitter, X, y, groups, split_params)
    if classifier:
        check_classes(splits, scoring.classes, scoring.codes, scoring.needed)
    saturated = len(runs) == n_parameters(grid.n_levels, search.order)
    if len(splits) * search.n_repeats == 1 and (saturated or search.error == "replicate"):
        warnings.warn(NO_ERROR_DF, AnovaWarning, stacklevel=3)

    study = Study(
        candidates,
        X,
        y,
        fit_params,
        splits,
        scoring,
        seed,
        search.n_repeats,
        pairwise=tags.input_tags.pairwise,
        raise_errors=search.error_score == "raise",
    )
    return study, runs


def _check_arguments(search: Any) -> None:
    if not hasattr(search.estimator, "fit") or isinstance(search.estimator, type):
        raise TypeError(f"estimator must be an instance with fit, got {search.estimator!r}.")
    check_integer("n_repeats", search.n_repeats)
    check_number("alpha", search.alpha, 0, 1, ends="()")
    check_option("error", search.error, ("auto", "replicate", "residual"))
    if not (isinstance(search.refit, bool | np.bool_ | str) or callable(search.refit)):
        raise ValueError(
            f"refit must be a bool, a metric's name or a callable, got {search.refit!r}."
        )
    if not isinstance(search.error_score, Real) and search.error_score != "raise":
        raise ValueError(f"error_score must be a number or 'raise', got {search.error_score!r}.")


def _check_size(n_trials: int) -> None:
    if n_trials > MOST_TRIALS:
        raise ValueError(
            f"The study has at least {n_trials:,} trials, past the limit of {MOST_TRIALS:,}. "
            'Pass design="fractional", or use fewer splits or repeats.'
        )
