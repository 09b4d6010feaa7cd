"""Hsu's multiple comparisons with the best."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, roots_hermitenorm, roots_legendre, stdtrit

from imbalance_sk.stats._table import huynh_feldt

_NORMAL_NODES, _NORMAL_WEIGHTS = roots_hermitenorm(64)
_SCALE_NODES, _SCALE_WEIGHTS = roots_legendre(64)


def dunnett_quantile(n_others: int, df: float, alpha: float) -> float:
    """Return the one-sided critical value for the largest of `n_others` differences from one."""
    # Squaring the nodes crowds them where the error is underestimated, which decides the tail.
    nodes = (_SCALE_NODES + 1) / 2
    scales = np.sqrt(chdtri(df, 1 - nodes**2) / df)
    weights = np.outer(_SCALE_WEIGHTS * nodes, _NORMAL_WEIGHTS / _NORMAL_WEIGHTS.sum())

    def coverage(limit: float) -> float:
        below = ndtr(_NORMAL_NODES + np.sqrt(2) * limit * scales[:, None])
        return float(np.vdot(weights, below**n_others))

    bonferroni = stdtrit(df, 1 - alpha / n_others)
    return brentq(
        lambda limit: coverage(limit) - 1 + alpha, -10, 2 * abs(bonferroni) + 1, xtol=1e-5
    )


def tied_with_best(
    scores: np.ndarray, *, overlap: float, alpha: float, residual: tuple[float, float]
) -> np.ndarray:
    """Mark the candidates whose true mean may be the highest.

    Parameters
    ----------
    scores : ndarray of shape (n_candidates, n_subjects)
    overlap, alpha : float
        As in `factorial_anova`.
    residual : (mean square, degrees of freedom)
        The error to use where there is only one subject.
    """
    n_candidates, n_subjects = scores.shape
    shortfall = scores.mean(axis=1).max() - scores.mean(axis=1)
    rounding = 1e-12 * np.abs(scores).max()
    variance, df = residual
    if n_subjects > 1 and n_candidates > 1:
        deviations = scores - scores.mean(axis=0)
        deviations -= deviations.mean(axis=1, keepdims=True)
        if np.abs(deviations).max() <= rounding:
            return shortfall <= rounding
        df = (n_candidates - 1) * (n_subjects - 1)
        variance = np.vdot(deviations, deviations) / df * (1 / n_subjects + overlap)
        df *= huynh_feldt(deviations, n_candidates - 1)
    if n_candidates == 1 or not df > 0:
        return np.ones(n_candidates, dtype=bool)
    limit = dunnett_quantile(n_candidates - 1, df, alpha) * np.sqrt(2 * variance)
    return shortfall <= max(limit, rounding)
