"""Choose the runs of a full, fractional or user's design."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_integer, check_option, make_rng
from imbalance_sk._model_matrix import (
    ModelMatrix,
    confounded_terms,
    decompose,
    full_grid,
    model_terms,
    n_parameters,
    term_name,
)
from imbalance_sk.design._grid import Grid
from imbalance_sk.design._optimal import optimal_fraction
from imbalance_sk.design._regular import regular_fraction

MOST_TRIALS = 1_000_000
_MOST_FRACTION_RUNS = 4096


def make_design(
    param_grid: Mapping[Any, Sequence[Any]],
    *,
    design: Any = "fractional",
    n_runs: int | None = None,
    order: int = 2,
    random_state: Any = None,
) -> pd.DataFrame:
    """Return candidates from which all effects up to `order` can be estimated.

    Parameters
    ----------
    param_grid : dict
        Levels by parameter name.
    design : {"fractional", "full"} or list of dict, default="fractional"
        A fraction is orthogonal where a regular two-level one of that size is found, and
        D-optimal otherwise. A list is checked and returned.
    n_runs : int, default=None
        Size of a fraction, at most 4,096. By default about a third more than the model has
        parameters, and at least six more, so that lack of fit can be measured.
    order : int, default=2
        The highest interaction in the model.
    random_state : int, RandomState or Generator, default=None

    Returns
    -------
    DataFrame
        One row a candidate, one column a parameter, holding the levels themselves.

    Examples
    --------
    >>> grid = {"a": [1, 2], "b": ["x", "y"], "c": [None, 0.5]}
    >>> make_design(grid, n_runs=4, order=1)
       a  b     c
    0  1  x  None
    1  1  y   0.5
    2  2  x   0.5
    3  2  y  None
    """
    grid = Grid(param_grid)
    return grid.level_frame(plan_runs(grid, design, n_runs, order, make_rng(random_state)))


def plan_runs(
    grid: Grid, design: Any, n_runs: int | None, order: int, rng: np.random.Generator
) -> np.ndarray:
    """Return one row of level codes a candidate."""
    check_integer("order", order)
    if isinstance(design, pd.DataFrame):
        design = design.to_dict("records")
    if not isinstance(design, list | tuple):
        check_option("design", design, ("full", "fractional"))
    if n_runs is not None and design != "fractional":
        raise ValueError(f"n_runs={n_runs!r} sizes a fraction. Pass design='fractional' with it.")

    if design == "full":
        return _full(grid)
    if design == "fractional":
        runs = _fraction(grid, n_runs, order, rng)
    else:
        runs = grid.encode(design)
        _check_size(f"design has {len(runs)} candidates", len(runs), grid, order)
        if len(np.unique(runs, axis=0)) < len(runs):
            raise ValueError("design repeats a candidate. List each once; n_repeats replicates.")
    if len(runs) < grid.size:
        _check_estimable(grid, runs, order)
    return runs


def _full(grid: Grid) -> np.ndarray:
    if grid.size > MOST_TRIALS:
        raise ValueError(
            f"The full grid has {grid.size:,} candidates, past the limit of {MOST_TRIALS:,} "
            'trials. Pass design="fractional".'
        )
    # GridSearchCV's order: names sorted, the last changing fastest.
    by_name = sorted(grid.factors, key=lambda i: str(grid.names[i]))
    runs = np.zeros((grid.size, len(grid.names)), dtype=np.intp)
    runs[:, by_name] = full_grid([grid.n_levels[i] for i in by_name])
    return runs


def _fraction(grid: Grid, n_runs: int | None, order: int, rng: np.random.Generator) -> np.ndarray:
    n_levels = [grid.n_levels[i] for i in grid.factors]
    least = n_parameters(n_levels, order)
    if n_runs is None:
        n_runs = min(grid.size, max(least + 6, math.ceil(least * 4 / 3)))
        power_of_two = 1 << (n_runs - 1).bit_length()
        sizes = [power_of_two] if power_of_two <= 1.5 * n_runs else []
    else:
        sizes = [check_integer("n_runs", n_runs)]
        _check_size(f"n_runs={n_runs}", n_runs, grid, order)
        if n_runs > grid.size:
            raise ValueError(f"n_runs={n_runs} exceeds the grid. Pass at most {grid.size}.")
    if n_runs == grid.size:
        return _full(grid)
    if n_runs > _MOST_FRACTION_RUNS:
        raise ValueError(
            f"A fraction of {n_runs:,} runs is past the limit of {_MOST_FRACTION_RUNS:,}. "
            f"Lower n_runs or order={order}, or use fewer levels."
        )
    chosen = (
        regular_fraction(len(n_levels), sizes[0], order) if sizes and max(n_levels) == 2 else None
    )
    if chosen is None:
        chosen = optimal_fraction(n_levels, n_runs, order, rng)
    return grid.complete(np.unique(chosen, axis=0))


def _check_size(given: str, n_runs: int, grid: Grid, order: int) -> None:
    if n_runs < (least := n_parameters(grid.n_levels, order)):
        raise ValueError(
            f"{given}, too few for the model of order={order}, which needs at least {least}. "
            f"Add runs, or use {'a lower order or ' if order > 1 else ''}fewer levels."
        )


def _check_estimable(grid: Grid, runs: np.ndarray, order: int) -> None:
    n_levels = [grid.n_levels[i] for i in grid.factors]
    matrix = ModelMatrix(n_levels, [(), *model_terms(len(n_levels), order)])
    _, _, unseen = decompose(matrix(runs[:, grid.factors]))
    if terms := confounded_terms(matrix, unseen):
        names = [term_name(term, [grid.names[i] for i in grid.factors]) for term in terms]
        raise ValueError(
            f"The design confounds the effects {names}: it cannot tell them apart. Add candidates "
            "that use every level and vary these factors separately, or lower order."
        )
