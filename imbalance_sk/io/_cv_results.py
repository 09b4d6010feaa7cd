"""scikit-learn's `cv_results_` as a study."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.design import Grid
from imbalance_sk.io._columns import as_frame, is_table, list_columns, numbers_of
from imbalance_sk.io._halving import first_and_last_rounds, resource_of, rounds_note, with_rounds
from imbalance_sk.io._layout import Layout, lay_out
from imbalance_sk.io._outside import check_some_are_finite, outside_record, trials_of
from imbalance_sk.io._settings import Setting, setting_of_text, settings_of_frame, without_blanks
from imbalance_sk.io._splitters import overlap_of
from imbalance_sk.trials import Record

_SPLIT_COLUMN = re.compile(r"split(\d+)_test_(.+)")
_RACE_NOTE = (
    "Some candidates did not run on every split, as under a budget. The best is picked among "
    "those that ran on the most. If they were chosen for their first scores, the effects are a "
    "little overstated."
)


def record_from_cv_results(source: Rows, metric: str | None, overlap: float | None) -> Record:
    search = source if hasattr(source, "cv_results_") else None
    table = _table_of(source)
    is_halving = "iter" in table and "n_resources" in table
    if is_halving:
        table = first_and_last_rounds(table)
    suffixes, n_splits = _metrics_and_splits(table, search)
    primary = _primary(metric, suffixes, search)
    scores = {name: _scores(table, suffix, n_splits) for name, suffix in suffixes.items()}
    check_some_are_finite(primary, scores[primary])

    layout = _layout(table, search, n_splits, is_halving=is_halving)
    # A random search may draw a setting twice, and then ranks each draw by itself.
    outcomes = [row.tobytes() for row in scores[primary]]
    if is_halving:
        outcomes = list(zip(table["iter"], outcomes, strict=True))
    layout = layout.told_apart_by(outcomes)
    ran = _which_ran(table, suffixes[primary], scores[primary])
    rows, splits = np.nonzero(ran)
    trials = trials_of(
        [layout.candidates[row] for row in rows.tolist()],
        splits.tolist(),
        {name: values[ran] for name, values in scores.items()},
        primary,
    )
    notes = list(layout.notes)
    if is_halving:
        notes.append(rounds_note(table))
    if not ran.all():
        notes.append(_RACE_NOTE)
    if overlap is None and search is not None:
        overlap = overlap_of(search.cv, n_splits)
    record = outside_record(layout.grid, trials, primary, overlap=overlap, notes=notes)

    n_ran = ran.sum(axis=1)
    dropped = itertools.compress(layout.candidates, n_ran < n_ran.max())
    record = replace(record, eliminated=frozenset(dropped))
    if is_halving:
        record = with_rounds(record, layout.candidates, table)
    if search is None:
        return record
    return _with_facts_of(search, record, layout, table, metric_is_own=metric is None)


def _table_of(source: Rows) -> pd.DataFrame:
    """Return the results without blank rows. Their index stays that of `cv_results_`."""
    if not (hasattr(source, "cv_results_") or is_table(source)):
        raise TypeError(
            "source must be a fitted search, or its cv_results_ as a dict or a DataFrame, got "
            f"{type(source).__name__}."
        )
    table = as_frame("source", getattr(source, "cv_results_", source)).rename(columns=str)
    has_settings = any(name == "params" or name.startswith("param_") for name in table)
    if not (has_settings and any(map(_SPLIT_COLUMN.fullmatch, table))):
        raise ValueError(
            "source must have the columns of cv_results_: 'param_<name>' or 'params', and "
            f"'split0_test_<metric>', 'split1_test_<metric>' and so on. {list_columns(table)} "
            "For another table, use Study.from_frame."
        )
    return table.dropna(how="all")


def _metrics_and_splits(
    table: pd.DataFrame, search: Estimator | None
) -> tuple[dict[str, str], int]:
    """Return, by metric, the suffix of its columns; and the number of splits."""
    matches = list(filter(None, map(_SPLIT_COLUMN.fullmatch, table)))
    suffixes = {match[2]: match[2] for match in matches}
    scoring = getattr(search, "scoring", None)
    if list(suffixes) == ["score"] and isinstance(scoring, str):
        suffixes = {scoring: "score"}
    return suffixes, max(int(match[1]) for match in matches) + 1


def _primary(metric: str | None, suffixes: Mapping[str, str], search: Estimator | None) -> str:
    names = list(suffixes)
    if metric is None:
        refit = getattr(search, "refit", None)
        return refit if refit in names else names[0]
    if metric == "score" and list(suffixes.values()) == ["score"]:
        return names[0]
    check_option("metric", metric, names)
    return metric


def _scores(table: pd.DataFrame, suffix: str, n_splits: int) -> np.ndarray:
    names = [f"split{split}_test_{suffix}" for split in range(n_splits)]
    if lacking := [name for name in names if name not in table]:
        raise ValueError(f"source has {n_splits} splits, but lacks the columns {lacking}.")
    return np.column_stack([numbers_of(table[name], "source") for name in names])


def _which_ran(table: pd.DataFrame, suffix: str, scores: np.ndarray) -> np.ndarray:
    """A fit that failed makes the mean NaN. A split that a budget did not run leaves it finite."""
    is_blank = np.isnan(scores)
    has_mean = np.zeros(len(table), bool)
    if f"mean_test_{suffix}" in table:
        has_mean = ~np.isnan(numbers_of(table[f"mean_test_{suffix}"], "source"))
    if not is_blank[has_mean].any():
        return np.ones_like(is_blank)
    # Under a budget, all that is known of a failed candidate is that one of its fits failed.
    ran, failed = ~is_blank, np.flatnonzero(~has_mean)
    ran[failed, is_blank[failed].argmax(axis=1)] = True
    return ran


def _settings(table: pd.DataFrame) -> Sequence[Setting]:
    """Prefer `params`, whose text tells 1 from 1.0, and None from a parameter that is not set."""
    if "params" in table:
        read: list[Rows] = [
            setting_of_text(p) if isinstance(p, str) else p for p in table["params"]
        ]
        if all(isinstance(setting, Mapping) for setting in read):
            return read
    columns = {name: name.removeprefix("param_") for name in table if name.startswith("param_")}
    if not columns:
        raise ValueError(
            "The column 'params' of source must hold dicts, or their text. Keep the columns "
            "'param_<name>' too."
        )
    return without_blanks(settings_of_frame(table[list(columns)].rename(columns=columns)))


def _layout(
    table: pd.DataFrame, search: Estimator | None, n_splits: int, *, is_halving: bool
) -> Layout:
    settings = _settings(table)
    resource = resource_of(table, settings) if is_halving else None
    tested = [{name: s[name] for name in s if name != resource} for s in settings]
    if search is not None and hasattr(search, "param_grid"):
        layout = Layout.of_grid(Grid.of(search.param_grid), tested)
    else:
        drawn = dict.fromkeys(_names_with_distributions(search), False)
        layout = lay_out(tested, are_replicated=n_splits > 1, may_be_grids=True, is_listed=drawn)
    return layout if resource is None else layout.with_exact_values(resource, settings)


def _names_with_distributions(search: Estimator | None) -> list[str]:
    given = getattr(search, "param_distributions", [])
    spaces = [given] if isinstance(given, Mapping) else given
    return [name for space in spaces for name in space if hasattr(space[name], "rvs")]


def _with_facts_of(
    search: Estimator, record: Record, layout: Layout, table: pd.DataFrame, *, metric_is_own: bool
) -> Record:
    """Add what only the search tells: its estimator, and the choice of a `refit` function."""
    recipe = {"Estimator": " ".join(repr(search.estimator).split())}
    record = replace(record, setup=replace(record.setup, recipe=recipe))
    if not (metric_is_own and callable(getattr(search, "refit", None))):
        return record
    if search.best_index_ not in table.index:  # a round of halving between the first and the last
        return record
    winner = layout.candidates[table.index.get_loc(search.best_index_)]
    return replace(record, chosen=record.candidates.index(winner))
