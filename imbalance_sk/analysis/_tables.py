"""Trials and their predictions as DataFrames."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import Record, Status

_OWN_COLUMNS = (
    "candidate",
    "split",
    "repeat",
    "status",
    "fit_time",
    "score_time",
    "seed",
    "message",
)


def column_of(metric: str) -> str:
    """Return a metric's column in the table of trials, which must not take another's place."""
    return f"test_{metric}" if metric in _OWN_COLUMNS or metric.startswith("param_") else metric


def with_error_scores(record: Record, scores: np.ndarray) -> np.ndarray:
    """Put `error_score` where a fit or a scorer raised."""
    raised = np.isnan(scores) & np.array([bool(trial.message) for trial in record.trials], bool)
    return np.where(raised & ~record.has(Status.DIVERGED), record.setup.error_score, scores)


def level_columns(record: Record) -> dict[str, pd.Series]:
    """Return each candidate's labels, with NaN for a parameter that it lacks."""
    grid = record.setup.grid
    columns = {name: grid.column(name, record.codes, labels=True) for name in grid.parameters}
    return {f"param_{n}": pd.Series(c.filled(np.nan)).infer_objects() for n, c in columns.items()}


def trial_table(record: Record, scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    trials = record.trials
    levels = {
        name: column.array[record.places[0]] for name, column in level_columns(record).items()
    }
    columns = {
        **levels,
        **dict(zip(("candidate", "split", "repeat"), record.places, strict=True)),
        "status": np.array([trial.status.value for trial in trials], dtype=str),
        "fit_time": [trial.fit_time for trial in trials],
        **{column_of(name): with_error_scores(record, values) for name, values in scores.items()},
        "score_time": [trial.score_time for trial in trials],
        "seed": [trial.seed for trial in trials],
        "message": [trial.message for trial in trials],
    }
    return pd.DataFrame(columns)


def prediction_table(record: Record, candidate: int) -> pd.DataFrame:
    setup = record.setup
    loaded = [(trial, trial.load()) for trial in record.finished_trials_of(candidate)]
    if not loaded:
        raise ValueError(f"candidate={candidate} finished no trial, so it has no predictions.")
    assert setup.truth is not None
    classes, frames = setup.truth.classes, []
    with_decisions = any(_decisions_add_something(predictions) for _, predictions in loaded)
    for trial, predictions in loaded:
        rows = setup.tests[trial.id.split]
        names = rows if setup.row_names is None else setup.row_names[rows]
        columns = {"row": names, "split": trial.id.split, "repeat": trial.id.repeat}
        for name, values in ("true", setup.truth.values[rows]), ("predicted", predictions.labels):
            columns |= _columns(name, values if classes is None else classes[values], None)
        for name, values in (
            ("probability", predictions.probabilities),
            ("decision", predictions.decisions if with_decisions else None),
        ):
            if values is not None:
                columns |= _columns(name, values, classes)
        for name, values in ("group", setup.truth.units), ("weight", setup.truth.weights):
            if values is not None:
                columns[name] = values[rows]
        if record.follow_ups:
            columns["follow_up"] = trial.id in record.follow_ups
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _decisions_add_something(predictions: Predictions) -> bool:
    """Beside probabilities they do only if they rank rows otherwise, as an SVC's can."""
    if predictions.probabilities is None or predictions.decisions is None:
        return True
    ranks = [rankdata(predictions.scores_of(1, decisions_first=first)) for first in (True, False)]
    return not np.array_equal(*ranks)


def _columns(name: str, values: np.ndarray, suffixes: np.ndarray | None) -> dict[str, np.ndarray]:
    if values.ndim == 1:
        return {name: values}
    names = range(values.shape[1]) if suffixes is None else suffixes.tolist()
    return {f"{name}_{suffix}": column for suffix, column in zip(names, values.T, strict=True)}
