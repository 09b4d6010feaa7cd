"""Turn a search's arguments and data into an experiment, with every check before any training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags, indexable

from imbalance_sk._arguments import check_option
from imbalance_sk._levels import describe_level
from imbalance_sk._row_hashes import row_hashes
from imbalance_sk._rows import count_rows
from imbalance_sk._seeds import derived_seed
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.design import MOST_LISTED, Grid, design_candidates, spread_pool
from imbalance_sk.execution import (
    Candidates,
    Experiment,
    Scoring,
    check_samplers,
    versions_for,
)
from imbalance_sk.metrics import (
    METRIC_NAMES,
    Metric,
    MetricArgument,
    Truth,
    common_class_notes,
    get_scorer,
    requested_metrics,
    study_metrics,
    study_minority,
)
from imbalance_sk.model_selection._arguments import Arguments
from imbalance_sk.model_selection._checks import (
    check_answers,
    check_error_term,
    check_not_one_hot,
    check_size,
    check_weights_are_routed,
)
from imbalance_sk.model_selection._routing import Params, route
from imbalance_sk.model_selection._scorers import (
    as_scorer,
    check_params_are_used,
    checked_params,
    pinned,
    scores_by_r2,
    usual_weights,
)
from imbalance_sk.model_selection._splits import (
    Splitting,
    check_test_classes,
    check_training_classes,
    least_splits,
    split_rows,
)
from imbalance_sk.model_selection._targets import (
    clean_labels,
    has_one_label_a_row,
    is_indicator,
    truth_of,
    without_unlabelled,
)
from imbalance_sk.model_selection._updates import factors_of_updates
from imbalance_sk.trials import Scheme, Setup

_MOST_MODELS_TO_INSPECT = 100


@dataclass(frozen=True)
class Preparation:
    """Everything that a fit needs, checked.

    Attributes
    ----------
    design : ndarray or None
        The design's candidates; None for a grid too large to list, under a budget.
    pool : ndarray
        Some or all of them, in random order.
    scorers : mapping
        For the requested metrics and the primary one, with the minority fixed.
    """

    experiment: Experiment
    setup: Setup
    design: np.ndarray | None
    pool: np.ndarray
    requested: Mapping[str, MetricArgument]
    scorers: Mapping[str, Scorer]
    row_hashes: np.ndarray | None
    groups: Rows


def prepare(
    owner: object, arguments: Arguments, X: Rows, y: Rows, params: Params, seed: int
) -> Preparation:
    """`owner` is the search, through which scikit-learn routes metadata."""
    grid = Grid.of(arguments.param_grid)
    design, pool = _candidates(arguments, grid, seed)
    candidates = Candidates(arguments.estimator, grid)
    models = candidates.of_each_structure(pool if design is None else design)
    tags = get_tags(models[0])
    if y is None and tags.target_tags.required:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    X, y, _ = indexable(X, y, params.get("groups"))
    if tags.input_tags.pairwise and np.shape(X)[1:] != np.shape(X)[:1]:
        raise ValueError(f"X must be a square kernel or distance matrix, got shape {np.shape(X)}.")
    labelled = has_one_label_a_row(models[0], y)
    y = clean_labels(y) if labelled else y
    truth = truth_of(y, labelled=labelled)

    requested = requested_metrics(arguments.scoring, default=default_metric(models[0], y))
    scorers = {name: as_scorer(g, models[0], labelled=labelled) for name, g in requested.items()}
    check_not_one_hot(arguments, models[0], y, scorers)
    routed = route(owner, "fit", params, scorers)
    for model in models:
        check_samplers(model, X)
        check_weights_are_routed(model, routed.fit)
    classifier = labelled and is_classifier(models[0])
    n_a_split = 0 if arguments.has_budget or design is None else len(design) * arguments.n_repeats
    hashes = row_hashes(X)
    splitting = split_rows(
        arguments.cv,
        X,
        y,
        routed.split,
        labels=truth if classifier else None,
        hashes=hashes,
        seed=derived_seed(seed),
        check_count=lambda n_splits: check_size(n_a_split * n_splits),
    )

    scorer_params = checked_params(routed.by_scorer, truth)
    if truth is not None:
        truth = without_unlabelled(truth, splitting.splits)
        truth = replace(truth, params=usual_weights(scorer_params), units=splitting.units)
    minority = study_minority(arguments.minority, truth, scorers.values())
    metrics = _metrics(arguments, requested, truth, minority, models)
    primary = _primary(arguments, metrics)
    inspected = [*models, *_one_model_a_level(candidates, pool)]
    setup = Setup(
        grid.described(),
        metrics if primary in metrics else {primary: Metric(name=primary), **metrics},
        primary,
        Scheme(arguments.design_name),  # until the schedule is chosen, which gives its own
        len(splitting.splits),
        int(arguments.n_repeats),
        splitting.overlap,
        truth=truth,
        tests=tuple(test for _, test in splitting.splits),
        training=_training(truth, splitting, regressor=is_regressor(models[0])),
        params=scorer_params,
        classes=None if truth is None else truth.classes,
        minority=minority,
        minority_is_named=arguments.minority is not None,
        tuned_for=primary if arguments.threshold else None,
        select=arguments.select,
        unequal_updates=factors_of_updates(grid, inspected),
        order=int(arguments.order),
        error=arguments.error,
        alpha=float(arguments.alpha),
        error_score=np.nan if isinstance(arguments.error_score, str) else arguments.error_score,
        seed=seed,
        recipe=_recipe(arguments),
        versions=versions_for(inspected),
    )
    setup = replace(
        setup,
        notes=(
            *splitting.notes,
            *common_class_notes(requested, setup.labels, minority, arguments.minority),
        ),
    )
    if primary not in scorers and primary in METRIC_NAMES and labelled:
        scorers[primary] = get_scorer(primary)
    scorers = {
        name: pinned(requested.get(name), scorer, metrics[name], setup)
        for name, scorer in scorers.items()
    }
    asked_for = [metrics[name] for name in scorers]
    check_params_are_used(asked_for, scorer_params)
    if truth is not None and classifier:
        check_training_classes(splitting.splits, truth)
    if labelled:
        check_test_classes(setup, asked_for)
    check_answers(setup, inspected)
    check_error_term(arguments, setup, len(pool))

    scoring = Scoring(
        setup,
        {name: scorers[name] for name in requested},
        count_rows(X),
        arguments.keep_predictions or False,
        raise_errors=arguments.error_score == "raise",
    )
    experiment = Experiment(
        candidates,
        X,
        y,
        routed.fit,
        splitting.splits,
        scoring,
        seed,
        setup.n_repeats,
        tags.input_tags.pairwise,
    )
    groups = routed.split.get("groups")
    return Preparation(experiment, setup, design, pool, requested, scorers, hashes, groups)


def default_metric(model: Estimator, y: Rows) -> str | None:
    """A classifier's is macro-F1, also for several labels a row."""
    if has_one_label_a_row(model, y):
        return "macro_f1"
    return "f1_macro" if is_classifier(model) and is_indicator(y) else None


