"""How alike two candidates are, by the levels in which they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

# Weak priors on the logarithms, in units of the scores' variance: the centres and their deviation.
_USUAL_VARIANCE, _USUAL_DECAY, _USUAL_NUGGET = 1.0, 0.3, 0.02
_PRIOR_DEVIATION = 1.5
_LEAST_LOGARITHM, _MOST_LOGARITHM = -14, 6


def level_distances(n_levels: int, *, is_ordered: bool) -> np.ndarray:
    """Return distances from 0 to 1. The last row and column, for the code -1, are for no level."""
    positions = np.arange(n_levels)
    steps = np.abs(positions[:, None] - positions)
    distances = np.full((n_levels + 1, n_levels + 1), 0.5)
    distances[:-1, :-1] = steps / (n_levels - 1) if is_ordered else steps > 0
    distances[-1, -1] = 0
    return distances


@dataclass(frozen=True)
class Kernel:
    """The covariance `variance * exp(-sum(decay * distance))`, with a nugget for each candidate.

    A factor with a small decay has a small effect, and so have its interactions. The nugget stands
    for whatever belongs to one candidate alone.

    Attributes
    ----------
    distances : sequence of ndarray
        By factor, from `level_distances`.
    """

    distances: Sequence[np.ndarray]
    variance: float
    decays: np.ndarray
    nugget: float

    def among(self, codes: np.ndarray) -> np.ndarray:
        """Return the covariance matrix of candidates, given one row of level codes each."""
        exponent = np.zeros((len(codes), len(codes)))
        for table, decay, column in zip(self.distances, self.decays, codes.T, strict=True):
            exponent -= (decay * table)[column].take(column, axis=1)
        return self.variance * np.exp(exponent) + self.nugget * np.eye(len(codes))

    @classmethod
    def fitted(
        cls,
        distances: Sequence[np.ndarray],
        codes: np.ndarray,
        observed: np.ndarray,
        *,
        unit: float,
        known: np.ndarray | float = 0.0,
        shares: np.ndarray | float = 1.0,
    ) -> Self:
        """Return the kernel for which `shares * kernel + known` best explains a covariance matrix.

        It maximises the Gaussian likelihood of `observed`, under a weak prior around `unit`.
        """
        n = len(codes)
        pairs = zip(distances, codes.T, strict=True)
        apart = np.array([table[np.ix_(column, column)].ravel() for table, column in pairs])
        observed, known, own_shares = (
            observed / unit,
            known / unit,
            np.diag(shares * np.ones((n, n))),
        )
        centre = np.log([_USUAL_VARIANCE, _USUAL_NUGGET, *[_USUAL_DECAY] * len(distances)])

        def cost_and_gradient(logarithms: np.ndarray) -> tuple[float, np.ndarray]:
            variance, nugget, *decays = np.exp(logarithms)
            smooth = variance * np.exp(-(decays @ apart)).reshape(n, n) * shares
            inverse, log_determinant = _inverted(smooth + np.diag(nugget * own_shares) + known)
            explained = inverse @ observed
            misfit = inverse - explained @ inverse
            weighted = (misfit * smooth).ravel()
            by_decay = -(apart @ weighted) * decays
            gradient = np.array(
                [weighted.sum(), nugget * misfit.diagonal() @ own_shares, *by_decay]
            )
            surprise = (logarithms - centre) / _PRIOR_DEVIATION
            cost = explained.trace() + log_determinant + surprise @ surprise
            return cost / 2, gradient / 2 + surprise / _PRIOR_DEVIATION

        bounds = [(_LEAST_LOGARITHM, _MOST_LOGARITHM)] * len(centre)
        best = minimize(
            cost_and_gradient, centre, jac=True, bounds=bounds, options={"gtol": 0.05, "ftol": 1e-6}
        )
        variance, nugget, *decays = np.exp(best.x)
        return cls(distances, unit * variance, np.array(decays), unit * nugget)


def _inverted(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the inverse and the log-determinant of a positive definite matrix."""
    root, _ = lapack.dpotrf(matrix, lower=True)
    inverse_root, _ = lapack.dtrtri(root, lower=True)
    return inverse_root.T @ inverse_root, 2 * np.log(root.diagonal()).sum()
