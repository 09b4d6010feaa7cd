"""The model matrix of categorical factors, which designs and the ANOVA share."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import helmert

Term = tuple[int, ...]
"""The positions of the factors in one main effect or interaction."""

RANK_TOLERANCE = 1e-8


def model_terms(n_factors: int, order: int) -> list[Term]:
    sizes = range(1, min(order, n_factors) + 1)
    return [term for size in sizes for term in itertools.combinations(range(n_factors), size)]


def term_df(term: Term, n_levels: Sequence[int]) -> int:
    return math.prod(n_levels[factor] - 1 for factor in term)


def term_name(term: Term, names: Sequence[object]) -> str:
    return " * ".join(str(names[factor]) for factor in term)


def n_parameters(n_levels: Sequence[int], order: int) -> int:
    """Count the model's parameters, with the intercept, without listing its terms."""
    by_order = [1] + [0] * min(order, len(n_levels))
    for n in n_levels:
        for size in range(len(by_order) - 1, 0, -1):
            by_order[size] += by_order[size - 1] * (n - 1)
    return sum(by_order)


def full_grid(n_levels: Sequence[int]) -> np.ndarray:
    """Return every combination of level codes, the last factor changing fastest."""
    return np.indices(tuple(n_levels)).reshape(len(n_levels), -1).T


class ModelMatrix:
    """Turns level codes into columns that are orthonormal over the full grid.

    The code -1 stands for the mean over a factor's levels. There is no intercept column unless
    the empty term is listed.
    """

    def __init__(self, n_levels: Sequence[int], terms: Sequence[Term]) -> None:
        self._contrasts = [
            np.vstack([helmert(n).T * math.sqrt(n), np.zeros(n - 1)]) for n in n_levels
        ]
        starts = np.cumsum([1, *(n - 1 for n in n_levels)])
        depth = max(map(len, terms))
        products: list[tuple[int, ...]] = []
        self.columns: dict[Term, np.ndarray] = {}
        for term in terms:
            first = len(products)
            ranges = (range(starts[factor], starts[factor + 1]) for factor in term)
            products += [(*p, *[0] * (depth - len(p))) for p in itertools.product(*ranges)]
            self.columns[term] = np.arange(first, len(products))
        self._products = np.array(products, dtype=np.intp).reshape(-1, depth).T

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        mains = [table[column] for table, column in zip(self._contrasts, codes.T, strict=True)]
        base = np.hstack([np.ones((len(codes), 1)), *mains])
        matrix = base[:, self._products[0]]
        for columns in self._products[1:]:
            matrix *= base[:, columns]
        return matrix


def decompose(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an orthonormal basis of the columns, the map from it to coefficients, and a basis
    of the coefficients that the rows cannot see."""
    n_rows, n_columns = matrix.shape
    left, values, right = np.linalg.svd(matrix, full_matrices=n_rows < n_columns)
    rank = int((values > RANK_TOLERANCE * values.max(initial=1)).sum())
    return left[:, :rank], right[:rank].T / values[:rank], right[rank:].T


def confounded_terms(matrix: ModelMatrix, unseen: np.ndarray) -> list[Term]:
    """Return the effects that the rows cannot wholly tell from others, given `decompose`'s null."""
    involved = np.abs(unseen).max(axis=1, initial=0) > RANK_TOLERANCE
    return [term for term, columns in matrix.columns.items() if term and involved[columns].any()]
