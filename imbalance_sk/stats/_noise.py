"""The variance of contrasts of scores, from the rows that were tested and from the fits.

With J blocks (splits, or seeds of one split), and `overlap` = test size / training size:

    variance = R + overlap / 2 * R1 + E * (1 / J + overlap / 2)

R comes from the test rows, R1 stands in for the training rows, and E is what else varies between
fits. docs/error-term.md defines the parts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from imbalance_sk.stats._influences import Influences, Linear

# A contrast gets all of R1 where this share of its rows' influence changes from split to split, and
# a part of it where less does. Both values are from simulation.
_FULLY_UNSTABLE, _LEAST_SHARE_OF_R1 = 0.3, 0.2


class Variation(NamedTuple):
    ss: float
    df: float

    @property
    def mean_square(self) -> float:
        """NaN where there is nothing to test against."""
        return self.ss / self.df if self.df > 0 and self.ss > 0 else np.nan


@dataclass(frozen=True)
class Estimates:
    value: np.ndarray
    se: np.ndarray
    df: np.ndarray

    def margin(self, alpha: float) -> np.ndarray:
        return self.se * stdtrit(self.df, 1 - alpha / 2)


class EffectError(NamedTuple):
    """The summed variance of an effect's contrasts, with degrees of freedom for the F test."""

    variance: float
    numerator_df: float
    df: float


def huynh_feldt(deviations: np.ndarray, df: int) -> float:
    """Estimate sphericity from an effect's deviations, with one column a subject."""
    n_subjects = deviations.shape[1]
    if n_subjects <= 2 or df == 1 or not deviations.any():
        return 1 / df
    gram = _smaller_gram(deviations / np.abs(deviations).max())
    effective_df = np.trace(gram) ** 2 / np.vdot(gram, gram)
    room = max(n_subjects - 1 - effective_df, 1e-12)
    return float(np.clip((n_subjects * effective_df - 2) / (df * room), 1 / df, 1))


def _smaller_gram(matrix: np.ndarray) -> np.ndarray:
    return matrix.T @ matrix if matrix.shape[1] < len(matrix) else matrix @ matrix.T


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _centred_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix - matrix.mean(axis=1, keepdims=True)


def _centred_sum_of_squares(matrix: np.ndarray) -> float:
    centred = matrix - matrix.mean(axis=0)
    return float(np.vdot(centred, centred))


