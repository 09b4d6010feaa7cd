"""Refuse a study that could not give what was asked for."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.analysis import check_tunable
from imbalance_sk.design import MOST_TRIALS
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.metrics import RankingMetric, is_own_scorer
from imbalance_sk.model_selection._arguments import Arguments
from imbalance_sk.model_selection._targets import (
    has_one_label_a_row,
    is_one_hot,
)
from imbalance_sk.sampling import ResampledClassifier
from imbalance_sk.stats import NO_ERROR_DF
from imbalance_sk.trials import Setup


def check_size(n_trials: int) -> None:
    if n_trials > MOST_TRIALS:
        raise ValueError(
            f"The study has at least {n_trials:,} trials, past the limit of {MOST_TRIALS:,}. "
            'Pass design="fractional" or max_trials, or use fewer splits or repeats.'
        )


def check_not_one_hot(
    arguments: Arguments, model: Estimator, y: Rows, scorers: Mapping[str, Scorer]
) -> None:
    """Only with scikit-learn's own scorers does a one-hot `y` mean what it does there."""
    if not is_classifier(model) or has_one_label_a_row(model, y) or not is_one_hot(y):
        return
    ours = any(map(is_own_scorer, scorers.values()))
    if ours or arguments.scoring is None or arguments.minority is not None:
        raise ValueError(
            f"y is one-hot, with shape {np.shape(y)}, so each column would be scored as a label "
            "of its own. Pass one class label a row, such as y.argmax(axis=1)."
        )


def check_weights_are_routed(model: Estimator, params: Mapping[str, Rows]) -> None:
    """A pipeline's own advice, to name a step, would leave the scores unweighted."""
    if params.get("sample_weight") is None or get_config()["enable_metadata_routing"]:
        return
    if isinstance(model, ResampledClassifier):
        model = model.estimator
    if isinstance(model, Pipeline) and not has_fit_parameter(model, "sample_weight"):
        raise ValueError(
            "sample_weight reaches a pipeline and the scores only by metadata routing. Call "
            "sklearn.set_config(enable_metadata_routing=True), then "
            "set_fit_request(sample_weight=True) on each step that takes weights (False where it "
            "should ignore them), and set_score_request(sample_weight=True) on each scorer, as in "
            "scoring=imbalance_sk.get_scorer('macro_f1').set_score_request(sample_weight=True). "
            f"{model.steps[-1][0]}__sample_weight would weigh only that step's training, and "
            "neither the scores nor a tuned threshold."
        )


def check_answers(setup: Setup, models: Sequence[Estimator]) -> None:
    """Refuse estimators that lack the probabilities or decision values that are needed."""
    methods = ["predict_proba", "decision_function"]
    for metric in setup.metrics.values():
        if isinstance(metric, RankingMetric) and not any(
            hasattr(model, method) for model in models for method in methods
        ):
            raise ValueError(
                f"The metric {metric.name!r} needs probabilities or decision values, but "
                f"{models[0]!r} has neither predict_proba nor decision_function."
            )
    if setup.tuned_for is None:
        return
    check_tunable(setup, setup.metric)
    methods = methods if len(setup.labels) == 2 else methods[:1]
    for model in models:
        if not any(hasattr(model, method) for method in methods):
            raise ValueError(
                f"threshold='tune' needs {' or '.join(methods)}, which {model!r} lacks. Use an "
                "estimator with probabilities, or wrap it in CalibratedClassifierCV."
            )


def check_error_term(arguments: Arguments, setup: Setup, n_candidates: int) -> None:
    from_predictions = setup.truth is not None and not setup.metric.needs_model
    if arguments.error == "rows" and not from_predictions:
        raise ValueError(
            f"error='rows' needs a metric that follows from predictions, but {setup.primary!r} "
            "needs the model. Use make_scorer, or pass error='auto'."
        )
    by_rows = (
        from_predictions and arguments.keep_predictions and arguments.error in ("auto", "rows")
    )
    saturated = n_candidates == setup.grid.n_parameters(setup.order)
    if (
        setup.n_splits * setup.n_repeats == 1
        and not by_rows
        and (saturated or setup.error == "replicate")
    ):
        warnings.warn(NO_ERROR_DF, AnovaWarning, stacklevel=4)
