"""What a model finds and falsely flags at each threshold on its scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imbalance_sk.metrics._formulas import ratio
from imbalance_sk.metrics._tally import Tally

_MOST_EXACT_SCORES, _COARSE_POINTS = 30_000, 4000


@dataclass(frozen=True)
class Curve:
    """Point k flags the k highest distinct scores, so point 0 flags nothing."""

    scores: np.ndarray
    """The distinct scores, falling."""
    found: np.ndarray
    false: np.ndarray
    """By point, the weight of the positive and of the other rows flagged."""

    @classmethod
    def of_ranks(
        cls,
        distinct: np.ndarray,
        ranks: np.ndarray,
        positive: np.ndarray,
        weights: np.ndarray | None,
    ) -> Self:
        counts = np.bincount(2 * ranks + positive, weights, 2 * len(distinct) + 2).reshape(-1, 2)
        return cls.of_counts(distinct, counts)

    @classmethod
    def of_counts(cls, distinct: np.ndarray, counts: np.ndarray) -> Self:
        """`counts` holds the weight of the other and of the positive rows that each point adds."""
        false, found = (column.cumsum(dtype=float) for column in counts.T)
        return cls(distinct, found, false)

    def without_empty_points(self) -> Self:
        """Drop the scores that only rows of no weight have."""
        kept = np.flatnonzero(np.diff(self.found + self.false) > 0)
        points = np.append(0, kept + 1)
        return type(self)(self.scores[kept], self.found[points], self.false[points])

    @property
    def recall(self) -> np.ndarray:
        return self.found / self.found[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.false / self.false[-1]

    @property
    def precision(self) -> np.ndarray:
        return ratio(self.found, self.found + self.false)

    def corners(self) -> np.ndarray:
        """Return the points that no neighbour beats on both counts, and both ends."""
        finds, errs = np.diff(self.found) > 0, np.diff(self.false) > 0
        return np.flatnonzero(np.concatenate([[True], finds[:-1] & errs[1:], [True]]))

    def threshold(self, point: int) -> float:
        """Return a threshold that flags this point's rows, halfway to the next score."""
        if point == 0:
            return float(np.nextafter(self.scores[0], np.inf))
        last, following = self.scores[point - 1], self.scores[min(point, len(self.scores) - 1)]
        middle = last / 2 + following / 2
        return float(middle if middle > following else last)

    def tallies(self, points: np.ndarray, position: int) -> Tally:
        """Return the two-class tally at each point; `position` is the positive class's."""
        found, false = self.found[points], self.false[points]
        n_positive, n_other = self.found[-1], self.false[-1]
        right = np.column_stack([n_other - false, found])
        predicted = np.column_stack([n_positive + n_other - found - false, found + false])
        actual = np.tile([n_other, n_positive], (len(points), 1))
        columns = slice(None, None, 1 if position == 1 else -1)
        return Tally(right[:, columns], actual[:, columns], predicted[:, columns])


def rank_coarsely(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do as `rank_scores`, but join neighbours where there are very many.

    From one point to the next, the number of flagged rows then grows by under half a percent.
    """
    if len(scores) <= _MOST_EXACT_SCORES:
        return rank_scores(scores)
    ordered = np.sort(scores)
    edges = np.unique(ordered[-np.geomspace(1, len(scores), _COARSE_POINTS).round().astype(int)])
    return edges[::-1], len(edges) + 1 - np.searchsorted(edges, scores, "right")


def rank_scores(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct scores, falling, and the first point that flags each row."""
    order = np.argsort(-scores)
    ordered = scores[order]
    new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    ranks = np.empty(len(scores), np.intp)
    ranks[order] = np.cumsum(new)
    return ordered[new], ranks
