"""Find rows that were oversampled before the search, and split them without a leak."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold

from imbalance_sk._rows import copy_groups
from imbalance_sk._types import Rows
from imbalance_sk.execution import Split
from imbalance_sk.metrics import Truth


@dataclass(frozen=True)
class Copies:
    """`groups` joins the copies of a row, in the classes that were oversampled."""

    groups: np.ndarray
    finding: str

    def splits(self, truth: Truth, n_splits: int) -> list[Split]:
        firsts = np.unique(self.groups, return_index=True)[1]
        if (fewest := np.bincount(truth.values[firsts]).min()) < n_splits:
            raise ValueError(
                f"{self.finding} With copies kept together, a class has {fewest} rows for "
                f"{n_splits} splits. Lower cv, or pass a splitter if the rows are truly separate."
            )
        fold_of = np.empty(len(firsts), np.intp)
        for fold, (_, test) in enumerate(
            StratifiedKFold(n_splits).split(firsts, truth.values[firsts])
        ):
            fold_of[test] = fold
        folds = fold_of[self.groups]
        return [
            Split(np.flatnonzero(folds != i), np.flatnonzero(folds == i)) for i in range(n_splits)
        ]


def oversampled_copies(X: Rows, truth: Truth) -> Copies | None:
    """Look for a class that is mostly copies, beside one with more distinct rows that is not."""
    codes, n_classes = truth.values, truth.n_classes
    if (same_rows := copy_groups(X)).max() + 1 == len(codes):
        return None
    twins = same_rows * n_classes + codes
    _, firsts, groups = np.unique(twins, return_index=True, return_inverse=True)
    sizes, distinct = np.bincount(codes), np.bincount(codes[firsts])
    mostly_copies = 2 * distinct <= sizes
    # Where even the richest class repeats itself, the features simply have few values.
    oversampled = mostly_copies & (distinct < distinct.max()) & ~mostly_copies[distinct.argmax()]
    if not oversampled.any():
        return None
    leader = np.where(oversampled[codes], firsts[groups], np.arange(len(codes)))
    i = int(np.argmax(oversampled * sizes / distinct))
    finding = (
        f"Class {np.asarray(truth.classes).tolist()[i]!r} has {sizes[i]:,} rows but only "
        f"{distinct[i]:,} distinct ones, as after oversampling."
    )
    return Copies(np.unique(leader, return_inverse=True)[1], finding)
