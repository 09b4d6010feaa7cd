"""Trials and their predictions as DataFrames."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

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


def trial_table(record: Record, scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    grid, trials = record.setup.grid, record.trials
    levels = {
        f"param_{name}": pd.Series(grid.column(name, record.codes, labels=True).filled(np.nan))
        .infer_objects()
        .array[record.places[0]]
        for name in grid.parameters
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
    target = record.setup.target
    loaded = [(trial, trial.load()) for trial in record.finished_trials_of(candidate)]
    if not loaded:
        raise ValueError(f"candidate={candidate} finished no trial, so it has no predictions.")
    assert target is not None
    classes, frames = target.truth.classes, []
    for trial, predictions in loaded:
        rows = target.tests[trial.id.split]
        columns = {"row": rows, "split": trial.id.split, "repeat": trial.id.repeat}
        for name, values in ("true", target.truth.values[rows]), ("predicted", predictions.labels):
            columns |= _columns(name, values if classes is None else classes[values], None)
        for name, values in (
            ("probability", predictions.probabilities),
            ("decision", predictions.decisions),
        ):
            if values is not None:
                columns |= _columns(name, values, classes)
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _columns(name: str, values: np.ndarray, suffixes: np.ndarray | None) -> dict[str, np.ndarray]:
    if values.ndim == 1:
        return {name: values}
    names = range(values.shape[1]) if suffixes is None else suffixes.tolist()
    return {f"{name}_{suffix}": column for suffix, column in zip(names, values.T, strict=True)}
