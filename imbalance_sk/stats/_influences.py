"""The part that each unit of rows has in each score."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

Linear = Callable[[np.ndarray], Sequence[np.ndarray]]
"""A linear map from columns of one value a candidate to one or more sets of contrasts."""


@dataclass(frozen=True)
class Influences:
    """How much each unit (a row, or a group of rows) moved each candidate's score in each block.

    A contrast of scores has the same contrast of the matrix's rows as its influences. The methods
    that take `columns` accept any such contrasts, with one row each.

    Attributes
    ----------
    matrix : ndarray of shape (n_candidates, n_columns)
        A column is one tested unit in one block, except for the last `n_shifts`.
    units, blocks : ndarray of shape (n_columns,)
    flip : float
        The change in a mean score when one row's label flips.
    n_scarcest : int
        The number of units in the class that has fewest.
    n_shifts : int
        The number of columns that stand for what other rare training rows would change. Their
        `units` are bundles of common rows, and are numbered apart from the tested units.
    """

    matrix: np.ndarray
    units: np.ndarray
    blocks: np.ndarray
    flip: float = 0.0
    n_scarcest: int = 2
    n_shifts: int = 0

    @property
    def _n_tested(self) -> int:
        return len(self.units) - self.n_shifts

    def select(self, candidates: np.ndarray, blocks: np.ndarray | None = None) -> Self:
        """Keep some candidates, and some blocks, which are numbered anew."""
        chosen = self
        if not np.array_equal(candidates, np.arange(len(self.matrix))):
            chosen = replace(self, matrix=self.matrix[candidates])
        if blocks is None:
            return chosen
        kept = np.isin(self.blocks, blocks)
        if kept.all():
            return chosen
        fewer = replace(
            self,
            matrix=chosen.matrix[:, kept],
            units=self.units[kept],
            blocks=np.searchsorted(blocks, self.blocks[kept]),
            n_shifts=int(kept[self._n_tested :].sum()),
        )
        if fewer.n_shifts:
            # A mean over fewer test rows varies more, but the training rows shift it no further.
            fewer.matrix[:, fewer._n_tested :] *= np.sqrt(fewer.coverage / self.coverage)
        return fewer

    def with_row(self, row: np.ndarray) -> Self:
        return replace(self, matrix=np.vstack([self.matrix, row]))

    def mapped(self, linear: Linear) -> Iterator[np.ndarray]:
        """Yield the influences of each set of contrasts."""
        n_candidates, n_columns = self.matrix.shape
        if n_candidates >= n_columns:
            return iter(linear(self.matrix))
        # Mapping the identity is cheaper than mapping a wide matrix.
        return (weights @ self.matrix for weights in linear(np.eye(n_candidates)))

    def tested(self, columns: np.ndarray) -> np.ndarray:
        """Return the columns of the tested units."""
        return columns[:, : self._n_tested]

    def by_tested_unit(self, columns: np.ndarray) -> np.ndarray:
        """Add up each tested unit's columns over the blocks."""
        if not self.n_retests.any():
            return self.tested(columns)
        return self.tested(columns) @ self._to_units

    def shifts(self, columns: np.ndarray) -> np.ndarray:
        """Add up each bundle's shifts over the blocks."""
        if not self.n_shifts:
            return columns[:, :0]
        return columns[:, self._n_tested :] @ self._to_bundles

    def by_unit(self, columns: np.ndarray) -> np.ndarray:
        """Return one column for each independent source of noise: tested units, then shifts."""
        if not self.n_shifts:
            return self.by_tested_unit(columns)
        return np.hstack([self.by_tested_unit(columns), self.shifts(columns)])

    @functools.cached_property
    def _to_units(self) -> sparse.csr_array:
        return _summing(self.units[: self._n_tested])

    @functools.cached_property
    def _to_bundles(self) -> sparse.csr_array:
        return _summing(self.units[self._n_tested :])

    @functools.cached_property
    def n_retests(self) -> np.ndarray:
        """For each tested column, the number of other blocks that test its unit."""
        units = self.units[: self._n_tested]
        return np.bincount(units)[units] - 1.0

    @functools.cached_property
    def coverage(self) -> float:
        """How many times as many units all blocks test together as one does."""
        n_blocks = np.count_nonzero(np.bincount(self.blocks))
        n_units = np.count_nonzero(np.bincount(self.units[: self._n_tested]))
        return n_units * n_blocks / self._n_tested


def _summing(groups: np.ndarray) -> sparse.csr_array:
    """Return the matrix that adds up each group's columns."""
    return sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
