"""What a fit's effects and means are tested against."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from imbalance_sk.stats._estimates import Estimates, Variation
from imbalance_sk.stats._fit import Fit
from imbalance_sk.stats._influences import Influences
from imbalance_sk.stats._least_squares import within_blocks
from imbalance_sk.stats._noise import Noise, huynh_feldt
from imbalance_sk.stats._observations import Observations

# Means are estimated in chunks, so that their influences take about 64 MB at most.
_VALUES_A_CHUNK = 2**23


class EffectError(NamedTuple):
    """One effect's error, as the table shows it. `eps` scales both degrees of freedom of F."""

    ss: float
    df: float
    mean_square: float
    eps: float


class _Means(NamedTuple):
    """The marginal means of `cells`, less those of `minus`, as the model estimates them."""

    cells: np.ndarray
    minus: np.ndarray | None
    by_subject: np.ndarray
    lengths: np.ndarray
    """Each one's variance per unit of error variance."""


class ErrorTerm(ABC):
    """The error of one fit.

    Parameters
    ----------
    fit : Fit
    overlap : float, default=0.0
        Test size over training size.
    one_split : bool, default=False
        Whether all scores come from the same test rows.
    influences : Influences, default=None
        With one row for each of the fit's rows, for a term that `reads_rows`.
    """

    name: ClassVar[str]
    reads_rows: ClassVar[bool] = False
    """Whether it needs the influence of each test row, and so the trials' predictions."""
    needs_replicates: ClassVar[bool] = False
    """Whether it has nothing to go by but the differences between subjects."""
    assumes_independence: ClassVar[bool] = False
    """Whether it takes scores for independent, as Tukey's and the permutation test do."""

    def __init__(
        self,
        fit: Fit,
        *,
        overlap: float = 0.0,
        one_split: bool = False,
        influences: Influences | None = None,
    ) -> None:
        self.fit, self.one_split, self._influences = fit, one_split, influences
        # Only the rows can tell what other training rows would do to a single split.
        applies = self.reads_rows or (self.needs_replicates and not one_split)
        self.overlap = overlap if applies else 0.0

    @classmethod
    def fitted(cls, data: Observations, order: int, alpha: float, *, was_asked_for: bool) -> Fit:
        """Fit the model, guarded against omitted interactions unless a textbook ANOVA is meant."""
        is_textbook = cls.assumes_independence and (was_asked_for or data.is_replicated)
        return Fit(data, order, alpha=alpha, guard=not is_textbook)

    @property
    def covers_new_rows(self) -> bool:
        """Whether its verdicts allow for the choice of test rows."""
        return self.reads_rows or not self.one_split

    @property
    def has_df(self) -> bool:
        """Whether there are degrees of freedom for error."""
        return self.fit.residual.df > 0

    @property
    def candidates_differ(self) -> bool:
        return self.fit.total > 0

    @property
    def leftover(self) -> Variation:
        """What varies between single fits, as far as the model can tell."""
        return self.fit.residual

    @abstractmethod
    def of_effects(self) -> Iterator[EffectError]:
        """Yield the error of each of the fit's terms."""

    @abstractmethod
    def _of_means(self, means: _Means) -> tuple[np.ndarray, np.ndarray]:
        """Return standard errors and their degrees of freedom."""

    def estimate(self, cells: np.ndarray, minus: np.ndarray | None = None) -> Estimates:
        """Return marginal means, or differences of them. A code of -1 averages over a factor."""
        fit = self.fit
        by_subject, lengths = fit.model.estimate(fit.data.response, cells, minus)
        value = by_subject.mean(axis=1)
        if minus is None:
            value += fit.data.offset
        own = Estimates(value, *self._of_means(_Means(cells, minus, by_subject, lengths)))
        if not fit.leaks:
            return own
        # What leaks in is the same on every subject, so only the lack of fit can show it.
        se = np.sqrt(lengths * fit.lack_of_fit.mean_square / fit.n_subjects)
        misfit = Estimates(value, se, np.full(len(se), fit.lack_of_fit.df))
        wider = misfit.margin(fit.alpha) > own.margin(fit.alpha)
        return Estimates(
            value, np.where(wider, misfit.se, own.se), np.where(wider, misfit.df, own.df)
        )


