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

    Attributes
    ----------
    matrix : ndarray of shape (n_candidates, n_columns)
        A column is one unit in one block.
    units, blocks : ndarray of shape (n_columns,)
        Columns are sorted by block.
    flip : float
        The change in a mean score when one row's label flips.
    n_scarcest : int
        The number of units in the class that has fewest.
    """

    matrix: np.ndarray
    units: np.ndarray
    blocks: np.ndarray
    flip: float = 0.0
    n_scarcest: int = 2

    def select(self, candidates: np.ndarray, blocks: np.ndarray | None = None) -> Self:
        """Keep some candidates and blocks, which are numbered anew."""
        everyone = np.array_equal(candidates, np.arange(len(self.matrix)))
        matrix = self.matrix if everyone else self.matrix[candidates]
        if blocks is None or (kept := np.isin(self.blocks, blocks)).all():
            return replace(self, matrix=matrix)
        numbers = np.searchsorted(blocks, self.blocks[kept])
        return replace(self, matrix=matrix[:, kept], units=self.units[kept], blocks=numbers)

    def with_row(self, row: np.ndarray) -> Self:
        return replace(self, matrix=np.vstack([self.matrix, row]))

    @functools.cached_property
    def _to_units(self) -> sparse.csr_array | None:
        if np.bincount(self.units).max() == 1:
            return None
        columns = np.arange(len(self.units))
        return sparse.csr_array((np.ones(len(columns)), (columns, self.units)))

    def by_unit(self, columns: np.ndarray) -> np.ndarray:
        """Add up each unit's columns."""
        return columns if self._to_units is None else columns @ self._to_units

    @functools.cached_property
    def n_retests(self) -> np.ndarray:
        """By column, the number of other blocks that test its unit."""
        return np.bincount(self.units)[self.units] - 1.0

    @property
    def coverage(self) -> float:
        """How many times as many units all blocks test together as one does."""
        n_blocks = np.count_nonzero(np.bincount(self.blocks))
        return np.count_nonzero(np.bincount(self.units)) * n_blocks / len(self.units)

    def mapped(self, linear: Linear) -> Iterator[np.ndarray]:
        n_candidates, n_columns = self.matrix.shape
        if n_candidates >= n_columns:
            return iter(linear(self.matrix))
        return (weights @ self.matrix for weights in linear(np.eye(n_candidates)))
