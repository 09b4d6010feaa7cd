"""Improve a large design many runs at a time.

One exchange reads and rewrites the whole inverse of the information matrix, which for a thousand
parameters is far slower than its arithmetic. A batch of runs shares that work.
"""

from collections.abc import Sequence

import numpy as np

from imbalance_sk._model_matrix import ModelMatrix
from imbalance_sk.design._determinant import LEAST_GAIN, determinant_ratios, information

# The runs of a batch climb unaware of each other, so the more there are, the more of them clash.
_PARAMETERS_A_CLIMBER = 16
_SWEEPS = 2
# Effort is counted in operations, not seconds, so that a seed always gives one design.
_OPERATIONS = 7e10
_LEAST_PASSES, _MOST_PASSES = 2, 12


class BatchExchange:
    """Coordinate exchange for the model `matrix`, of factors with `n_levels`."""

    def __init__(self, matrix: ModelMatrix, n_levels: Sequence[int]) -> None:
        self._matrix = matrix
        self._n_levels = n_levels
        # A factor's level bears only on the columns of the terms that hold it.
        terms = [[term for term in matrix.columns if f in term] for f in range(len(n_levels))]
        self._parts = [ModelMatrix(n_levels, own) for own in terms]
        self._columns = [np.concatenate([matrix.columns[term] for term in own]) for own in terms]

    def improve(self, runs: np.ndarray) -> np.ndarray:
        """Return `runs`, changed in place. They stay distinct, and the determinant only grows."""
        taken = {run.tobytes() for run in runs}
        for _ in range(self._n_passes(len(runs))):
            before = taken.copy()
            inverse = np.linalg.inv(information(self._matrix(runs)))
            size = max(1, len(inverse) // _PARAMETERS_A_CLIMBER)
            for start in range(0, len(runs), size):
                self._exchange(runs[start : start + size], inverse, taken)
            if taken == before:
                break
        return runs

    def _n_passes(self, n_runs: int) -> int:
        n_columns = sum(map(len, self._matrix.columns.values()))
        widths = np.array([len(columns) for columns in self._columns], dtype=float)
        a_sweep = widths @ (widths * self._n_levels + n_columns)
        # Outside the climb, a run takes about five products with a matrix of the inverse's size.
        a_pass = n_runs * (_SWEEPS * a_sweep + 5 * n_columns**2)
        return int(np.clip(_OPERATIONS / a_pass, _LEAST_PASSES, _MOST_PASSES))

    def _exchange(self, batch: np.ndarray, inverse: np.ndarray, taken: set[bytes]) -> None:
        """Replace runs of `batch`, and keep `inverse` and `taken` up to date."""
        old_rows = self._matrix(batch)
        old_spread = old_rows @ inverse
        offers, new_rows, new_spread = self._climb(batch, old_rows, old_spread, inverse)
        spread = np.vstack([new_spread, old_spread])
        covariance = spread @ np.vstack([new_rows, old_rows]).T
        accepted = _accept(batch, offers, covariance.copy(), taken)
        # Woodbury's formula, for the rows that came and those that went.
        changed = np.concatenate([accepted, accepted + len(batch)])
        signs = np.diag(np.repeat([1, -1], len(accepted)))
        core = np.linalg.inv(signs + covariance[np.ix_(changed, changed)])
        inverse -= spread[changed].T @ (core @ spread[changed])

    def _climb(
        self, batch: np.ndarray, old_rows: np.ndarray, old_spread: np.ndarray, inverse: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a replacement for each run, their rows, and those rows times `inverse`."""
        runs, rows, spread = batch.copy(), old_rows.copy(), old_spread.copy()
        each = np.arange(len(runs))
        old_variance = np.vecdot(old_spread, old_rows)[:, None]
        variance = covariance = old_variance
        for factor in list(range(len(self._n_levels))) * _SWEEPS:
            columns, n = self._columns[factor], self._n_levels[factor]
            offers = np.repeat(runs, n, axis=0)
            offers[:, factor] = np.tile(np.arange(n), len(runs))
            steps = self._parts[factor](offers).reshape(len(runs), n, -1) - rows[:, None, columns]
            band = inverse[columns]
            bent = (steps.reshape(len(offers), -1) @ band[:, columns]).reshape(steps.shape)
            variances = variance + np.vecdot(steps, bent + 2 * spread[:, None, columns])
            covariances = covariance + np.vecdot(steps, old_spread[:, None, columns])
            best = determinant_ratios(variances, old_variance, covariances).argmax(axis=1)
            variance, covariance = variances[each, best, None], covariances[each, best, None]
            moved = np.flatnonzero(best != runs[:, factor])
            runs[:, factor] = best
            rows[:, columns] += steps[each, best]
            spread[moved] += steps[moved, best[moved]] @ band
        return runs, rows, spread


def _accept(
    batch: np.ndarray, offers: np.ndarray, covariance: np.ndarray, taken: set[bytes]
) -> np.ndarray:
    """Make, in turn, each exchange that still gains after the earlier ones, and return which.

    `covariance` is that of the predictions at `offers` and then at `batch`. It is overwritten.
    """
    accepted = []
    for new, (run, offer) in enumerate(zip(batch, offers, strict=True)):
        old = new + len(batch)
        gain = determinant_ratios(covariance[new, new], covariance[old, old], covariance[new, old])
        if gain < LEAST_GAIN or offer.tobytes() in taken:
            continue
        for row, sign in ((new, 1), (old, -1)):
            covariance -= np.outer(covariance[row], covariance[row] / (sign + covariance[row, row]))
        taken.remove(run.tobytes())
        run[:] = offer
        taken.add(run.tobytes())
        accepted.append(new)
    return np.array(accepted, dtype=np.intp)
