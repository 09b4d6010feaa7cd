"""The untried candidates that a fitted model predicts best, without listing a large grid."""

from collections.abc import Callable, Sequence

import numpy as np

from imbalance_sk.design._grid import Candidate, Grid
from imbalance_sk.design._pool import with_every_grid

# A climb goes on from this many of the best candidates at once, so a local peak does not end it.
_BEAM = 50
# A change of one factor can leave a list of grids, so this many are drawn from it instead.
_MOST_DRAWN = 20_000


def most_promising(
    grid: Grid, predict: Callable[[np.ndarray], np.ndarray], tried: np.ndarray, n: int
) -> np.ndarray:
    """Return up to `n` untried candidates, the best first.

    Parameters
    ----------
    grid : Grid
    predict : callable
        From the level codes of the varied factors to scores, which are NaN where unknown.
    tried : ndarray of shape (n_tried, n_factors)
    n : int

    Returns
    -------
    ndarray of shape (at most n, n_factors)
    """
    scores: dict[Candidate, float] = {}

    def best_first(more: np.ndarray) -> list[Candidate]:
        """Score more candidates, and rank all that have a score."""
        predicted = predict(more[:, grid.varied])
        known = ~np.isnan(predicted)
        scores.update(zip(map(tuple, more[known].tolist()), predicted[known].tolist(), strict=True))
        return sorted(scores, key=scores.__getitem__, reverse=True)

    if grid.is_crossed:
        ranked = _climb(best_first, tried, [len(factor.levels) for factor in grid.factors])
    else:
        rng = np.random.default_rng(0)
        ranked = best_first(with_every_grid(grid, grid.some_candidates(_MOST_DRAWN, rng), rng))
    taken = set(map(tuple, tried.tolist()))
    untried = [candidate for candidate in ranked if candidate not in taken]
    return np.array(untried[:n], dtype=np.intp).reshape(-1, len(grid.factors))


def _climb(
    best_first: Callable[[np.ndarray], list[Candidate]], starts: np.ndarray, n_levels: Sequence[int]
) -> list[Candidate]:
    """Score the neighbours of the best candidates, until none of those is new."""
    ranked = best_first(starts)
    visited: set[Candidate] = set()
    while True:
        new = [candidate for candidate in ranked[:_BEAM] if candidate not in visited]
        if not new:
            return ranked
        visited.update(new)
        ranked = best_first(np.vstack([_neighbours(candidate, n_levels) for candidate in new]))


def _neighbours(candidate: Candidate, n_levels: Sequence[int]) -> np.ndarray:
    """Return the candidates that differ from this one in at most one factor."""
    factors = np.repeat(np.arange(len(n_levels)), n_levels)
    near = np.tile(candidate, (len(factors), 1))
    near[np.arange(len(factors)), factors] = np.concatenate([np.arange(n) for n in n_levels])
    return near
