"""The candidates among which a spread chooses."""

from dataclasses import replace

import numpy as np

from imbalance_sk._seeds import derived_seed
from imbalance_sk.design._grid import Grid

MOST_LISTED = 20_000
"""Under a budget, a larger grid is sampled instead of listed."""
# Each step of the order looks at the whole pool. This many leave it a wide choice.
_LEAST_POOL = 4096
# Enough for the two-way model of four factors with five levels, twice over.
_LEAST_OF_EACH_GRID = 256


def spread_pool(
    grid: Grid, design: np.ndarray | None, max_trials: int | None, seed: int
) -> np.ndarray:
    """Return the candidates to choose from, in random order: a design's, or else the grid's."""
    size = max(_LEAST_POOL, min(max_trials or 0, MOST_LISTED))
    shuffler = np.random.default_rng(derived_seed(seed, 1))
    if design is None and grid.size > MOST_LISTED:
        return with_every_grid(grid, grid.some_candidates(size, shuffler), shuffler)
    if design is None:
        design = grid.all_candidates()
    pool = shuffler.permutation(design)[:size]
    if len(design) < grid.size:  # a fraction, or a user's list, to which nothing may be added
        return pool
    return with_every_grid(grid, pool, shuffler)


def with_every_grid(grid: Grid, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add candidates of any grid of a list that a random pool holds too few of.

    A draw from all candidates can miss a small grid beside a huge one, such as a linear model's
    beside a booster's, and that model would then never be tried.

    Parameters
    ----------
    grid : Grid
    pool : ndarray of shape (n_candidates, n_factors)
        Distinct candidates, drawn from the whole of `grid`.
    rng : Generator

    Returns
    -------
    ndarray
        `pool` itself if it lacks nothing, and otherwise a larger one in random order.
    """
    if len(pool) == grid.size:
        return pool
    least = min(_LEAST_OF_EACH_GRID, len(pool) // len(grid.products))
    additions = []
    for product in grid.products:
        part = replace(grid, products=(product,))
        matches = [np.isin(codes, own) for codes, own in zip(pool.T, product, strict=True)]
        if np.all(matches, axis=0).sum() < min(least, part.size):
            additions.append(part.some_candidates(least, rng))
    if not additions:
        return pool
    return rng.permutation(np.unique(np.vstack([pool, *additions]), axis=0))
