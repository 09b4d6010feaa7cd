"""The winner's scores on rows that the search never saw."""

import copy
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import FixedThresholdClassifier

from imbalance_sk._labels import encode_labels, locate_labels
from imbalance_sk._rows import check_row_counts, count_rows
from imbalance_sk._types import Estimator, Rows, Scorer
from imbalance_sk.analysis import held_out_table, on_rows
from imbalance_sk.execution import Fitted, Scoring, at_last_step
from imbalance_sk.metrics import Metric, Truth
from imbalance_sk.model_selection._cuts import PriorShiftClassifier
from imbalance_sk.model_selection._routing import Params
from imbalance_sk.model_selection._scorers import checked_params, usual_weights
from imbalance_sk.trials import Setup, TrialId


def evaluate(
    model: Estimator,
    setup: Setup,
    scorers: Mapping[str, Scorer],
    X: Rows,
    y: Rows,
    groups: Rows,
    by_scorer: Mapping[str, Params],
) -> pd.DataFrame:
    """Treat the rows as one more trial. `by_scorer` holds the metadata that each scorer gets."""
    check_row_counts(X, count_rows(y))
    truth = _truth(setup, y, groups)
    params = checked_params(by_scorer, truth)
    held_out = on_rows(setup, replace(truth, params=usual_weights(params)), params)
    # A function that returned a dict is known to the study only by that dict's keys.
    metrics = {name: Metric(name=name) for name in scorers} | dict(setup.metrics)
    scoring = Scoring(
        replace(held_out, metrics=metrics), scorers, len(truth.values), "scores", raise_errors=True
    )
    fitted = Fitted(model, X, *_past_transforms(model, X))
    trial = scoring.observe(TrialId((0,), 0, 0), fitted, y, held_out.tests[0])
    if trial.predictions is None and setup.primary not in trial.scores:
        raise ValueError("The winner predicts labels that are no class. Use search.score.")
    return held_out_table(held_out, trial)


def _truth(setup: Setup, y: Rows, groups: Rows) -> Truth:
    units = None
    if groups is not None:
        if np.shape(groups) != (count_rows(y),):
            raise ValueError(f"groups must have shape ({count_rows(y)},), got {np.shape(groups)}.")
        units = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    as_given = y if hasattr(y, "iloc") else None
    if setup.classes is None:
        return Truth(np.asarray(y), as_given=as_given, units=units)
    labels, codes = encode_labels(y, "y_test")
    present = locate_labels("y_test", labels, setup.classes)
    for position in setup.metric.needed_classes(len(setup.classes)):
        if position not in present:
            raise ValueError(
                f"y_test lacks class {setup.labels[position]!r}, which {setup.primary!r} needs. "
                "Add rows of it."
            )
    return Truth(present[codes], setup.classes, as_given=as_given, units=units)


def _past_transforms(model: Estimator, X: Rows) -> tuple[Estimator, Rows]:
    """Transform the rows once, and not again for labels, probabilities and decision values."""
    if not isinstance(model, FixedThresholdClassifier | PriorShiftClassifier):
        return at_last_step(model, X)
    wrapper = copy.copy(model)
    wrapper.estimator_, X = at_last_step(model.estimator_, X)
    return wrapper, X
