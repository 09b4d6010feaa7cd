"""Any table of runs as a study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._types import Rows
from imbalance_sk.io._columns import as_frame, list_columns, numbers_of
from imbalance_sk.io._layout import lay_out
from imbalance_sk.io._outside import check_some_are_finite, outside_record, trials_of
from imbalance_sk.io._settings import repeat_enough, settings_of_frame, without_blanks
from imbalance_sk.trials import Record


def record_from_frame(
    table: Rows,
    metric: str,
    factors: str | Sequence[str],
    *,
    split: str | None,
    overlap: float | None,
    minimize: bool,
) -> Record:
    frame = as_frame("frame", table)
    names = [factors] if isinstance(factors, str) else list(factors)
    _check_columns(frame, [metric, *names] if split is None else [metric, *names, split])
    if split is None and overlap:
        raise ValueError(f"overlap={overlap!r} needs split, the column of folds.")
    scores = numbers_of(frame[metric], "frame")
    check_some_are_finite(metric, scores)

    has_score = ~np.isnan(scores)
    notes = []
    # A row that is blank throughout is no run.
    if n_unscored := int(frame[~has_score][names].notna().any(axis=1).sum()):
        notes.append(f"Runs without a value of {metric} are left out: {n_unscored:,}.")
    settings = settings_of_frame(frame[names])
    settings = without_blanks([settings[row] for row in np.flatnonzero(has_score)])
    layout = lay_out(settings, are_replicated=repeat_enough(settings), may_be_grids=False)

    splits = [0] * len(settings) if split is None else _split_numbers(frame[split][has_score])
    return outside_record(
        layout.grid,
        trials_of(layout.candidates, splits, {metric: scores[has_score]}, metric),
        metric,
        overlap=overlap,
        notes=[*notes, *layout.notes],
        has_splits=split is not None,
        minimize=minimize,
    )


def _check_columns(frame: pd.DataFrame, expected: Sequence[str]) -> None:
    if lacking := [name for name in expected if name not in frame.columns]:
        raise ValueError(
            f"frame must have the columns {expected}, but lacks {lacking}. "
            f"{list_columns(frame)}{suggestion(lacking[0], frame.columns)}"
        )
    if len(set(expected)) < len(expected):
        raise ValueError(f"metric, factors and split must name different columns, got {expected}.")


def _split_numbers(column: pd.Series) -> list[int]:
    if column.hasnans:
        raise ValueError(f"The split column {column.name!r} has missing values. Fill them in.")
    return pd.factorize(column)[0].tolist()
