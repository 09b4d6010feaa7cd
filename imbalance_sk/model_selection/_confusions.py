"""Confusion matrices, kept by their nonzero cells so that many classes cost little."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np


class Confusion(NamedTuple):
    """Flat positions (true class × number of classes + predicted class) and their counts."""

    cells: np.ndarray
    counts: np.ndarray

    @classmethod
    def of_codes(
        cls, true: np.ndarray, pred: np.ndarray, n_classes: int, weights: np.ndarray | None
    ) -> Self:
        flat = true * n_classes + pred
        if n_classes**2 <= 16 * len(flat):
            counts = np.bincount(flat, weights)
            return cls.compact(np.flatnonzero(counts), counts[counts > 0])
        cells, position = np.unique(flat, return_inverse=True)
        return cls.compact(cells, np.bincount(position, weights))

    @classmethod
    def compact(cls, cells: Any, counts: Any) -> Self:
        cells, counts = np.asarray(cells), np.asarray(counts)
        if counts.dtype.kind == "i":
            counts = counts.astype(np.min_scalar_type(counts.max()))
        return cls(cells.astype(np.min_scalar_type(cells.max())), counts)


class ConfusionMatrices(Sequence[np.ndarray]):
    """One matrix a row of `results_`, with true classes in rows, built when it is asked for.

    A trial that made no prediction has a matrix of zeros. `numpy.asarray` stacks them all.
    """

    def __init__(self, classes: np.ndarray, trials: Sequence[Confusion | None]) -> None:
        self.classes = classes
        self._trials = list(trials)
        weighted = any(t is not None and t.counts.dtype.kind == "f" for t in self._trials)
        self.dtype = np.dtype(float if weighted else np.int64)
        self.shape = (len(self._trials), len(classes), len(classes))

    def __len__(self) -> int:
        return len(self._trials)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            chosen = self[index[0]]
            return chosen[(slice(None),) * (chosen.ndim - 2) + index[1:]]
        if isinstance(index, int | np.integer):
            return self.total([index])
        matrices = [self[i] for i in np.arange(len(self))[index]]
        return np.array(matrices, self.dtype).reshape(-1, *self.shape[1:])

    def total(self, trials: Any) -> np.ndarray:
        """Return the sum of the matrices at the given positions."""
        matrix = np.zeros(len(self.classes) ** 2, self.dtype)
        for i in trials:
            if (confusion := self._trials[i]) is not None:
                matrix[confusion.cells] += confusion.counts
        return matrix.reshape(self.shape[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"ConfusionMatrices(shape={self.shape})"
