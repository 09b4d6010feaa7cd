"""Whether another tool drew its candidates at random.

What the model misses of such a candidate is the same on every split, and is error too.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from imbalance_sk.design import LEAST_ERROR_DF, Grid
from imbalance_sk.trials import Record

# An imported grid with more of its candidates than this is taken as a whole one that lost runs.
_MOST_SHARE_DRAWN = 2 / 3


def draws_of(record: Record, candidates: np.ndarray, order: int) -> np.ndarray | None:
    """Number the observations' candidates if they seem to be random draws, else return None."""
    grid = record.setup.grid
    if not record.setup.scheme.is_imported:
        return None
    tried, draws = np.unique(candidates, return_inverse=True)
    codes = record.codes[tried]
    untested = [i for i, factor in enumerate(grid.factors) if not factor.is_tested]
    if np.ptp(codes[:, untested], axis=0).any():  # they differ within cells, as within bins
        return draws
    # Where candidates ran once each, as in a spread, the residual holds their misfit already.
    if len(candidates) < 2 * len(tried):
        return None
    if order >= len(grid.varied) or len(tried) > _MOST_SHARE_DRAWN * grid.size:
        return None
    is_confirmed_fraction = record.follow_ups and not record.eliminated
    codes = codes[:, grid.varied]
    if is_confirmed_fraction or _is_ablation(codes, grid) or _is_orthogonal(codes, grid.n_levels):
        return None
    return draws


def _is_ablation(codes: np.ndarray, grid: Grid) -> bool:
    """Tell whether a few candidates each differ from some other in just one factor."""
    if len(codes) >= grid.n_parameters(1) + LEAST_ERROR_DF:
        return False
    both_exist = (codes[:, None] >= 0) & (codes >= 0)
    n_differences = ((codes[:, None] != codes) & both_exist).sum(axis=2)
    return bool((n_differences == 1).any(axis=1).all())


def _is_orthogonal(codes: np.ndarray, n_levels: Sequence[int]) -> bool:
    """Tell whether all levels of any two factors meet equally often, as in a regular fraction."""
    for first, second in itertools.combinations(range(len(n_levels)), 2):
        counts = np.unique(codes[:, [first, second]], axis=0, return_counts=True)[1]
        if len(counts) != n_levels[first] * n_levels[second] or np.ptp(counts):
            return False
    return True
