"""D-optimal fractions, by coordinate exchange.

A design is D-optimal if the determinant of its information matrix is as large as possible. Each
run of a random design looks for a replacement that raises the determinant, by changing one factor
at a time. Every exchange rewrites the whole inverse of that matrix, which for a thousand
parameters is far slower than its arithmetic, so a batch of runs shares that work.

A journal resumes a fraction only if its seed gives the same runs. Effort is therefore counted in
operations and not in seconds, and a change to any number here makes stored fractions train again.
"""

from collections.abc import Sequence

import numpy as np

from imbalance_sk._model_matrix import ModelMatrix, model_terms
from imbalance_sk._threads import one_blas_thread

# The runs of a batch move unaware of each other, so the more there are, the more of them clash.
_PARAMETERS_PER_RUN_OF_A_BATCH = 16
# A smaller batch spends its time in calling numpy.
_SMALLEST_BATCH = 16
# How often a run tries each factor's levels in one pass.
_SWEEPS = 2
# About two seconds of one core.
_OPERATIONS = 7e10
_LEAST_PASSES, _MOST_PASSES = 2, 12
# A small design can end well short of the best, and is cheap to start again.
_MOST_STARTS = 4
_RUNS_OF_ALL_STARTS = 400
# A smaller gain is rounding.
_LEAST_GAIN = 1 + 1e-6
# Lets the search start from a design that cannot yet estimate the model.
_RIDGE = 1e-4