class ByResidual(ErrorTerm):
    """What the model leaves over, with subjects as additive blocks."""

    name = "residual"
    assumes_independence = True

    def of_effects(self) -> Iterator[EffectError]:
        residual = self.fit.residual
        for _ in self.fit.terms:
            yield EffectError(residual.ss, residual.df, residual.mean_square, eps=1.0)

    def _of_means(self, means: _Means) -> tuple[np.ndarray, np.ndarray]:
        residual = self.fit.residual
        return np.sqrt(means.lengths * residual.mean_square), np.full(len(means.cells), residual.df)


class ByReplicates(ErrorTerm):
    """Each effect's own variation over subjects, as in a repeated-measures ANOVA."""

    name = "replicate"
    needs_replicates = True

    @property
    def has_df(self) -> bool:
        if self.fit.data.is_blocked:
            return super().has_df
        return self.fit.n_subjects > 1

    @property
    def _inflation(self) -> float:
        """Nadeau and Bengio's correction for training sets that overlap."""
        return 1 + self.fit.n_subjects * self.overlap

    @functools.cached_property
    def _noise_of_blocks(self) -> Noise:
        """The same error where candidates ran on different subjects, which are then blocks."""
        fit = self.fit
        pooled = Variation(fit.data.n_blocks * fit.residual.ss, fit.residual.df)
        scores = _by_block_alone(fit)
        return Noise(scores, None, self.overlap, one_split=self.one_split, pooled=pooled)

    def of_effects(self) -> Iterator[EffectError]:
        fit = self.fit
        if fit.data.is_blocked:
            yield from _noise_of_effects(fit, self._noise_of_blocks)
            return
        for term, effect in zip(fit.terms, fit.effects, strict=True):
            df = fit.model.df[term]
            deviations = effect - effect.mean(axis=1, keepdims=True)
            error = Variation(fit.sum_of_squares(deviations), df * (fit.n_subjects - 1))
            eps = huynh_feldt(deviations, df) if error.ss and df else np.nan
            yield EffectError(error.ss, error.df, error.mean_square * self._inflation, eps)

    def _of_means(self, means: _Means) -> tuple[np.ndarray, np.ndarray]:
        if self.fit.data.is_blocked:
            return _noise_of_means(self.fit, self._noise_of_blocks, means)
        n = self.fit.n_subjects
        ss = n * means.by_subject.var(axis=1)
        ss[ss <= self.fit.data.noise_floor * means.lengths] = np.nan
        variance = ss / max(n - 1, 1) / n * self._inflation
        return np.sqrt(variance), np.full(len(ss), n - 1)


class ByRows(ErrorTerm):
    """How much each test row moved the comparison, with the training rows' and the fits' noise."""

    name = "rows"
    reads_rows = True

    @functools.cached_property
    def _noise(self) -> Noise:
        fit, influences = self.fit, self._influences
        assert influences is not None
        scores, blocks = fit.data.response, fit.data.blocks
        if fit.n_subjects > 1:
            return Noise(scores, influences, self.overlap, one_split=self.one_split)

        # Each row is a single score, so only the residual can tell what varies between fits.
        if fit.data.is_blocked:
            in_own_block = influences.blocks == blocks[:, None]
            influences = replace(influences, matrix=influences.matrix * in_own_block)
        by_unit = within_blocks(influences.by_tested_unit(influences.matrix), blocks)
        explained_by_rows = fit.sum_of_squares(by_unit - fit.model.explained(by_unit))
        pooled = Variation(max(fit.residual.ss - explained_by_rows, 0), fit.residual.df)
        unshared = None
        if fit.data.is_blocked and fit.residual.df:
            scores, unshared = _by_block_alone(fit), explained_by_rows / fit.residual.df
        return Noise(
            scores,
            influences,
            self.overlap,
            one_split=self.one_split,
            pooled=pooled,
            unshared=unshared,
        )

    @property
    def has_df(self) -> bool:
        return True

    @functools.cached_property
    def candidates_differ(self) -> bool:
        """Whether they differ in their scores, or at least in the rows that they got right."""
        influences = self._noise.influences
        assert influences is not None
        if self.fit.total > 0:
            return True
        return bool(np.ptp(influences.tested(influences.matrix), axis=0).any())

    @property
    def leftover(self) -> Variation:
        return self._noise.pooled

    def of_effects(self) -> Iterator[EffectError]:
        return _noise_of_effects(self.fit, self._noise)

    def _of_means(self, means: _Means) -> tuple[np.ndarray, np.ndarray]:
        return _noise_of_means(self.fit, self._noise, means)


