"""How far other rare training rows would shift the errors on common rows.

A boundary that rests on m rare training rows is off by about 1 / √m of a class's spread. That flags
more or fewer of all common rows at once, and on all splits alike, since they share those m rows.
So neither the test rows nor the splits show it, and more common rows do not average it out.

Its variance is about that of the common test rows, times `n / m`, where n counts the common rows
near the boundary. So a candidate's shifts are its common rows' influences, scaled up. Candidates
that err on the same rows then also shift together.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from imbalance_sk.analysis._units import dealt, summing
from imbalance_sk.metrics import Predictions
from imbalance_sk.trials import Setup

# At most this share of the common rows counts as near the boundary. For two normal classes, split
# halfway between their means, theory gives 1 / 8 where a fifth are flagged and 1 / 2π for half.
_MOST_NEAR_BOUNDARY = 1 / 7
# A class is rare up to this many times the size of the smallest.
_RARE_SIZE = 2
# Common rows are added up in this many bundles, which gives the variance to within a tenth.
_N_BUNDLES = 256
# Shifts matter only where errors rival the rare rows in number. So with k times this many rare
# rows, every k-th common unit still holds enough errors, and the rest are skipped for speed.
_ENOUGH_RARE_ROWS = 400
_TINY = np.finfo(float).tiny


class Shifts:
    """Collects the influences of common rows, block by block, and then scales them."""

    def __init__(self, setup: Setup, n_candidates: int) -> None:
        assert setup.truth is not None
        self._classes = setup.truth.values
        self._sums: dict[int, np.ndarray] = {}
        self._bundles_of_block: dict[int, np.ndarray] = {}
        # By candidate: how many influences it has, and the sums of their sizes and squares.
        self._counts, self._sizes, self._squares = np.zeros((3, n_candidates))
        self._rows_per_rare_row = 0.0
        if setup.classes is None or not setup.overlap:
            return
        sizes = _training_sizes(setup)
        self._is_common = sizes > _RARE_SIZE * sizes[sizes > 0].min()
        is_common = self._is_common[self._classes[setup.tested]]
        common, rare = setup.tested[is_common], setup.tested[~is_common]
        n_rare = sizes[~self._is_common].sum()
        units = setup.truth.row_units
        self._rare_group, self._common_group = _group_size(units[rare]), _group_size(units[common])
        self._rows_per_rare_row = len(common) / n_rare
        # Rare rows that share a unit are worth less. The worst is that they are copies.
        self._rows_per_rare_row *= max(self._rare_group / self._common_group, 1)
        if not self.matter:
            return

        if any(np.ptp(units[test]) == 0 for test in setup.tests):
            units = np.arange(len(units))  # a split's only group has no influence once centred
        lacks_common_rows = np.bincount(units[common], minlength=units.max() + 1) == 0
        n_hands = _N_BUNDLES * max(1, int(n_rare) // _ENOUGH_RARE_ROWS)
        self._bundles = dealt(lacks_common_rows.astype(np.intp), n_hands)[units]
        self._is_sampled = self._is_common[self._classes] & (self._bundles < _N_BUNDLES)
        self._sampled_share = self._is_sampled[common].mean()

    @property
    def matter(self) -> bool:
        """Whether the rare rows are few enough for any candidate to have shifts."""
        return _MOST_NEAR_BOUNDARY * self._rows_per_rare_row > 1

    def add(
        self,
        block: int,
        test: np.ndarray,
        values: np.ndarray,
        shares: np.ndarray,
        models: Sequence[Predictions],
        to_candidates: sparse.csc_array,
    ) -> None:
        """Take in some trials of one block.

        `values` has a row for each of the `test` rows and a column for each of the `models`; less
        their class's mean and times `shares`, they are influences. `to_candidates` averages trials.
        """
        rows = np.flatnonzero(self._is_sampled[test] & (shares > 0))
        bundles, bundle_of = np.unique(self._bundles[test[rows]], return_inverse=True)
        if len(bundles) < 2:
            return
        influences, classes = values[rows], self._classes[test[rows]]
        for own_class in np.unique(classes):
            own = classes == own_class
            part, weights = influences[own], shares[rows[own]]
            if self._is_common.sum() > 1:
                labels = np.column_stack([model.labels[rows[own]] for model in models])
                part = self._without_other_confusions(part, labels, own_class)
            influences[own] = (part - weights @ part / weights.sum()) * weights[:, None]

        self._counts += to_candidates @ np.full(len(models), len(rows))
        self._sizes += to_candidates @ np.abs(influences).sum(axis=0)
        self._squares += to_candidates @ np.einsum("ij,ij->j", influences, influences)
        # Centring costs one bundle's worth of variance.
        scale = np.sqrt(len(bundles) / (len(bundles) - 1))
        by_bundle = summing(np.full(len(rows), scale), bundle_of) @ influences
        self._sums[block] = self._sums.get(block, 0) + to_candidates @ by_bundle.T
        self._bundles_of_block[block] = bundles

    def _without_other_confusions(
        self, values: np.ndarray, labels: np.ndarray, own_class: int
    ) -> np.ndarray:
        """Count a row that is taken for another common class as right: no rare row moves it."""
        right = labels == own_class
        if_right = (values * right).sum(axis=0) / right.sum(axis=0).clip(1)
        return np.where(self._is_common[labels] & ~right, if_right, values)

    def columns(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """Return each block's number, its bundles, and the candidates' shifts in those."""
        if not self._sums:
            return []
        # For rows that are right or wrong, this is 4 p (1 - p), where p is the share of errors.
        near_boundary = self._sizes**2 / (self._counts * self._squares).clip(_TINY)
        ratios = np.minimum(near_boundary, _MOST_NEAR_BOUNDARY) * self._rows_per_rare_row
        ratios *= self._discount_for_groups()
        # Up to a ratio of 1, the usual allowance for training rows is enough.
        scales = np.sqrt(np.maximum(ratios - 1, 0) / self._sampled_share)
        return [
            (block, self._bundles_of_block[block], sums * scales[:, None])
            for block, sums in self._sums.items()
        ]

    def _discount_for_groups(self) -> np.ndarray | float:
        """Undo what large groups, such as sites, add to the common rows but not to rare ones."""
        if self._common_group <= self._rare_group:
            return 1.0
        of_bundles = sum(np.square(sums).sum(axis=1) for sums in self._sums.values())
        design_effect = np.clip(of_bundles / self._squares.clip(_TINY), 1, self._common_group)
        correlation = (design_effect - 1) / (self._common_group - 1)
        return (1 + correlation * (self._rare_group - 1)) / design_effect


def _training_sizes(setup: Setup) -> np.ndarray:
    """Return the mean number of training rows by class."""
    if setup.training.size:
        return np.asarray(setup.training.mean(axis=0))
    # Runs that were made elsewhere tell only their test rows.
    assert setup.truth is not None
    tested = setup.truth.class_sizes(np.concatenate(setup.tests))
    return tested / len(setup.tests) / setup.overlap


def _group_size(units: np.ndarray) -> float:
    """Return how many of these rows are in a row's own unit, on average."""
    return float(np.bincount(units)[units].mean()) if len(units) else 1.0
