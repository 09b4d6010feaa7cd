"""Candidates against the best one: who is tied with it, and how much its score flatters."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, roots_hermitenorm

from imbalance_sk.stats._estimates import Estimates, Variation
from imbalance_sk.stats._influences import Influences
from imbalance_sk.stats._noise import Noise

_NODES, _WEIGHTS = roots_hermitenorm(64)
_DRAWS = 400


@functools.lru_cache(maxsize=256)
def dunnett_quantile(n_others: int, alpha: float) -> float:
    """Return the one-sided critical value for the largest of `n_others` differences from one."""

    def coverage(limit: float) -> float:
        return float(_WEIGHTS @ ndtr(_NODES + np.sqrt(2) * limit) ** n_others / _WEIGHTS.sum())

    return brentq(lambda limit: coverage(limit) - 1 + alpha, -10, 20, xtol=1e-6)


@dataclass(frozen=True)
class Contest:
    """Candidates' scores, to be compared with each other.

    Attributes
    ----------
    scores : ndarray of shape (n_candidates, n_blocks)
        NaN where a candidate has not run.
    influences : Influences or None
    overlap : float
    one_split : bool
    leftover : Variation
        What varies between fits, for comparisons on one block.
    """

    scores: np.ndarray
    influences: Influences | None
    overlap: float
    one_split: bool
    leftover: Variation

    @functools.cached_property
    def _ran(self) -> np.ndarray:
        return ~np.isnan(self.scores)

    def _noise(self, blocks: np.ndarray) -> tuple[np.ndarray, Noise]:
        """Return the candidates that ran on all of some blocks, and their noise there."""
        members = np.flatnonzero(self._ran[:, blocks].all(axis=1))
        return members, Noise(
            self.scores[np.ix_(members, blocks)],
            self.influences and self.influences.select(members, blocks),
            self.overlap,
            one_split=self.one_split,
            pooled=self.leftover if len(blocks) == 1 else None,
        )

    def shortfalls(self, best: int) -> Estimates:
        """Return by how much `best` beats each candidate, on the blocks that they share."""
        value, se, df = np.full((3, len(self.scores)), np.nan)
        patterns, pattern_of = np.unique(self._ran & self._ran[best], axis=0, return_inverse=True)
        for i in np.flatnonzero(patterns.any(axis=1)):
            members, noise = self._noise(np.flatnonzero(patterns[i]))
            others = np.flatnonzero(pattern_of.ravel() == i)
            first, second = np.searchsorted(members, best), np.searchsorted(members, others)
            columns = None if noise.influences is None else noise.influences.matrix
            found = noise.of_contrasts(
                noise.scores[first] - noise.scores[second],
                None if columns is None else columns[first] - columns[second],
                np.full(len(others), 2),
            )
            value[others], se[others], df[others] = found.value, found.se, found.df
        return Estimates(value, se, df)

    def ties(self, best: int, alpha: float) -> np.ndarray:
        """Mark the candidates whose true mean may be the highest, by Hsu's comparisons."""
        shortfalls = self.shortfalls(best)
        n_distinct = len(np.unique(np.nan_to_num(self.scores, nan=np.inf), axis=0))
        # Each pair has its own variance, so Dunnett's level is applied to its own t distribution.
        level = ndtr(-dunnett_quantile(max(n_distinct - 1, 1), alpha))
        limits = shortfalls.margin(2 * level)
        untested = self.scores.shape[1] == 1 and np.isnan(self.leftover.mean_square)
        limits[np.isnan(limits)] = np.inf if untested else 0
        rounding = 1e-12 * np.nanmax(np.abs(self.scores))
        return ~(shortfalls.value > np.maximum(limits, rounding))

    def mean_of(self, candidate: int) -> Estimates:
        members, noise = self._noise(np.flatnonzero(self._ran[candidate]))
        row = np.searchsorted(members, [candidate])
        columns = None if noise.influences is None else noise.influences.matrix[row]
        return noise.of_contrasts(noise.scores[row], columns, np.ones(1))

    def optimism(self, best: int) -> float:
        """Return what picking the highest mean adds to it, over redraws of the rows and fits."""
        rng = np.random.default_rng(0)
        n_blocks = self._ran.sum(axis=1, keepdims=True)
        _, noise = self._noise(np.flatnonzero(self._ran[best]))
        # Candidates that scored alike everywhere are one model under two names.
        scores = np.nan_to_num(self.scores, nan=np.inf)
        distinct = np.unique(scores, axis=0, return_index=True)[1]
        moves = rng.normal(size=(len(distinct), _DRAWS))
        moves *= np.sqrt(noise.pooled_variance * noise.fit_share)
        if self.influences is not None:
            by_unit = self.influences.by_unit(self.influences.matrix[distinct])
            # A candidate that left the race is given the noise of one that ran on every block.
            by_unit /= np.sqrt(n_blocks[distinct] * n_blocks[best])
            if by_unit.shape[1] > len(by_unit):
                values, vectors = np.linalg.eigh(by_unit @ by_unit.T)
                by_unit = vectors * np.sqrt(values.clip(0))
            moves += by_unit @ rng.normal(size=(by_unit.shape[1], _DRAWS))
        moves = np.hstack([moves, -moves])
        shared = self._ran & self._ran[best]
        gaps = np.where(shared, self.scores - self.scores[best], 0).sum(axis=1)
        means = np.where(shared.any(axis=1), gaps / shared.sum(axis=1).clip(1), -np.inf)
        # Whoever lost the race did not truly lead.
        winners = (means[distinct, None].clip(max=0) + moves).argmax(axis=0)
        return max(float(moves[winners, np.arange(2 * _DRAWS)].mean()), 0.0)