def _candidates(
    arguments: Arguments, grid: Grid, seed: int
) -> tuple[np.ndarray | None, np.ndarray]:
    if arguments.design_name == "full" and arguments.n_runs is None:
        # Checked again once the splits are known; this check spares listing the grid.
        least = grid.size * arguments.n_repeats * least_splits(arguments.cv)
        if not arguments.has_budget:
            check_size(least)
        elif grid.size > MOST_LISTED and (arguments.max_trials or 0) < least:
            return None, spread_pool(grid, None, arguments.max_trials, seed)
    rng = np.random.default_rng(seed)
    design = design_candidates(grid, arguments.design, arguments.n_runs, arguments.order, rng)
    return design, spread_pool(grid, design, arguments.max_trials, seed)


def _metrics(
    arguments: Arguments,
    requested: Mapping[str, MetricArgument],
    truth: Truth | None,
    minority: tuple[int, ...],
    models: Sequence[Estimator],
) -> dict[str, Metric]:
    """Return the requested metrics, and those that a classifier's study records anyway."""
    if all(map(scores_by_r2, models)):
        requested = {name: "r2" if given is None else given for name, given in requested.items()}
    is_named = arguments.minority is not None
    return study_metrics(requested, truth, minority, minority_is_named=is_named)


def _primary(arguments: Arguments, metrics: Mapping[str, Metric]) -> str:
    if not isinstance(arguments.refit, str):
        return next(iter(metrics))
    # Only its trials tell the names in a function's dict.
    is_function = callable(arguments.scoring) and next(iter(metrics.values())).needs_model
    if not is_function:
        check_option("refit", arguments.refit, metrics)
    return arguments.refit


def _training(truth: Truth | None, splitting: Splitting, *, regressor: bool) -> np.ndarray:
    """Return what a guess could learn from each split's training rows."""
    if truth is not None and truth.classes is not None:
        return np.array([truth.class_sizes(train) for train, _ in splitting.splits])
    if truth is not None and regressor:
        return np.array([truth.values[train].mean(axis=0) for train, _ in splitting.splits])
    return np.empty(0)


def _one_model_a_level(candidates: Candidates, pool: np.ndarray) -> list[Estimator]:
    """Numbers seldom decide what a model can do, so only other levels are tried."""
    rows: set[int] = set()
    for factor, codes in zip(candidates.grid.factors, pool.T, strict=True):
        if not all(type(label) in (int, float) for label in factor.labels):
            rows.update(np.unique(codes, return_index=True)[1].tolist())
    return [candidates.build(tuple(pool[i])) for i in sorted(rows)[:_MOST_MODELS_TO_INSPECT]]


def _recipe(arguments: Arguments) -> dict[str, str]:
    cv = arguments.cv
    named = hasattr(cv, "split") or isinstance(cv, int)
    recipe = {
        "Estimator": " ".join(repr(arguments.estimator).split()),
        "cv": describe_level(cv) if named else "the default five folds" if cv is None else "a list",
    }
    settings = {name: getattr(arguments, name) for name in ("max_trials", "max_time", "threshold")}
    if arguments.select != "best":
        settings["select"] = arguments.select
    return recipe | {name: str(value) for name, value in settings.items() if value is not None}
