"""The model matrix of categorical factors, which designs and the ANOVA share."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

Term = tuple[int, ...]
"""The positions of the factors in one main effect or interaction."""

RANK_TOLERANCE = 1e-8
"""Singular values below this share of the largest are rounding, as columns are of unit size."""


class Nest(NamedTuple):
    """A factor that exists only at some levels of another. Elsewhere its code is -1."""

    child: int
    parent: int
    levels: tuple[int, ...]


def _shared_levels(term: Term, nests: Sequence[Nest]) -> dict[int, tuple[int, ...]]:
    """Return, by parent, its levels at which all of a term's nested factors exist."""
    shared: dict[int, tuple[int, ...]] = {}
    for child, parent, levels in nests:
        if child in term:
            shared[parent] = tuple(i for i in shared.get(parent, levels) if i in levels)
    return shared


def model_terms(n_factors: int, order: int, nests: Sequence[Nest] = ()) -> list[Term]:
    """Return the effects up to `order`, less those of factors that never vary together."""

    def exists(term: Term) -> bool:
        if len(term) == 1:
            return True
        for parent, levels in _shared_levels(term, nests).items():
            # Children must meet at some level of their parent, and at two to interact with it.
            if len(levels) < (2 if parent in term else 1):
                return False
        return True

    sizes = range(1, min(order, n_factors) + 1)
    terms = (term for size in sizes for term in itertools.combinations(range(n_factors), size))
    return list(filter(exists, terms))


def term_df(term: Term, n_levels: Sequence[int], nests: Sequence[Nest] = ()) -> int:
    shared = _shared_levels(term, nests)
    return math.prod((len(shared[i]) if i in shared else n_levels[i]) - 1 for i in term)


def term_name(term: Term, names: Sequence[object]) -> str:
    return " * ".join(str(names[factor]) for factor in term)


def n_parameters(n_levels: Sequence[int], order: int, nests: Sequence[Nest] = ()) -> int:
    """Count the model's parameters, with the intercept, without listing crossed terms."""
    if nests:
        terms = model_terms(len(n_levels), order, nests)
        return 1 + sum(term_df(term, n_levels, nests) for term in terms)
    # Each further factor adds its n - 1 contrasts, times those of every term so far.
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
    the empty term is listed. A nested factor's columns are zero where it does not exist, so its
    parent's levels stand for their means over their own children.
    """

    def __init__(
        self, n_levels: Sequence[int], terms: Sequence[Term], nests: Sequence[Nest] = ()
    ) -> None:
        self._nests = nests
        self._contrasts: list[tuple[int, np.ndarray]] = []
        spans: dict[tuple[int, tuple[int, ...] | None], range] = {}

        def span(factor: int, levels: tuple[int, ...] | None) -> range:
            """Return the base columns that contrast some levels of a factor, or all."""
            if (factor, levels) not in spans:
                rows = list(range(n_levels[factor]) if levels is None else levels)
                table = np.zeros((n_levels[factor] + 1, len(rows) - 1))
                table[rows] = helmert(len(rows)).T * math.sqrt(len(rows))
                start = max((known.stop for known in spans.values()), default=1)
                spans[factor, levels] = range(start, start + len(rows) - 1)
                self._contrasts.append((factor, table))
            return spans[factor, levels]

        # Each column is a product of `depth` base columns, padded with base column 0, the ones.
        depth = max(map(len, terms))
        products: list[tuple[int, ...]] = []
        self.columns: dict[Term, np.ndarray] = {}
        for term in terms:
            first, shared = len(products), _shared_levels(term, nests)
            ranges = [span(factor, shared.get(factor)) for factor in term]
            products += [(*p, *[0] * (depth - len(p))) for p in itertools.product(*ranges)]
            self.columns[term] = np.arange(first, len(products))
        self._products = np.array(products, dtype=np.intp).reshape(-1, depth).T

    def _base_columns(self, factor: int, table: np.ndarray, codes: np.ndarray) -> np.ndarray:
        columns = table[codes[:, factor]]
        children = [nest for nest in self._nests if nest.parent == factor]
        if children and (averaged := codes[:, factor] < 0).any():
            # Where a child's level is given, the mean is over the parent's levels that have it.
            possible = np.ones((averaged.sum(), len(table) - 1))
            for child, _, levels in children:
                given = codes[averaged, child, None] >= 0
                possible *= ~given | np.isin(np.arange(len(table) - 1), levels)
            columns[averaged] = possible @ table[:-1] / possible.sum(axis=1, keepdims=True).clip(1)
        return columns

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        mains = [self._base_columns(factor, table, codes) for factor, table in self._contrasts]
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