ERROR_TERMS: dict[str, type[ErrorTerm]] = {
    term.name: term for term in (ByRows, ByReplicates, ByResidual)
}


def error_term_for(name: str, *, has_subjects: bool) -> type[ErrorTerm]:
    """Return the term of this name. For "auto", it is the best one that needs no predictions."""
    if name == "auto":
        return ByReplicates if has_subjects else ByResidual
    term = ERROR_TERMS[name]
    if term.needs_replicates and not has_subjects:
        raise ValueError(f"error={name!r} needs subject, the column of splits or seeds.")
    return term


def _by_block_alone(fit: Fit) -> np.ndarray:
    """Return one column a block, whose residuals stand for what it would have said alone."""
    data = fit.data
    # Residuals are smaller than the errors, by the degrees of freedom that the model took.
    errors = fit.residuals * math.sqrt(len(data.blocks) / max(fit.residual.df, 1))
    in_block = data.blocks[:, None] == np.arange(data.n_blocks)
    fitted = data.response - fit.residuals
    return fitted + data.n_blocks * errors * in_block


def _noise_of_effects(fit: Fit, noise: Noise) -> Iterator[EffectError]:
    """Put a modelled variance into the columns so that p and np2 follow from them as usual."""
    dfs, flip_sizes = [fit.model.df[term] for term in fit.terms], []
    for term, df in zip(fit.terms, dfs, strict=True):
        n_rows = (fit.data.codes[:, term] >= 0).all(axis=1).sum()
        n_cells = math.prod(fit.data.n_levels[i] for i in term)
        flip_sizes.append(n_rows * df / n_cells**2)

    errors = noise.of_effects(fit.contrasts, dfs, flip_sizes)
    for df, (variance, numerator_df, error_df) in zip(np.maximum(dfs, 1), errors, strict=True):
        eps, mean_square = numerator_df / df, fit.n_subjects * variance / df
        # Scaled as a plain sum of squares would be, so that np2 is comparable between effects.
        plain_df = df * (fit.n_subjects - 1) if fit.n_subjects > 1 else max(fit.residual.df, 1)
        yield EffectError(mean_square * plain_df, error_df / eps, mean_square, eps)


def _noise_of_means(fit: Fit, noise: Noise, means: _Means) -> tuple[np.ndarray, np.ndarray]:
    cells, minus, _, lengths = means

    def linear(chunk: slice, columns: np.ndarray) -> list[np.ndarray]:
        subtracted = None if minus is None else minus[chunk]
        return [fit.model.estimate(columns, cells[chunk], subtracted)[0]]

    width = noise.n_blocks if noise.influences is None else noise.influences.matrix.shape[1]
    step = max(1, _VALUES_A_CHUNK // width)
    se, df = np.empty((2, len(cells)))
    for start in range(0, len(cells), step):
        chunk = slice(start, start + step)
        found = noise.of_linear(functools.partial(linear, chunk), lengths[chunk])
        se[chunk], df[chunk] = found.se, found.df
    return se, df
