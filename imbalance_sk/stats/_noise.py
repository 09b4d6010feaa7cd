"""The variance of contrasts of scores, from the rows that were tested and from the fits.

With J blocks (splits, or seeds of one split), and `overlap` = test size / training size:

    variance = R + overlap / 2 * R1 + S + E * (1 / J + overlap / 2)

R is the test rows' variance: the sum of squares of each unit's influence on the mean contrast.
R1 is the same for a single split, and stands in for the training rows.
S is how far other rare training rows would shift the errors on common rows.
E is what varies between blocks beyond what their test rows explain.

docs/error-term.md tells more. Each constant has a simulation in tests/analysis/test_allowances.py.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from imbalance_sk.stats._estimates import Estimates, Variation
from imbalance_sk.stats._influences import Influences, Linear

# Nadeau and Bengio add `overlap` times a split's variance for the rows that splits share. R already
# covers the test rows' half of that, so the other half is left for the training rows.
_TRAINING_SHARE = 0.5
# Where rows are tested again after other training rows, the share of their influence that changes
# shows how much the training rows matter. From this share on, R1 counts wholly.
_FULLY_UNSTABLE = 0.3
# Splits share most training rows, so what those do to a stable learner hardly shows between them.
_LEAST_SHARE_OF_R1 = 0.5
# Candidates often differ in a factor that changes nothing, and then repeat each other's noise. So
# the pooled E has fewer degrees of freedom than there are scores.
_INDEPENDENT_SHARE = 0.5
# One or two degrees of freedom would hide a plain effect. So an effect's own E borrows from the
# pooled one up to this many, which are those of five folds.
_ENOUGH_DF = 4


class _Parts(NamedTuple):
    """What the variance is made of. Each array has one row a contrast."""

    by_unit: np.ndarray
    """Each tested unit's squared influence on the mean contrast. They add up to R."""
    training: np.ndarray
    """The allowance from R1."""
    shifts: np.ndarray
    """S."""
    own_fits: np.ndarray
    """The contrast's own estimate of E, which can be negative."""

    def summed(self) -> "_Parts":
        return _Parts(*(part.sum(axis=0, keepdims=True) for part in self))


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
        Given under a budget, where each row of `scores` is one trial, and its columns are what
        each block would have said alone. It is the part of a unit contrast's R that candidates
        do not share.

    Attributes
    ----------
    pooled : Variation
    fit_share : float
        What E is multiplied by.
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
        self.scores, self.influences = scores, influences
        self.n_blocks = scores.shape[1]
        self._one_split, self._unshared = one_split, unshared
        self._training_weight = _TRAINING_SHARE * overlap
        # A contrast is a mean over the blocks, except that a budget's trials add up to one.
        self._n_averaged = self.n_blocks if unshared is None else 1
        self.fit_share = 1 / self._n_averaged
        if self._n_averaged > 1 and not one_split:
            self.fit_share += overlap if influences is None else self._training_weight
        self.pooled = self._pool() if pooled is None else pooled

    def _pool(self) -> Variation:
        """Return the interaction of candidates and blocks, less what the test rows explain."""
        ss = _between_candidates(_less_own_mean(self.scores))
        if self.influences is not None:
            columns = self.influences.matrix
            in_single_blocks = _between_candidates(self.influences.tested(columns))
            in_the_mean = _between_candidates(self.influences.by_tested_unit(columns))
            ss -= in_single_blocks - in_the_mean / self.n_blocks
        df = (len(self.scores) - 1) * (self.n_blocks - 1)
        if df == 0:
            return Variation(0, 0)
        # A small study needs every degree of freedom, so there only real copies are left out.
        of_distinct = (len(np.unique(self.scores, axis=0)) - 1) * (self.n_blocks - 1)
        share = max(_INDEPENDENT_SHARE, min(of_distinct, _ENOUGH_DF) / df)
        return Variation(share * max(ss, 0), share * df)

    @property
    def pooled_variance(self) -> float:
        """E for a contrast of unit length."""
        return self.pooled.ss / self.pooled.df if self.pooled.df > 0 else 0.0

    def of_contrasts(
        self, by_block: np.ndarray, columns: np.ndarray | None, lengths: np.ndarray
    ) -> Estimates:
        """Judge each contrast alone, given its values, influences and squared length."""
        parts = self._parts(by_block, columns, together=False)
        variance, _, df = self._combine(parts, self.n_blocks - 1, lengths, flip_size=1)
        se = np.sqrt(np.where(variance > 0, variance, np.nan))
        return Estimates(by_block.mean(axis=1), se, df)

    def of_linear(self, linear: Linear, lengths: np.ndarray) -> Estimates:
        """Do as `of_contrasts` for the one set of contrasts that `linear` gives."""
        [(by_block, columns)] = self._mapped(linear)
        return self.of_contrasts(by_block, columns, lengths)

    def of_effects(
        self, linear: Linear, dfs: Sequence[int], flip_sizes: Sequence[float]
    ) -> Iterator[tuple[float, float, float]]:
        """Judge each effect's contrasts together, whose squares add up to its sum of squares.

        `dfs` holds how many of them are independent, and `flip_sizes` the sum of squares when one
        of the effect's cells moves by 1. Yields the summed variance, and the degrees of freedom of
        F's numerator and denominator.
        """
        for contrasts, df, flip_size in zip(self._mapped(linear), dfs, flip_sizes, strict=True):
            yield self._of_effect(*contrasts, df, flip_size)

    def _of_effect(
        self, by_block: np.ndarray, columns: np.ndarray | None, n_contrasts: int, flip_size: float
    ) -> tuple[float, float, float]:
        if not n_contrasts:
            return np.nan, np.nan, np.nan
        spherical_df = n_contrasts * huynh_feldt(_less_own_mean(by_block), n_contrasts)
        parts = self._parts(by_block, columns, together=True).summed()
        own_df = spherical_df * (self.n_blocks - 1)
        [variance], [of_fits], [df] = self._combine(
            parts, own_df, np.array([n_contrasts]), flip_size
        )
        if variance <= 0:
            return np.nan, np.nan, np.nan
        if columns is None:
            return variance, spherical_df, df
        return variance, self._box_df(columns, of_fits, n_contrasts), df

    def _mapped(self, linear: Linear) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Yield each set of contrasts' values by block, and their influences."""
        by_block = linear(self.scores)
        if self.influences is None:
            return ((values, None) for values in by_block)
        return zip(by_block, self.influences.mapped(linear), strict=True)

    def _parts(self, by_block: np.ndarray, columns: np.ndarray | None, *, together: bool) -> _Parts:
        n = self.n_blocks
        between_blocks = _squares(_less_own_mean(by_block))
        if columns is None or self.influences is None:
            nothing = np.zeros(len(by_block))
            return _Parts(nothing[:, None], nothing, nothing, between_blocks / max(n - 1, 1))

        on_the_mean = self.influences.by_tested_unit(columns) / self._n_averaged
        by_unit = np.square(on_the_mean)
        test_rows = by_unit.sum(axis=1)
        shifts = _squares(self.influences.shifts(columns) / self._n_averaged)
        if self._n_averaged == 1:
            # R1 is R for one block's share of the units.
            training = self._training_weight * self.influences.coverage * test_rows
            own_fits = between_blocks / max(n * (n - 1), 1) - test_rows
        else:
            tested = self.influences.tested(columns)
            single_block = _squares(tested) / n
            share = self._share_of_r1(tested, on_the_mean, together=together)
            training = share * self._training_weight * single_block
            explained_by_rows = n * (single_block - test_rows)
            own_fits = (between_blocks - explained_by_rows) / (n - 1)
        return _Parts(by_unit, training, shifts, own_fits)

    def _share_of_r1(
        self, tested: np.ndarray, on_the_mean: np.ndarray, *, together: bool
    ) -> np.ndarray | float:
        """Return how much of R1 counts: less for a learner whose retested rows fare alike."""
        assert self.influences is not None
        n_retests = self.influences.n_retests
        if self._one_split or n_retests.mean() < 1:
            return 1.0
        # The products of a unit's influences in different blocks, and what they would add up to
        # if its influence were the same in all.
        agreement = self.n_blocks**2 * _squares(on_the_mean) - _squares(tested)
        if_stable = np.square(tested) @ n_retests
        if together:
            agreement, if_stable = agreement.sum(), if_stable.sum()
        instability = 1 - agreement / np.where(if_stable > 0, if_stable, np.inf)
        return np.clip(instability / _FULLY_UNSTABLE, _LEAST_SHARE_OF_R1, 1)

    def _combine(
        self, parts: _Parts, own_df: float, lengths: np.ndarray, flip_size: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the variance, its part from the fits, and its degrees of freedom."""
        # E is the larger of the pooled estimate and the contrast's own.
        pooled = self.fit_share * self.pooled_variance * lengths
        excess = np.maximum(self.fit_share * parts.own_fits - pooled, 0)
        df_with_loan = min(_ENOUGH_DF, self.pooled.df)
        if own_df < df_with_loan:
            excess *= own_df / df_with_loan
            # The pooled E contains the contrast's own, so their degrees of freedom do not add up.
            fits_df = _satterthwaite((pooled, self.pooled.df), (excess, df_with_loan))
            fits_df = np.minimum(fits_df, self.pooled.df)
        else:
            fits_df = _satterthwaite((pooled, self.pooled.df), (excess, own_df))
        of_fits = pooled + excess
        if self.influences is None:
            return of_fits, of_fits, fits_df

        test_rows = parts.by_unit.sum(axis=1)
        of_rows = test_rows + self._shared_part(test_rows, lengths) * parts.training
        # Rows that happen to agree do not show that no other row could differ.
        one_flip = self.influences.flip**2 * flip_size
        of_rows = np.maximum(of_rows, one_flip - of_fits - parts.shifts)
        df = _satterthwaite(
            (of_rows, self._rows_df(parts.by_unit)),
            (parts.shifts, np.inf),  # it rests on the many common rows
            (of_fits, fits_df),
        )
        return of_rows + parts.shifts + of_fits, of_fits, df

    def _shared_part(self, test_rows: np.ndarray, lengths: np.ndarray) -> np.ndarray | float:
        """Return the part of R that needs an allowance for the training rows.

        Under a budget, what those do to single candidates is in the residual, and so in E.
        """
        if not self._unshared:
            return 1.0
        unshared = np.minimum(self._unshared * lengths, test_rows)
        return 1 - unshared / np.where(test_rows > 0, test_rows, 1)

    def _rows_df(self, by_unit: np.ndarray) -> np.ndarray:
        """Return R's degrees of freedom, which are few where few units make up most of it."""
        assert self.influences is not None
        with np.errstate(divide="ignore", invalid="ignore"):
            df = 2 / _squares(by_unit / by_unit.sum(axis=1, keepdims=True))
        return np.where(np.isnan(df), max(self.influences.n_scarcest - 1, 1), df)

    def _box_df(self, columns: np.ndarray, of_fits: float, n_contrasts: int) -> float:
        """Return Box's trace(C)² / trace(C²), for the covariance C of an effect's contrasts."""
        assert self.influences is not None
        if n_contrasts == 1:
            return 1.0
        on_the_mean = self.influences.by_tested_unit(columns) / self._n_averaged
        # The rows' part of C is the sum of weight * root @ root.T over these.
        roots = [(1.0, self.influences.shifts(columns) / self._n_averaged)]
        if self._n_averaged == 1:
            roots.append((1 + self._training_weight * self.influences.coverage, on_the_mean))
        else:
            tested = self.influences.tested(columns)
            share = float(self._share_of_r1(tested, on_the_mean, together=True))
            roots += [(1.0, on_the_mean), (share * self._training_weight / self.n_blocks, tested)]
        if len(columns) <= columns.shape[1]:
            gram = np.sum([weight * (root @ root.T) for weight, root in roots], axis=0)
        else:
            gram = _smaller_gram(np.hstack([weight**0.5 * root for weight, root in roots]))
        # The fits add the same variance to every contrast.
        trace = np.trace(gram)
        trace_of_square = np.vdot(gram, gram) + (2 * trace + of_fits) * of_fits / n_contrasts
        if trace_of_square <= 0:
            return 1.0
        return float(np.clip((trace + of_fits) ** 2 / trace_of_square, 1, n_contrasts))


def huynh_feldt(deviations: np.ndarray, df: int) -> float:
    """Estimate sphericity from an effect's deviations, with one column a subject."""
    n_subjects = deviations.shape[1]
    if n_subjects <= 2 or df == 1 or not deviations.any():
        return 1 / df
    gram = _smaller_gram(deviations / np.abs(deviations).max())
    effective_df = np.trace(gram) ** 2 / np.vdot(gram, gram)
    room = max(n_subjects - 1 - effective_df, 1e-12)
    return float(np.clip((n_subjects * effective_df - 2) / (df * room), 1 / df, 1))


def _satterthwaite(*parts: tuple[np.ndarray, np.ndarray | float]) -> np.ndarray:
    """Return the degrees of freedom of a sum of variances, given each with its own."""
    total = sum(variance for variance, _ in parts)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = [np.where(variance > 0, (variance / total) ** 2 / df, 0) for variance, df in parts]
        return 1 / np.sum(terms, axis=0)


def _smaller_gram(matrix: np.ndarray) -> np.ndarray:
    """Return the smaller of the two Gram matrices, which share their eigenvalues."""
    return matrix.T @ matrix if matrix.shape[1] < len(matrix) else matrix @ matrix.T


def _squares(rows: np.ndarray) -> np.ndarray:
    """Return each row's sum of squares."""
    return np.einsum("ij,ij->i", rows, rows)


def _less_own_mean(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=1, keepdims=True)


def _between_candidates(matrix: np.ndarray) -> float:
    """Return the sum of squares about each column's mean."""
    centred = matrix - matrix.mean(axis=0)
    return float(np.vdot(centred, centred))
