"""A model fitted to observations, with its error terms."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from imbalance_sk._model_matrix import Term, model_terms
from imbalance_sk.stats._balanced import BalancedGrid, is_balanced
from imbalance_sk.stats._leakage import inspect_omitted
from imbalance_sk.stats._least_squares import LeastSquares, within_blocks
from imbalance_sk.stats._observations import Observations


class Variation(NamedTuple):
    ss: float
    df: int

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


@functools.lru_cache(maxsize=2)
def _shared_geometry(
    codes: bytes,
    blocks: bytes,
    n_levels: tuple[int, ...],
    terms: tuple[Term, ...],
    added: Term | None,
) -> LeastSquares:
    runs = np.frombuffer(codes, np.intp).reshape(-1, len(n_levels))
    return LeastSquares(runs, np.frombuffer(blocks, np.intp), n_levels, terms, added)


def least_squares(seen: Observations, terms: list[Term], added: Term | None = None) -> LeastSquares:
    """Return the design's geometry, which all metrics of a study share."""
    codes, blocks = (a.astype(np.intp).tobytes() for a in (seen.codes, seen.blocks))
    return _shared_geometry(codes, blocks, seen.n_levels, tuple(terms), added)


class Fit:
    """Splits the variation within subjects into effects, lack of fit and error.

    With `guard`, it allows for omitted interactions; each row must then be a cell of its own.
    """

    def __init__(
        self,
        seen: Observations,
        order: int,
        *,
        replicate: bool,
        guard: bool,
        overlap: float,
        alpha: float,
    ) -> None:
        self.seen, self.replicate, self.alpha = seen, replicate, alpha
        n_rows, self.n_subjects = seen.response.shape
        # Nadeau and Bengio's correction for training sets that overlap.
        self.inflation = 1 + self.n_subjects * overlap
        self.terms = model_terms(len(seen.n_levels), order)
        self.leaks, self.added = False, None
        self.model: BalancedGrid | LeastSquares
        if is_balanced(seen.codes, seen.blocks, seen.n_levels):
            self.model = BalancedGrid(seen.codes, seen.n_levels, self.terms)
        else:
            self.model = least_squares(seen, self.terms)
            if guard:
                self.leaks, self.added = inspect_omitted(self.model, seen, order, alpha)
            if self.added:
                self.model = least_squares(seen, self.terms, self.added)

        self._noise_floor = seen.noise_floor
        centred = within_blocks(seen.response, seen.blocks)
        means = centred.mean(axis=1, keepdims=True)
        explained = self.model.explained(means)
        self.residuals = centred - explained
        self.total = self.sum_of_squares(centred)
        free_rows = n_rows - int(seen.blocks.max()) - 1
        self.residual = Variation(
            self.sum_of_squares(self.residuals), free_rows * self.n_subjects - self.model.rank
        )
        self.lack_of_fit = Variation(
            self.n_subjects * self.sum_of_squares(means - explained), free_rows - self.model.rank
        )

    def sum_of_squares(self, values: np.ndarray) -> float:
        total = float(np.vdot(values, values))
        return total if total > self._noise_floor else 0.0

    def estimate(self, cells: np.ndarray, minus: np.ndarray | None = None) -> Estimates:
        """Return marginal means, or differences of them. A code of -1 averages over a factor."""
        by_subject, variance = self.model.estimate(self.seen.response, cells, minus)
        value = by_subject.mean(axis=1)
        n = self.n_subjects
        if self.replicate:
            spread = np.square(by_subject - value[:, None]).sum(axis=1)
            spread[~(spread > self._noise_floor * variance)] = np.nan
            se, df = np.sqrt(spread / max(n - 1, 1) / n * self.inflation), n - 1
        else:
            se, df = np.sqrt(variance * self.residual.mean_square), self.residual.df
        own = Estimates(
            value + (self.seen.offset if minus is None else 0), se, np.full(len(se), df)
        )
        if not self.leaks:
            return own
        # What leaks in is the same on every subject, so their spread cannot show it.
        se = np.sqrt(variance * self.lack_of_fit.mean_square / n)
        misfit = Estimates(own.value, se, np.full(len(se), self.lack_of_fit.df))
        wider = misfit.margin(self.alpha) > own.margin(self.alpha)
        return Estimates(
            own.value, np.where(wider, misfit.se, own.se), np.where(wider, misfit.df, own.df)
        )
