"""The untried runs that a fitted model predicts best."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from imbalance_sk._model_matrix import full_grid

_LARGEST_LISTED_GRID = 5000
_BEAM = 50


def most_promising(
    predict: Callable[[np.ndarray], np.ndarray], tried: np.ndarray, n_levels: Sequence[int], n: int
) -> np.ndarray:
    """Return up to `n` untried runs, best first. A large grid is climbed, not listed."""
    taken = set(map(tuple, tried.tolist()))
    pool = full_grid(n_levels) if math.prod(n_levels) <= _LARGEST_LISTED_GRID else tried
    expanded: set[tuple[int, ...]] = set()
    scores: dict[tuple[int, ...], float] = {}
    while True:
        scores |= dict(zip(map(tuple, pool.tolist()), predict(pool).tolist(), strict=True))
        known = (run for run, score in scores.items() if not math.isnan(score))
        ranked = sorted(known, key=lambda run: -scores[run])
        if not (frontier := [run for run in ranked[:_BEAM] if run not in expanded]):
            best = [run for run in ranked if run not in taken][:n]
            return np.array(best, dtype=np.intp).reshape(-1, len(n_levels))
        expanded.update(frontier)
        pool = np.vstack([neighbours(np.array(run), n_levels) for run in frontier])


def neighbours(run: np.ndarray, n_levels: Sequence[int]) -> np.ndarray:
    """Return the runs that differ from `run` in at most one factor."""
    factors = np.repeat(np.arange(len(n_levels)), n_levels)
    near = np.tile(run, (len(factors), 1))
    near[np.arange(len(factors)), factors] = np.concatenate([np.arange(n) for n in n_levels])
    return near
