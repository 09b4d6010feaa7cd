"""Tell rows that a search has seen from rows that merely look alike, and its groups too."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from imbalance_sk._row_hashes import row_hashes
from imbalance_sk._types import Rows

# A smaller overlap barely moves a score, and may be a few duplicates in the source.
_TOLERATED_SHARE = 0.02
_TOLERATED_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class SearchedRows:
    """The distinct hashes of the searched rows, and how often each occurred."""

    hashes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, hashes: np.ndarray) -> Self:
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(distinct, counts.astype(np.min_scalar_type(len(hashes))))

    def check_held_out(self, X_test: Rows) -> None:
        hashes = row_hashes(X_test)
        if hashes is None:
            return
        tested = self.of(hashes)
        n_known = int(tested.counts[np.isin(tested.hashes, self.hashes)].sum())
        share_known, n_searched = n_known / len(hashes), int(self.counts.sum())
        # A new row has a twin among the searched ones about as often as one of those has.
        by_chance = self.counts[self.counts > 1].sum() / n_searched
        spread = np.sqrt(by_chance * (1 - by_chance) * (1 / len(hashes) + 2 / n_searched))
        limit = by_chance + _TOLERATED_SHARE + _TOLERATED_STANDARD_ERRORS * spread
        is_the_same = np.array_equal(tested.hashes, self.hashes) and np.array_equal(
            tested.counts, self.counts
        )
        if share_known > limit or is_the_same:
            raise ValueError(
                f"X_test is not held out: {n_known:,} of its {len(hashes):,} rows were searched, "
                "so the winner was trained on them. Pass rows that were set aside before fit, or "
                "read study_.expected_score()."
            )


def group_ids(groups: Rows) -> pd.Index:
    """Return the distinct identifiers. A missing one identifies no group."""
    return pd.Index([] if groups is None else np.asarray(groups).ravel()).dropna().unique()


def check_groups_are_new(groups: Rows, searched: pd.Index) -> None:
    """Nothing tells a searched group from a new one with its number, so the error covers both."""
    tested = group_ids(groups)
    known = tested[tested.isin(searched)].tolist()
    if known:
        raise ValueError(
            f"groups is not held out: {len(known):,} of its {len(tested):,} groups were searched, "
            f"such as {known[0]!r}, so the winner was trained on them. Set whole groups aside "
            "before fit, as GroupShuffleSplit does. If these are new groups that were only "
            "numbered alike, give them identifiers of their own, such as "
            "[f'test {group}' for group in groups]."
        )
