"""The winner's scores on rows that the search never saw."""

import copy
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import FixedThresholdClassifier

from imbalance_sk._arguments import check_sample_weight
from imbalance_sk._labels import encode_labels, locate_labels
from imbalance_sk._rows import check_row_counts
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.analysis import Interval, fixed_model_intervals, offered_questions
from imbalance_sk.execution import ClassPredictor, at_last_step
from imbalance_sk.metrics import Metric, MissingPredictionsError, Predictions, Truth
from imbalance_sk.model_selection._cuts import PriorShiftClassifier
from imbalance_sk.trials import Setup


def evaluate(
    model: Estimator,
    setup: Setup,
    scorers: Mapping[str, Scorer],
    X: Rows,
    y: Rows,
    groups: Rows,
    sample_weight: Rows,
) -> pd.DataFrame:
    check_row_counts(X, len(y))
    params = (
        {}
        if sample_weight is None
        else {"sample_weight": check_sample_weight(sample_weight, len(y))}
    )
    units = np.arange(len(y))
    if groups is not None:
        if np.shape(groups) != (len(y),):
            raise ValueError(f"groups must have shape ({len(y)},), got {np.shape(groups)}.")
        units = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    truth, predictions = _predict(model, setup, X, y)
    truth = replace(truth, params=params, as_given=y if hasattr(y, "iloc") else None)
    present = set(np.unique(truth.strata).tolist())

    rows: dict[str, Interval] = {}
    for name, question in offered_questions(setup, predictions).items():
        if lacking := set(question.metric.needed_classes(truth.n_classes)) - present:
            if name == setup.primary:
                label = np.asarray(setup.classes).tolist()[min(lacking)]
                raise ValueError(
                    f"y_test lacks class {label!r}, which {name!r} needs. Add rows of it."
                )
        elif type(question.metric) is not Metric and predictions is not None:
            try:
                [rows[name]] = fixed_model_intervals(setup, question, truth, units, [predictions])
            except MissingPredictionsError:
                continue
    for name, scorer in scorers.items():
        if name not in rows and not (
            name in setup.questions and setup.questions[name].metric.has_gradients
        ):
            score = scorer(model, X, y, **params)
            scores = score if isinstance(score, Mapping) else {name: score}
            rows |= {key: Interval(value, np.nan, np.nan) for key, value in scores.items()}
    names = sorted(rows, key=lambda name: name != setup.primary)
    return pd.DataFrame([rows[name] for name in names], pd.Index(names, name="metric"))


def _predict(model: Estimator, setup: Setup, X: Rows, y: Rows) -> tuple[Truth, Predictions | None]:
    if (classes := setup.classes) is None:
        values = np.asarray(y)
        if setup.target is None or not hasattr(model, "predict"):
            return Truth(values), None
        return Truth(values), Predictions(np.asarray(model.predict(X)).reshape(values.shape))
    labels, codes = encode_labels(y, "y_test")
    truth = Truth(locate_labels("y_test", labels, classes)[codes], classes)
    predictor = ClassPredictor(*_past_transforms(model, X), classes, len(codes))
    if (predicted := predictor.labels(with_probabilities=True)) is None:
        raise ValueError("The winner predicts labels that are no class. Use search.score.")
    scores = (predictor.scores(method) for method in ("predict_proba", "decision_function"))
    return truth, Predictions(predicted, *scores)


def _past_transforms(model: Estimator, X: Rows) -> tuple[Estimator, Rows]:
    """Transform the rows once, and not again for labels, probabilities and decision values."""
    if not isinstance(model, FixedThresholdClassifier | PriorShiftClassifier):
        return at_last_step(model, X)
    cut = copy.copy(model)
    cut.estimator_, X = at_last_step(model.estimator_, X)
    return cut, X
