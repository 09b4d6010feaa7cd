"""Results class by class."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from imbalance_sk._types import Rows
from imbalance_sk.metrics import Confusion
from imbalance_sk.trials import Record


class ConfusionMatrices(Sequence[np.ndarray]):
    """One matrix a row of `results_`, with true classes in rows, built when it is asked for.

    A trial that made no prediction has a matrix of zeros. `numpy.asarray` stacks them all.
    """

    def __init__(self, classes: np.ndarray, trials: Iterable[Confusion | None]) -> None:
        self.classes = classes.copy()
        self._trials = list(trials)
        weighted = any(t is not None and t.counts.dtype.kind == "f" for t in self._trials)
        self.dtype = np.dtype(float if weighted else np.int64)
        self.shape = (len(self._trials), len(classes), len(classes))

    def __len__(self) -> int:
        return len(self._trials)

    def __getitem__(self, index: Rows) -> Rows:
        if isinstance(index, tuple):
            chosen = self[index[0]]
            return chosen[(slice(None),) * (chosen.ndim - 2) + index[1:]]
        if isinstance(index, int | np.integer):
            return self.total([int(index)])
        matrices = [self[i] for i in np.arange(len(self))[index]]
        return np.array(matrices, self.dtype).reshape(-1, *self.shape[1:])

    def total(self, trials: Iterable[int]) -> np.ndarray:
        """Return the sum of the matrices at the given positions."""
        matrix = np.zeros(len(self.classes) ** 2, self.dtype)
        for i in trials:
            if (confusion := self._trials[i]) is not None:
                matrix[confusion.cells] += confusion.counts
        return matrix.reshape(self.shape[1:])

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"ConfusionMatrices(shape={self.shape})"


def confusion_of(record: Record, candidate: int) -> pd.DataFrame:
    """Return a candidate's matrix, in which a row that several trials tested counts once."""
    setup, classes = record.setup, record.setup.classes
    if classes is None:
        raise ValueError("Per-class results need a study of a classifier, run by this library.")
    trials = [trial for trial in record.finished_trials_of(candidate) if trial.confusion]
    matrix = ConfusionMatrices(classes, (t.confusion for t in trials)).total(range(len(trials)))
    if setup.truth is None:
        if (n_seeds := len({trial.id.repeat for trial in trials})) > 1:
            matrix = matrix / n_seeds
    elif trials:
        rows = np.concatenate([setup.tests[trial.id.split] for trial in trials])
        if len(distinct := np.flatnonzero(np.bincount(rows))) < len(rows):
            truth, totals = setup.truth.take(distinct), matrix.sum(axis=1, keepdims=True)
            sizes = np.bincount(truth.values, truth.weights, len(classes))[:, None]
            matrix = matrix * sizes / np.where(totals > 0, totals, 1)
    return pd.DataFrame(matrix, classes.copy(), classes.copy())


class MinorityCounts(NamedTuple):
    """The minority's rows that a candidate found and missed, and the others by their flag."""

    found: float
    missed: float
    falsely_flagged: float
    cleared: float

    @property
    def recall(self) -> float:
        return self.found / ((self.found + self.missed) or np.inf)

    @property
    def precision(self) -> float:
        return self.found / ((self.found + self.falsely_flagged) or np.inf)

    @property
    def false_positive_rate(self) -> float:
        return self.falsely_flagged / ((self.falsely_flagged + self.cleared) or np.inf)


def minority_counts(record: Record, candidate: int) -> MinorityCounts | None:
    if not record.setup.minority:
        return None
    matrix = confusion_of(record, candidate).to_numpy(float)
    rare = np.isin(np.arange(len(matrix)), record.setup.minority)
    found, flagged = matrix.diagonal()[rare].sum(), matrix[np.ix_(~rare, rare)].sum()
    return MinorityCounts(found, matrix[rare].sum() - found, flagged, matrix[~rare].sum() - flagged)
