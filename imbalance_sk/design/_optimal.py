"""D-optimal fractions, by exchanging runs."""

import math
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from imbalance_sk._model_matrix import ModelMatrix, full_grid, model_terms
from imbalance_sk.design._batch_exchange import BatchExchange
from imbalance_sk.design._determinant import LEAST_GAIN, determinant_ratios, information

# A grid up to this size offers all its points for each exchange; a larger one is never listed.
_LARGEST_LISTED_GRID = 1024
# Effort is counted in operations, not seconds, so that a seed always gives one design.
_OPERATIONS = 1.5e9
_CALL_OVERHEAD = 3e5
_MOST_PASSES = 12
# Past this cost of a pass, runs are exchanged in batches. A journal resumes only if its seed
# gives the same runs, so changing any of these numbers strands stored studies.
_DEAREST_PASS = 8e9


def neighbours(run: np.ndarray, n_levels: Sequence[int]) -> np.ndarray:
    """Return the runs that differ from `run` in at most one factor."""
    factors = np.repeat(np.arange(len(n_levels)), n_levels)
    near = np.tile(run, (len(factors), 1))
    near[np.arange(len(factors)), factors] = np.concatenate([np.arange(n) for n in n_levels])
    return near


def optimal_fraction(
    n_levels: Sequence[int], n_runs: int, order: int, rng: np.random.Generator
) -> np.ndarray:
    """Return distinct runs that make the determinant of the information matrix large."""
    matrix = ModelMatrix(n_levels, [(), *model_terms(len(n_levels), order)])
    grid = full_grid(n_levels) if math.prod(n_levels) <= _LARGEST_LISTED_GRID else None
    n_columns = sum(map(len, matrix.columns.values()))
    n_offers = sum(n_levels) if grid is None else len(grid)
    a_pass = n_runs * (n_offers * n_columns**2 + _CALL_OVERHEAD)
    # The matrix calls are many and short. On a busy machine, threads would wait at each of them.
    with threadpool_limits(1, user_api="blas"):
        if a_pass > _DEAREST_PASS:
            return BatchExchange(matrix, n_levels).improve(_random_runs(n_levels, n_runs, rng))
        n_starts = int(np.clip(_OPERATIONS / a_pass, 1, 20))
        starts = (_random_runs(n_levels, n_runs, rng) for _ in range(n_starts))
        designs = [_exchange(runs, matrix, n_levels, grid) for runs in starts]
        return max(designs, key=lambda runs: np.linalg.slogdet(information(matrix(runs)))[1])


def _random_runs(n_levels: Sequence[int], n_runs: int, rng: np.random.Generator) -> np.ndarray:
    runs: dict[bytes, np.ndarray] = {}
    while len(runs) < n_runs:
        runs |= {run.tobytes(): run for run in rng.integers(n_levels, size=(n_runs, len(n_levels)))}
    return np.array(list(runs.values())[:n_runs], dtype=np.intp)


def _exchange(
    runs: np.ndarray,
    matrix: ModelMatrix,
    n_levels: Sequence[int],
    grid: np.ndarray | None,
) -> np.ndarray:
    rows = matrix(runs)
    taken = {run.tobytes() for run in runs}
    if grid is not None:
        offers, offered_rows = grid, matrix(grid)
    for _ in range(_MOST_PASSES):
        inverse = np.linalg.inv(information(rows))
        improved = False
        for run, row in zip(runs, rows, strict=True):
            for _ in range(len(n_levels) if grid is None else 1):
                if grid is None:
                    offers = neighbours(run, n_levels)
                    offered_rows = matrix(offers)
                gains = _gains(inverse, row, offered_rows)
                best = next((i for i in np.argsort(-gains) if offers[i].tobytes() not in taken), -1)
                if best < 0 or gains[best] < LEAST_GAIN:
                    break
                for changed, sign in ((offered_rows[best], 1), (row, -1)):
                    spread = inverse @ changed
                    inverse -= np.outer(spread, spread / (sign + changed @ spread))
                taken.remove(run.tobytes())
                run[:], row[:] = offers[best], offered_rows[best]
                taken.add(run.tobytes())
                improved = True
        if not improved:
            break
    return runs


def _gains(inverse: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    spread = new @ inverse
    return determinant_ratios(np.einsum("ij,ij->i", spread, new), old @ inverse @ old, spread @ old)
