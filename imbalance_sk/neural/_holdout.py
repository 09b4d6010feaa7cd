"""Validation rows taken out of the training rows."""

import numpy as np

from imbalance_sk._row_hashes import copy_groups
from imbalance_sk._types import Rows


def choose_holdout(
    X: Rows,
    codes: np.ndarray,
    weights: np.ndarray | None,
    fraction: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Mark the rows to hold out. None of them has the weight zero."""
    usable = np.arange(len(codes)) if weights is None else np.flatnonzero(weights)
    is_held = np.zeros(len(codes), dtype=bool)
    is_held[usable] = _choose_groups(codes[usable], copy_groups(X)[usable], fraction, rng)
    return is_held


def _choose_groups(
    codes: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Mark a share of each class's groups: at least one, but never all.

    A group is a row with its copies, which on both sides would reward learning by heart.
    """
    # Copies with different labels count for their rarest class, which can least spare them.
    rarest_first = np.argsort(np.bincount(codes)[codes], kind="stable")
    distinct, first = np.unique(groups[rarest_first], return_index=True)
    group_codes = codes[rarest_first[first]]
    held: list[int] = []
    for code in np.unique(group_codes):
        members = distinct[group_codes == code]
        n_held = min(max(1, round(fraction * len(members))), len(members) - 1)
        held.extend(rng.choice(members, n_held, replace=False))
    is_held = np.isin(groups, held)
    if len(np.unique(codes[is_held])) < 2:
        raise ValueError(
            "early_stopping=True needs two classes with two distinct rows each, but the classes "
            f"have {np.bincount(group_codes).tolist()}. Pass X_val and y_val to fit, or "
            "early_stopping=False."
        )
    return is_held
