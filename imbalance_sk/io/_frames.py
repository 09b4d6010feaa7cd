"""Any table of runs as a study."""

import ast
import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from imbalance_sk._arguments import suggestion
from imbalance_sk._levels import level_key
from imbalance_sk.design import Candidate
from imbalance_sk.io._outside import Bin, Setting, grid_of_settings, outside_record, setting_key
from imbalance_sk.trials import SCHEMES, Record, Status, Trial, TrialId

# A parameter with more numbers than this, unless they occur equally often, was drawn at random.
_MOST_DESIGNED_VALUES = 6
_RUNS_FOR_FOUR_BINS = 80


def record_from_frame(
    frame: pd.DataFrame,
    metric: str,
    factors: str | Sequence[str],
    *,
    split: str | None,
    overlap: float | None,
    minimize: bool,
) -> Record:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame, got {type(frame).__name__}.")
    names = [factors] if isinstance(factors, str) else list(factors)
    expected = [metric, *names] if split is None else [metric, *names, split]
    if lacking := [name for name in expected if name not in frame.columns]:
        raise ValueError(
            f"frame must have the columns {expected}, but lacks {lacking}; it has "
            f"{list(frame.columns)}.{suggestion(lacking[0], frame.columns)}"
        )
    if split is None and overlap:
        raise ValueError(f"overlap={overlap!r} needs split, the column of folds.")
    try:
        scores = pd.to_numeric(frame[metric]).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"metric={metric!r} must be a numeric column: {error}") from None
    splits = None if split is None else pd.factorize(frame[split])[0]
    if splits is not None and (splits < 0).any():
        raise ValueError(f"The split column {split!r} has missing values. Fill them in.")
    settings = read_settings(frame[names])
    return record_of_runs(settings, splits, metric, scores, overlap=overlap, minimize=minimize)


def record_of_runs(
    settings: Sequence[Setting],
    splits: np.ndarray | None,
    metric: str,
    scores: np.ndarray,
    *,
    overlap: float | None,
    minimize: bool,
    notes: Sequence[str] = (),
) -> Record:
    if not (scored := np.flatnonzero(np.isfinite(scores))).size:
        raise ValueError(f"No run has a value of {metric!r}.")
    if n_blank := len(scores) - len(scored):
        notes = [*notes, f"{n_blank:,} runs without a value of {metric} are left out."]
    settings, bin_notes = binned([settings[i] for i in scored.tolist()])
    grid, candidates = grid_of_settings(settings)
    scheme = SCHEMES["unblocked" if splits is None else "imported"]
    codes = np.zeros(len(scored), int) if splits is None else pd.factorize(splits[scored])[0]
    trials = trials_of(candidates, codes, {metric: scores[scored]})
    return outside_record(
        grid,
        trials,
        [metric],
        metric,
        overlap=overlap,
        notes=[*notes, *bin_notes],
        scheme=scheme,
        minimize=minimize,
    )


def trials_of(
    candidates: Sequence[Candidate], splits: np.ndarray, scores: Mapping[str, np.ndarray]
) -> list[Trial]:
    """Runs of one candidate on one split are its repeats, and a run with no score has failed."""
    trials, n_earlier = [], Counter[tuple[Candidate, int]]()
    for row, place in enumerate(zip(candidates, splits.tolist(), strict=True)):
        own = {name: float(column[row]) for name, column in scores.items()}
        name = TrialId(*place, n_earlier[place])
        n_earlier[place] += 1
        if np.isnan(list(own.values())).all():
            trials.append(Trial(name, Status.FAILED, message="The table has no score for it."))
        else:
            trials.append(Trial(name, Status.OK, scores=own))
    return trials


def read_settings(
    frame: pd.DataFrame, present: Mapping[str, np.ndarray] | None = None
) -> list[Setting]:
    """Read a blank cell as None, or as absent where another column's level always leaves it so."""
    columns = {str(name): _restored(column) for name, column in frame.items()}
    if present is None:
        present = {name: _where_present(name, columns) for name in columns}
    return [
        {name: values[row] for name, values in columns.items() if present[name][row]}
        for row in range(len(frame))
    ]


def _restored(column: pd.Series) -> list[object]:
    """Undo what a CSV file does: 3 beside a blank becomes 3.0, and beside "sqrt" text."""
    values = [None if blank else v for v, blank in zip(column.tolist(), column.isna(), strict=True)]
    numbers = [value for value in values if value is not None]
    if column.hasnans and all(isinstance(v, float) and v.is_integer() for v in numbers):
        return [value if value is None else int(value) for value in values]
    texts = {value: _as_number(value) for value in numbers if isinstance(value, str)}
    if len(set(map(level_key, texts.values()))) < len(texts):
        return values
    return [texts[value] if isinstance(value, str) else value for value in values]


def _as_number(text: str) -> object:
    with contextlib.suppress(ValueError, SyntaxError, RecursionError):
        if len(text) < 32 and isinstance(value := ast.literal_eval(text), int | float):
            return value
    return text


def _where_present(name: str, columns: Mapping[str, Sequence[object]]) -> np.ndarray:
    filled = np.array([value is not None for value in columns[name]])
    for other, values in columns.items():
        if other == name or filled.all() or any(value is None for value in values):
            continue
        keys = [level_key(value) for value in values]
        with_it = {key for key, is_filled in zip(keys, filled, strict=True) if is_filled}
        present = np.array([key in with_it for key in keys])
        if not present.all() and len(set(keys)) <= max(_MOST_DESIGNED_VALUES, len(keys) // 10):
            return present
    return np.ones(len(filled), bool)


def binned(settings: Sequence[Setting]) -> tuple[list[Setting], list[str]]:
    """Cut each continuous parameter into a few bins of equally many runs, and say so."""
    distinct = list({setting_key(setting): setting for setting in settings}.values())
    result, notes = [dict(setting) for setting in settings], []
    for name in dict.fromkeys(name for setting in distinct for name in setting):
        values = np.array([s[name] for s in distinct if _is_number(s.get(name))], float)
        counts = np.unique(values, return_counts=True)[1]
        if len(counts) <= _MOST_DESIGNED_VALUES:
            continue
        lone_and_replicated = len(settings) > len(distinct) and all(len(s) == 1 for s in distinct)
        if lone_and_replicated or (counts.min() > 1 and counts.min() >= counts.max() - 1):
            continue
        n_bins = 4 if len(values) >= _RUNS_FOR_FOUR_BINS else 3
        edges = np.unique(np.quantile(values, np.arange(1, n_bins) / n_bins))
        bin_of = np.searchsorted(edges, values)
        ranges = {i: Bin(values[bin_of == i].min(), values[bin_of == i].max()) for i in set(bin_of)}
        for setting in result:
            if _is_number(value := setting.get(name)):
                setting[name] = ranges[np.searchsorted(edges, value)]  # type: ignore[call-overload]
        notes.append(f"{name} is continuous, so it is cut into {len(ranges)} bins of its values.")
    return list(result), notes


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
