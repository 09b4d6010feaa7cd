"""The runs of a study, for those who train them elsewhere."""

import itertools

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_integer, draw_seed
from imbalance_sk._types import RandomState
from imbalance_sk.design._designs import MOST_TRIALS
from imbalance_sk.design._grid import Grid, ParamGrid
from imbalance_sk.design._pool import spread_pool
from imbalance_sk.design._spread import least_runs, spread_runs

# A search's default, which `Study.from_predictions` fits too.
_ORDER = 2


def make_runs(
    param_grid: ParamGrid,
    *,
    n_splits: int = 1,
    n_repeats: int = 1,
    max_trials: int | None = None,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """List the runs to train with your own script, for `Study.from_predictions`.

    Parameters
    ----------
    param_grid : dict or list of dict
        Levels by parameter name, as in `FactorialSearchCV`.
    n_splits : int, default=1
        The number of folds, or 1 for one validation set.
    n_repeats : int, default=1
        The number of seeds on each split.
    max_trials : int, default=None
        List at most this many runs, spread over the candidates and splits as a budgeted search
        begins, the most informative first. By default every candidate runs on every split and seed.
    random_state : int, RandomState or Generator, default=0
        Picks one of the equally good spreads. With the same integer, every call and every job gets
        the same list. None picks anew at each call.

    Returns
    -------
    DataFrame
        One row a run: a column for each parameter, holding the levels themselves or NaN where
        the parameter is not set, and then `split` and `repeat`, counted from 0.

    Examples
    --------
    >>> make_runs({"depth": [3, None]}, n_splits=2)
      depth  split  repeat
    0     3      0       0
    1     3      1       0
    2  None      0       0
    3  None      1       0
    """
    grid = Grid.of(param_grid)
    for name in ("split", "repeat"):
        if name in grid.parameters:
            raise ValueError(
                f"param_grid has the key {name!r}, which is a column of the runs. Give that "
                "parameter another name."
            )
    n_splits, n_repeats = check_integer("n_splits", n_splits), check_integer("n_repeats", n_repeats)
    n_runs = n_all = grid.size * n_splits * n_repeats
    if max_trials is not None:
        n_runs = min(n_all, check_integer("max_trials", max_trials))
    if n_runs > MOST_TRIALS:
        raise ValueError(
            f"That makes {n_runs:,} runs, past the limit of {MOST_TRIALS:,}. Pass a lower "
            "max_trials."
        )

    seed = draw_seed(random_state)
    least = min(n_all, least_runs(grid, 1, n_splits, n_repeats))
    if n_runs < least:
        raise ValueError(
            f"max_trials={max_trials} is too few to test the main effects. Pass at least {least}, "
            "or use fewer levels or splits."
        )
    if n_runs == n_all:
        pool = grid.all_candidates()
        runs = list(itertools.product(range(len(pool)), range(n_splits), range(n_repeats)))
    else:
        pool = spread_pool(grid, None, max_trials, seed)
        runs = list(itertools.islice(spread_runs(grid, pool, _ORDER, n_splits, n_repeats), n_runs))
    rows, splits, repeats = np.array(runs).T
    return grid.level_frame(pool[rows]).assign(split=splits, repeat=repeats)