class Noise:
    """The variances of any contrasts among the candidates of one table of scores.

    Parameters
    ----------
    scores : ndarray of shape (n_candidates, n_blocks)
    influences : Influences or None
        Without them all variation counts as E, with Nadeau and Bengio's full correction.
    overlap : float
    one_split : bool
        Whether the blocks are seeds, which share their training rows exactly.
    pooled : Variation, default=None
        E for a contrast of unit length, where the table cannot tell: with one column.
    unshared : float, default=None
        Given where each row of `scores` is one trial, and its columns are what each block would
        have said alone. It is the part of a unit contrast's R that candidates do not share. The
        training rows' like of that is in `pooled` already, so it gets no allowance.
    """

    def __init__(
        self,
        scores: np.ndarray,
        influences: Influences | None,
        overlap: float,
        *,
        one_split: bool,
        pooled: Variation | None = None,
        unshared: float | None = None,
    ) -> None:
        self.scores, self.influences, self._unshared = scores, influences, unshared
        self.n_blocks = n = scores.shape[1]
        self._training_share, self._one_split = overlap / 2, one_split
        # Trials of different blocks add up to one estimate, where whole tables are averaged.
        self._n_tables = n if unshared is None else 1
        self.fit_share = 1 / self._n_tables
        if self._n_tables > 1 and not one_split:
            self.fit_share += overlap if influences is None else overlap / 2
        self.pooled = self._pool() if pooled is None else pooled

    def _pool(self) -> Variation:
        n_candidates, n = self.scores.shape
        ss = _centred_sum_of_squares(_centred_rows(self.scores))
        if self.influences is not None:
            columns = self.influences.matrix
            by_unit = self.influences.by_unit(columns)
            ss -= _centred_sum_of_squares(columns) - _centred_sum_of_squares(by_unit) / n
        # Halved, since candidates are not independent.
        return Variation(max(ss, 0) / 2, (n_candidates - 1) * (n - 1) / 2)

    @property
    def pooled_variance(self) -> float:
        return self.pooled.ss / self.pooled.df if self.pooled.df > 0 else 0.0

    def _row_weights(
        self, columns: np.ndarray, mean: np.ndarray, *, together: bool
    ) -> tuple[float, np.ndarray]:
        """Return the weight of the squares of P, and by contrast that of the columns' squares."""
        assert self.influences is not None
        n, retests = self._n_tables, self.influences.n_retests
        shares = np.ones(1 if together else len(columns))
        if n == 1:
            return 1 + self._training_share * self.influences.coverage, 0 * shares
        if not self._one_split and retests.mean() >= 1:
            # Rows that are tested again, after other training rows, show how much those matter.
            sums = np.array(
                [n**2 * _squares(mean) - _squares(columns), np.square(columns) @ retests]
            )
            agreement, if_stable = sums.sum(axis=1, keepdims=True) if together else sums
            unstable = 1 - agreement / np.where(if_stable > 0, if_stable, np.inf)
            shares = np.clip(unstable / _FULLY_UNSTABLE, _LEAST_SHARE_OF_R1, 1)
        return 1.0, shares * self._training_share / n

    def _parts(
        self, by_block: np.ndarray, columns: np.ndarray | None, *, together: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, by contrast, the rows' variance, each unit's squared P, and the own E."""
        n = self.n_blocks
        own = _squares(_centred_rows(by_block))
        if columns is None or self.influences is None:
            return np.zeros(len(own)), np.zeros((len(own), 1)), own / max(n - 1, 1)
        mean = self.influences.by_unit(columns) / self._n_tables
        weight, column_weight = self._row_weights(columns, mean, together=together)
        unit_squares, column_squares = np.square(mean), _squares(columns)
        of_test_rows = unit_squares.sum(axis=1)
        if self._n_tables > 1:
            own = (own - column_squares + n * of_test_rows) / (n - 1)
        else:
            own = own / max(n * (n - 1), 1) - of_test_rows
        return weight * of_test_rows + column_weight * column_squares, unit_squares, own

    def _combine(
        self,
        rows: np.ndarray,
        unit_squares: np.ndarray,
        own: np.ndarray,
        own_df: float,
        lengths: np.ndarray,
        floor: float,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the variance, its part from the fits, and Satterthwaite's degrees of freedom."""
        pooled = self.fit_share * self.pooled_variance * lengths
        excess = np.maximum(self.fit_share * own - pooled, 0)
        of_test_rows = unit_squares.sum(axis=1)
        if self._unshared:
            exempt = np.minimum(self._unshared * lengths / of_test_rows.clip(1e-300), 1)
            rows = rows - exempt * (rows - of_test_rows)
        rows = np.maximum(rows, floor - pooled - excess)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = unit_squares / of_test_rows[:, None]
            rows_df = 2 / _squares(shares)
            if self.influences is not None:
                rows_df[np.isnan(rows_df)] = max(self.influences.n_scarcest - 1, 1)
            parts = (rows, rows_df), (pooled, self.pooled.df), (excess, own_df)
            variance = rows + pooled + excess
            df = 1 / np.sum([np.where(v > 0, (v / variance) ** 2 / d, 0) for v, d in parts], axis=0)
        return variance, pooled + excess, df

    def _mapped(self, linear: Linear) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        by_block = linear(self.scores)
        if self.influences is None:
            return ((part, None) for part in by_block)
        return zip(by_block, self.influences.mapped(linear), strict=True)

    @property
    def _flip(self) -> float:
        return 0.0 if self.influences is None else self.influences.flip

    def of_contrasts(
        self, by_block: np.ndarray, columns: np.ndarray | None, lengths: np.ndarray
    ) -> Estimates:
        """Judge each contrast alone, given its values, influences and squared length."""
        parts = self._parts(by_block, columns)
        variance, _, df = self._combine(*parts, self.n_blocks - 1, lengths, self._flip**2)
        se = np.sqrt(np.where(variance > 0, variance, np.nan))
        return Estimates(by_block.mean(axis=1), se, df)

    def of_linear(self, linear: Linear, lengths: np.ndarray) -> Estimates:
        [(by_block, columns)] = self._mapped(linear)
        return self.of_contrasts(by_block, columns, lengths)

    def of_effects(
        self, linear: Linear, dfs: Sequence[int], flip_sizes: Sequence[float]
    ) -> Iterator[EffectError]:
        """Judge each set of orthonormal contrasts together.

        `flip_sizes` holds each effect's sum of squares when one of its cells moves by 1.
        """
        for (by_block, columns), d, size in zip(self._mapped(linear), dfs, flip_sizes, strict=True):
            if not d:
                yield EffectError(np.nan, np.nan, np.nan)
                continue
            deviations = _centred_rows(by_block)
            sphericity = huynh_feldt(deviations, d)
            rows, unit_squares, own = (
                part.sum(axis=0, keepdims=True)
                for part in self._parts(by_block, columns, together=True)
            )
            own_df = d * (self.n_blocks - 1) * sphericity
            variance, of_fits, df = (
                part.item()
                for part in self._combine(
                    rows, unit_squares, own, own_df, np.array([d]), self._flip**2 * size
                )
            )
            if variance <= 0:
                yield EffectError(np.nan, np.nan, np.nan)
            elif columns is None:
                yield EffectError(variance, d * sphericity, df)
            else:
                yield EffectError(variance, self._box_df(columns, of_fits, d), df)

    def _box_df(self, columns: np.ndarray, of_fits: float, d: int) -> float:
        """Return trace² over the trace of the square, of the contrasts' covariance."""
        if d == 1:
            return 1.0
        assert self.influences is not None
        mean = self.influences.by_unit(columns) / self._n_tables
        weight, [column_weight] = self._row_weights(columns, mean, together=True)
        if len(columns) <= columns.shape[1]:
            gram = weight * (mean @ mean.T) + column_weight * (columns @ columns.T)
        else:
            gram = _smaller_gram(np.hstack([weight**0.5 * mean, column_weight**0.5 * columns]))
        trace = np.trace(gram)
        of_square = np.vdot(gram, gram) + (2 * trace + of_fits) * of_fits / d
        return float(np.clip((trace + of_fits) ** 2 / of_square, 1, d)) if of_square > 0 else 1.0
