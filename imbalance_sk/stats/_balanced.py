"""The closed forms of `LeastSquares` for a complete, balanced grid. They take linear time."""

import math
from collections.abc import Sequence

import numpy as np

from imbalance_sk._model_matrix import Term, term_df

# The grid becomes an array with one axis a factor, and NumPy 1 allows 32 axes.
_MOST_AXES = 30


def is_balanced(codes: np.ndarray, blocks: np.ndarray, n_levels: Sequence[int]) -> bool:
    """Tell whether every block has every cell equally often."""
    shape = (int(blocks.max()) + 1, *n_levels)
    if len(codes) % math.prod(shape) or len(shape) > _MOST_AXES:
        return False
    counts = np.bincount(np.ravel_multi_index((blocks, *codes.T), shape))
    return bool((counts == len(codes) // math.prod(shape)).all())


class BalancedGrid:
    """Has the methods of `LeastSquares`, computed from marginal means."""

    def __init__(self, codes: np.ndarray, n_levels: Sequence[int], terms: Sequence[Term]) -> None:
        self._codes, self._n_levels = codes, tuple(n_levels)
        self._by_cell = np.lexsort(codes.T[::-1])
        self.df = {term: term_df(term, n_levels) for term in terms}
        self.rank = sum(self.df.values())
        self.confounded: list[Term] = []

    def _deviations(self, response: np.ndarray) -> dict[Term, np.ndarray]:
        """Return each term's own part of the cell means, with one axis a factor of the term."""
        cells = response[self._by_cell].reshape(*self._n_levels, -1, response.shape[1]).mean(-2)
        deviations = {}
        for term in self.df:
            part = cells.mean(axis=tuple(i for i in range(len(self._n_levels)) if i not in term))
            for axis in range(len(term)):
                part = part - part.sum(axis=axis, keepdims=True) / part.shape[axis]
            deviations[term] = part
        return deviations

    def _sum_of_parts(self, response: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return each cell's mean less the grand mean. A term averages to 0 over a code of -1."""
        total = np.zeros((len(cells), response.shape[1]))
        for term, part in self._deviations(response).items():
            levels = cells[:, term]
            total += part[tuple(levels.T)] * (levels >= 0).all(axis=1, keepdims=True)
        return total

    def _covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the covariance of two cells' `_sum_of_parts`, per unit of error variance."""
        # A term adds the product over its factors of n - 1 at equal levels, and else of -1.
        kernel = np.where(first == second, np.array(self._n_levels) - 1, -1)
        kernel[(first < 0) | (second < 0)] = 0
        return np.sum([kernel[:, term].prod(axis=1) for term in self.df], axis=0) / len(self._codes)

    def effects(self, response: np.ndarray) -> dict[Term, np.ndarray]:
        return {
            term: part.reshape(-1, response.shape[1]) * math.sqrt(response.size / part.size)
            for term, part in self._deviations(response).items()
        }

    def explained(self, response: np.ndarray) -> np.ndarray:
        return self._sum_of_parts(response, self._codes)

    def estimate(
        self, response: np.ndarray, cells: np.ndarray, minus: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        values, variance = self._sum_of_parts(response, cells), self._covariance(cells, cells)
        if minus is None:
            return values + response.mean(axis=0), variance + 1 / len(self._codes)
        variance += self._covariance(minus, minus) - 2 * self._covariance(cells, minus)
        return values - self._sum_of_parts(response, minus), variance
