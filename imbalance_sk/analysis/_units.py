"""The independent units among a study's rows, and bundles of them."""

import numpy as np
from scipy import sparse

from imbalance_sk.trials import Setup


def summing(weights: np.ndarray, groups: np.ndarray, n_groups: int = 0) -> sparse.csc_array:
    """Return the matrix that adds up each group's weighted rows."""
    shape = max(n_groups, groups.max() + 1), len(groups)
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), shape)


def unit_strata(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return, by unit, the rank by size of its rarest stratum; -1 for a unit without rows."""
    ranks = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(units.max() + 1, len(ranks))
    np.minimum.at(rarest, units, ranks[strata])
    return np.where(rarest < len(ranks), rarest, -1)


def dealt(kinds: np.ndarray, n_hands: int) -> np.ndarray:
    """Deal items to `n_hands` like cards: shuffled in a fixed way, and one kind after another."""
    order = np.random.default_rng(0).permutation(len(kinds))
    # A stable sort of narrow integers is a radix sort.
    narrow = (kinds - kinds.min()).astype(np.min_scalar_type(np.ptp(kinds)))
    order = order[np.argsort(narrow[order], kind="stable")]
    hands = np.empty(len(kinds), np.intp)
    hands[order] = np.arange(len(kinds)) % n_hands
    return hands


def bundled(setup: Setup, strata: np.ndarray, most: int) -> np.ndarray:
    """Return each row's bundle of units, so that a split has at most `most` of each stratum."""
    assert setup.truth is not None
    units, tested = setup.truth.row_units, setup.tested
    kinds = 1 + unit_strata(units[tested], strata[tested])
    if sum(map(len, setup.tests)) == len(tested):
        # No two splits share a row, so each can have bundles of its own.
        split_of = np.zeros(len(kinds), np.intp)
        for split, rows in enumerate(setup.tests):
            split_of[units[rows]] = split
        kinds += (kinds.max() + 1) * split_of
    bundle_of_unit = kinds * most + dealt(kinds, most)
    bundles = np.zeros(len(units), np.intp)
    bundles[tested] = bundle_of_unit[units[tested]]
    return bundles
