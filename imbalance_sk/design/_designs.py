"""Choose the candidates of a full, fractional or user's design."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_integer, check_option, make_rng
from imbalance_sk._model_matrix import confounded_terms, decompose, term_name
from imbalance_sk._threads import one_blas_thread
from imbalance_sk._types import RandomState
from imbalance_sk.design._grid import Grid, ParamGrid
from imbalance_sk.design._optimal import optimal_fraction
from imbalance_sk.design._pool import with_every_grid
from imbalance_sk.design._regular import regular_fraction
from imbalance_sk.design._spread import spread_order

Design: TypeAlias = str | Sequence[Mapping[str, object]] | pd.DataFrame

MOST_TRIALS = 1_000_000
_MOST_FRACTION_RUNS = 4096
# Runs beyond the model's parameters measure its lack of fit.
_PARAMETERS_PER_SPARE_RUN, _LEAST_SPARE_RUNS = 3, 6
# A default fraction may have this many times its runs, to reach the size of a regular one.
_PRICE_OF_ORTHOGONALITY = 1.5


def make_design(
    param_grid: ParamGrid,
    *,
    design: Design = "fractional",
    n_runs: int | None = None,
    order: int = 2,
    random_state: RandomState = None,
) -> pd.DataFrame:
    """Return candidates from which all effects up to `order` can be estimated.

    Parameters
    ----------
    param_grid : dict or list of dict
        Levels by parameter name, as in `FactorialSearchCV`.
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
    grid = Grid.of(param_grid)
    return grid.level_frame(design_candidates(grid, design, n_runs, order, make_rng(random_state)))


def design_candidates(
    grid: Grid, design: Design, n_runs: int | None, order: int, rng: np.random.Generator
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
    if isinstance(design, str):
        candidates = _fraction(grid, n_runs, order, rng)
    else:
        candidates = grid.encode(design)
        _check_size(f"design has {len(candidates)} candidates", len(candidates), grid, order)
        if len(np.unique(candidates, axis=0)) < len(candidates):
            raise ValueError("design repeats a candidate. List each once; n_repeats replicates.")
    if len(candidates) < grid.size:
        _check_estimable(grid, candidates, order)
    return candidates


def _full(grid: Grid) -> np.ndarray:
    if grid.size > MOST_TRIALS:
        raise ValueError(
            f"The full grid has {grid.size:,} candidates, past the limit of {MOST_TRIALS:,} "
            'trials. Pass design="fractional", or max_trials.'
        )
    return grid.all_candidates()


def _fraction(grid: Grid, n_runs: int | None, order: int, rng: np.random.Generator) -> np.ndarray:
    if n_runs is None:
        n_runs = _default_size(grid, order)
        regular_size = 2 ** math.ceil(math.log2(n_runs))
    else:
        n_runs = regular_size = check_integer("n_runs", n_runs)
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
    if not grid.is_crossed:
        # An exchange changes one factor at a time, which can leave a list of grids.
        pool = with_every_grid(grid, grid.some_candidates(_MOST_FRACTION_RUNS, rng), rng)
        picks = itertools.islice(spread_order(grid, pool, order, 1), n_runs)
        return np.unique(pool[[row for row, _ in picks]], axis=0)
    chosen = None
    if max(grid.n_levels) == 2 and regular_size <= _PRICE_OF_ORTHOGONALITY * n_runs:
        chosen = regular_fraction(len(grid.n_levels), regular_size, order)
    if chosen is None:
        chosen = optimal_fraction(grid.n_levels, n_runs, order, rng)
    return grid.complete(np.unique(chosen, axis=0))


def _default_size(grid: Grid, order: int) -> int:
    n_parameters = grid.n_parameters(order)
    n_spare = max(_LEAST_SPARE_RUNS, math.ceil(n_parameters / _PARAMETERS_PER_SPARE_RUN))
    return min(n_parameters + n_spare, grid.size)


def _check_size(given: str, n_runs: int, grid: Grid, order: int) -> None:
    least = grid.n_parameters(order)
    if n_runs < least:
        smaller_model = "a lower order or fewer levels" if order > 1 else "fewer levels"
        raise ValueError(
            f"{given}, too few for the model of order={order}, which needs at least {least}. "
            f"Add runs, or use {smaller_model}."
        )


def _check_estimable(grid: Grid, candidates: np.ndarray, order: int) -> None:
    matrix = grid.model_matrix(order)
    with one_blas_thread():
        _, _, unseen = decompose(matrix(candidates[:, grid.varied]))
    terms = confounded_terms(matrix, unseen)
    if terms:
        names = [term_name(term, [factor.name for factor in grid.varied_factors]) for term in terms]
        raise ValueError(
            f"The design confounds the effects {names}: it cannot tell them apart. Add candidates "
            "that use every level and vary these factors separately, or lower order."
        )
