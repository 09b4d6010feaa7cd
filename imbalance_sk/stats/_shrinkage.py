"""Estimates of true scores from noisy ones, with draws of what they might really be.

True scores are modelled as a Gaussian process over the factors, and so is their noise. A
difference is then believed as far as differences of its kind stand out from their noise. The
noise's full covariance is too unsteady to weigh scores by, but the draws use it.
docs/estimates.md tells more.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from imbalance_sk.stats._kernel import Kernel

# The scores' level and the blocks' differences get this many times the scores' own variance as
# their prior, so that only the data speak about them.
_UNKNOWN = 100
# The prior for the true variance is around that of the scores, and at least this part of the noise.
_LEAST_SIGNAL = 0.1
# Real scores have ridges and cliffs that no kernel foresees. With the fitted variance, real studies
# were shrunk too far: their winners were underrated, and a fifth of the costs fell outside.
_WIDENING = 2
# The noise is drawn partly from its kernel, since few rows or splits show it only roughly.
_SMOOTH_SHARE = 0.3


@dataclass(frozen=True)
class NoisyScores:
    """Some candidates' mean scores.

    Attributes
    ----------
    codes : ndarray of shape (n, n_factors)
    means : ndarray of shape (n,)
    covariance : ndarray of shape (n, n)
        That of the means' noise.
    weights : ndarray of shape (n, n_blocks)
        The weight of each block in each mean.
    """

    codes: np.ndarray
    means: np.ndarray
    covariance: np.ndarray
    weights: np.ndarray

    @property
    def shared(self) -> np.ndarray:
        """By pair of candidates, how far their noise comes from the same blocks."""
        return self.weights @ self.weights.T

    def unknowns(self, variance: float) -> np.ndarray:
        """Return the covariance that stands for an unknown level, and for unknown blocks."""
        contrasts = self.weights - self.weights.mean(axis=1, keepdims=True)
        return _UNKNOWN * variance * (1 + contrasts @ contrasts.T)


@dataclass(frozen=True)
class Shrinkage:
    """The kernels of the true scores and of their noise, and the scores' variance."""

    signal: Kernel
    noise: Kernel
    variance: float

    @classmethod
    def fitted(cls, scores: NoisyScores, distances: Sequence[np.ndarray]) -> Self:
        codes, shared, centred = scores.codes, scores.shared, scores.means - scores.means.mean()
        noise_variance = scores.covariance.diagonal().mean()
        noise = Kernel.fitted(
            distances,
            codes,
            scores.covariance,
            unit=noise_variance / shared.diagonal().mean(),
            shares=shared,
        )
        variance = centred.var() + _LEAST_SIGNAL * noise_variance
        known = shared * noise.among(codes) + scores.unknowns(variance)
        observed = np.outer(centred, centred)
        signal = Kernel.fitted(distances, codes, observed, unit=variance, known=known)
        signal = replace(
            signal, variance=_WIDENING * signal.variance, nugget=_WIDENING * signal.nugget
        )
        return cls(signal, noise, variance)

    def apply(
        self, scores: NoisyScores, untried: np.ndarray, n_draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Estimate the scored and then the untried codes.

        Returns the estimates, draws of their errors, and draws of what noise alone would make of
        the estimates. An error is drawn by playing the study through: draw true scores and noise,
        estimate the former from their sum, and take the difference.
        """
        n = len(scores.means)
        signal = self.signal.among(np.vstack([scores.codes, untried]))
        smooth_noise = scores.shared * self.noise.among(scores.codes)
        factor = cho_factor(signal[:n, :n] + smooth_noise + scores.unknowns(self.variance))
        weights = cho_solve(factor, signal[:n] + _UNKNOWN * self.variance).T

        noise = (1 - _SMOOTH_SHARE) * scores.covariance + _SMOOTH_SHARE * smooth_noise
        of_noise = weights @ gaussian_draws(noise, n_draws, rng)
        true = gaussian_draws(signal, n_draws, rng)
        level = scores.means.mean()
        estimates = level + weights @ (scores.means - level)
        return estimates, true - weights @ true[:n] - of_noise, of_noise


def gaussian_draws(covariance: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    # Duplicate candidates make the matrix singular.
    jitter = 1e-9 * covariance.diagonal().mean() * np.eye(len(covariance))
    return np.linalg.cholesky(covariance + jitter) @ rng.normal(size=(len(covariance), n_draws))
