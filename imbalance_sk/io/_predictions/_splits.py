"""What the test rows of all splits tell about the rows that the models were trained on."""

import math
from collections.abc import Sequence

import numpy as np

from imbalance_sk.metrics import Truth

# That of five folds, and of holding out a fifth.
_USUAL_OVERLAP = 0.25
# A user may have rounded the overlap of folds, as in 0.33.
_OVERLAP_TOLERANCE = 0.05
_LEAK_NOTE = (
    "Some groups have rows in several folds. If a model was trained on the other folds, it has "
    "seen the groups that it is tested on, and its score is too high for new groups."
)


def read_splits(
    tests: Sequence[np.ndarray], truth: Truth, overlap: float | None
) -> tuple[float, np.ndarray, list[str]]:
    """Return the overlap, each split's training class sizes or an estimate of them, and notes.

    `overlap` is the user's, if any.
    """
    n_tests = np.bincount(np.concatenate(tests))
    # Folds, also repeated ones, test every row equally often, and train on it the other times.
    are_folds = n_tests.min() == n_tests.max() < len(tests)
    tested = np.array([truth.class_sizes(rows) for rows in tests])
    if are_folds:
        training = truth.class_sizes() - tested
        own = float(tested.sum() / training.sum())
        # Splits in time order look like folds, and only the user's overlap tells them apart.
        if overlap is None or math.isclose(overlap, own, rel_tol=_OVERLAP_TOLERANCE):
            notes = [_LEAK_NOTE] if _folds_share_groups(tests, truth) else []
            return overlap or own, training, notes

    notes = []
    if overlap is None:
        overlap = _USUAL_OVERLAP
        cause = (
            "The runs share one validation set" if len(tests) == 1 else "The splits are no folds"
        )
        notes.append(
            f"{cause}, so the number of training rows is unknown. The tests take overlap, the "
            f"test size over the training size, as {overlap}. Pass overlap if it differs."
        )
    # The training rows are taken to have the test rows' class shares.
    sizes = tested.mean(axis=0) / (overlap or 1)
    return overlap, np.tile(sizes, (len(tests), 1)), notes


def _folds_share_groups(tests: Sequence[np.ndarray], truth: Truth) -> bool:
    if truth.units is None:
        return False
    sizes = np.bincount(truth.units)
    return any(sizes[np.unique(truth.units[rows])].sum() > len(rows) for rows in tests)
