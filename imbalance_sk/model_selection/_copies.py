"""Find rows that were oversampled before the search, and split them without a leak."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from imbalance_sk.execution import Split
from imbalance_sk.metrics import Truth

_COPIES_OF_OVERSAMPLING = 0.25
# Where even the class with most distinct rows is half copies, the features simply have few values.
_COPIES_OF_FEW_VALUES = 0.5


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


def oversampled_copies(hashes: np.ndarray, truth: Truth) -> Copies | None:
    """Look for a class with many copies, beside one with more distinct rows that has fewer."""
    codes = truth.values
    same_rows, distinct_hashes = pd.factorize(hashes)
    if len(distinct_hashes) == len(codes):
        return None
    _, firsts, groups, n_copies = np.unique(
        same_rows * truth.n_classes + codes,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    sizes, distinct = np.bincount(codes), np.bincount(codes[firsts])
    share_of_copies, richest = 1 - distinct / sizes, distinct.argmax()
    if share_of_copies[richest] >= _COPIES_OF_FEW_VALUES:
        return None
    # Coarse features repeat more of a large class's rows than of a small one's.
    share_repeated = np.bincount(codes[firsts], n_copies > 1) / distinct
    oversampled = (
        (share_of_copies >= _COPIES_OF_OVERSAMPLING)
        & (distinct < distinct[richest])
        & (share_repeated > share_repeated[richest])
    )
    if not oversampled.any():
        return None
    leader = np.where(oversampled[codes], firsts[groups], np.arange(len(codes)))
    i = int(np.argmax(oversampled * sizes / distinct))
    finding = (
        f"Class {np.asarray(truth.classes).tolist()[i]!r} has {sizes[i]:,} rows but only "
        f"{distinct[i]:,} distinct ones, as after oversampling."
    )
    return Copies(np.unique(leader, return_inverse=True)[1], finding)