def optimal_fraction(
    n_levels: Sequence[int], n_runs: int, order: int, rng: np.random.Generator
) -> np.ndarray:
    """Return distinct runs that make the determinant of the information matrix large."""
    exchange = _Exchange(n_levels, order)
    n_starts = int(np.clip(_RUNS_OF_ALL_STARTS // n_runs, 1, _MOST_STARTS))
    with one_blas_thread():
        designs = [exchange.improve(_random_runs(n_levels, n_runs, rng)) for _ in range(n_starts)]
        if n_starts == 1:
            return designs[0]
        return max(designs, key=exchange.log_determinant)


def _random_runs(n_levels: Sequence[int], n_runs: int, rng: np.random.Generator) -> np.ndarray:
    runs: dict[bytes, np.ndarray] = {}
    while len(runs) < n_runs:
        runs |= {run.tobytes(): run for run in rng.integers(n_levels, size=(n_runs, len(n_levels)))}
    return np.array(list(runs.values())[:n_runs], dtype=np.intp)


class _Exchange:
    """Improves designs for the model of `order`, in factors with `n_levels`.

    A run's *row* is its row of the model matrix, and its *weights* are that row times the inverse
    of the information matrix. One run's weights times another's row is the covariance of the
    model's predictions at the two.
    """

    def __init__(self, n_levels: Sequence[int], order: int) -> None:
        self._n_levels = n_levels
        self._matrix = ModelMatrix(n_levels, [(), *model_terms(len(n_levels), order)])
        # A factor's level bears only on the columns of the terms that hold it.
        columns = self._matrix.columns
        terms = [[term for term in columns if factor in term] for factor in range(len(n_levels))]
        self._parts = [ModelMatrix(n_levels, own) for own in terms]
        self._columns = [np.concatenate([columns[term] for term in own]) for own in terms]

    def log_determinant(self, runs: np.ndarray) -> float:
        # Rounded so that, of equally good designs, every machine picks the first.
        return round(np.linalg.slogdet(self._information(runs)).logabsdet, 6)

    def improve(self, runs: np.ndarray) -> np.ndarray:
        """Return `runs`, changed in place. They stay distinct, and the determinant only grows."""
        taken = {run.tobytes() for run in runs}
        for _ in range(self._n_passes(len(runs))):
            before = taken.copy()
            inverse = np.linalg.inv(self._information(runs))
            size = max(_SMALLEST_BATCH, len(inverse) // _PARAMETERS_PER_RUN_OF_A_BATCH)
            for start in range(0, len(runs), size):
                self._exchange(runs[start : start + size], inverse, taken)
            if taken == before:
                break
        return runs

    def _information(self, runs: np.ndarray) -> np.ndarray:
        rows = self._matrix(runs)
        return rows.T @ rows + _RIDGE * np.eye(rows.shape[1])

    def _n_passes(self, n_runs: int) -> int:
        n_columns = sum(map(len, self._matrix.columns.values()))
        widths = np.array([len(columns) for columns in self._columns], dtype=float)
        per_sweep = widths @ (widths * self._n_levels + n_columns)
        # Outside its sweeps, a run takes about five products with a matrix of the inverse's size.
        per_pass = n_runs * (_SWEEPS * per_sweep + 5 * n_columns**2)
        return int(np.clip(_OPERATIONS / per_pass, _LEAST_PASSES, _MOST_PASSES))

    def _exchange(self, batch: np.ndarray, inverse: np.ndarray, taken: set[bytes]) -> None:
        """Replace runs of `batch`, and keep `inverse` and `taken` up to date."""
        old_rows = self._matrix(batch)
        old_weights = old_rows @ inverse
        offers, new_rows, new_weights = self._replacements(batch, old_rows, old_weights, inverse)
        weights = np.vstack([new_weights, old_weights])
        covariance = weights @ np.vstack([new_rows, old_rows]).T
        accepted = _accept(batch, offers, covariance.copy(), taken)
        # Woodbury's formula, for the rows that came and those that went.
        changed = np.concatenate([accepted, accepted + len(batch)])
        signs = np.diag(np.repeat([1, -1], len(accepted)))
        core = np.linalg.inv(signs + covariance[np.ix_(changed, changed)])
        inverse -= weights[changed].T @ (core @ weights[changed])

    def _replacements(
        self, batch: np.ndarray, old_rows: np.ndarray, old_weights: np.ndarray, inverse: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give each factor in turn its best level, and return the new runs, rows and weights."""
        runs, rows, weights = batch.copy(), old_rows.copy(), old_weights.copy()
        each = np.arange(len(runs))
        old_variance = np.vecdot(old_weights, old_rows)[:, None]
        variance = covariance = old_variance
        for factor in list(range(len(self._n_levels))) * _SWEEPS:
            columns, n = self._columns[factor], self._n_levels[factor]
            offers = np.repeat(runs, n, axis=0)
            offers[:, factor] = np.tile(np.arange(n), len(runs))
            # By run and level, the change in the factor's columns of the row and of the weights.
            steps = self._parts[factor](offers).reshape(len(runs), n, -1) - rows[:, None, columns]
            band = inverse[columns]
            weight_steps = (steps.reshape(len(offers), -1) @ band[:, columns]).reshape(steps.shape)
            variances = variance + np.vecdot(steps, weight_steps + 2 * weights[:, None, columns])
            covariances = covariance + np.vecdot(steps, old_weights[:, None, columns])

            best = _gains(variances, old_variance, covariances).argmax(axis=1)
            variance, covariance = variances[each, best, None], covariances[each, best, None]
            moved = np.flatnonzero(best != runs[:, factor])
            runs[:, factor] = best
            rows[:, columns] += steps[each, best]
            weights[moved] += steps[moved, best[moved]] @ band
        return runs, rows, weights


def _gains(
    new_variance: np.ndarray, old_variance: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Return the factor by which a new run in an old one's place multiplies the determinant.

    This is Fedorov's formula, from the model's predictions at the two runs.
    """
    # Rounded so that ties, which are many, do not hang on the last bits of a matrix product.
    return np.round((1 + new_variance) * (1 - old_variance) + covariance**2, 7)


def _accept(
    batch: np.ndarray, offers: np.ndarray, covariance: np.ndarray, taken: set[bytes]
) -> np.ndarray:
    """Make, in turn, each exchange that still gains after the earlier ones, and return which.

    `covariance` is that of the predictions at `offers` and then at `batch`. It is overwritten.
    """
    accepted = []
    for new, (run, offer) in enumerate(zip(batch, offers, strict=True)):
        old = new + len(batch)
        gain = _gains(covariance[new, new], covariance[old, old], covariance[new, old])
        if gain < _LEAST_GAIN or offer.tobytes() in taken:
            continue
        for row, sign in ((new, 1), (old, -1)):
            covariance -= np.outer(covariance[row], covariance[row] / (sign + covariance[row, row]))
        taken.remove(run.tobytes())
        run[:] = offer
        taken.add(run.tobytes())
        accepted.append(new)
    return np.array(accepted, dtype=np.intp)
