"""The independent units among a study's rows, and bundles of them."""

import numpy as np

from imbalance_sk.trials import Setup


def unit_strata(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return, by unit, the rank of its rarest class; -1 for a unit without rows."""
    by_size = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(units.max() + 1, len(by_size))
    np.minimum.at(rarest, units, by_size[strata])
    return np.where(rarest < len(by_size), rarest, -1)


def dealt(kinds: np.ndarray, n_hands: int) -> np.ndarray:
    """Deal items of each kind in turn to `n_hands`, in a fixed random order."""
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
    kinds = unit_strata(units[tested], strata[tested])
    if sum(map(len, setup.tests)) == len(tested):
        # No two splits share a row, so each can have bundles of its own.
        home = np.zeros(len(kinds), np.intp)
        for split, rows in enumerate(setup.tests):
            home[units[rows]] = split
        kinds = kinds + (kinds.max() + 2) * home
    bundles = np.zeros(len(units), np.intp)
    bundles[tested] = ((kinds + 1) * most + dealt(kinds, most))[units[tested]]
    return bundles
