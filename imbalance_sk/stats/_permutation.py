"""Permutation tests of aligned responses (Freedman and Lane), within blocks."""

import numpy as np

from imbalance_sk.stats._fit import Fit, least_squares

# Permutations are drawn in batches that fit the processor's cache.
_VALUES_A_BATCH = 2**18


def permutation_p_values(fit: Fit, n_permutations: int, rng: np.random.Generator) -> np.ndarray:
    p_values = np.full(len(fit.terms), np.nan)
    if np.isnan(fit.residual.mean_square):
        return p_values
    model = least_squares(fit.data, fit.terms)
    by_block = np.argsort(fit.data.blocks, kind="stable")
    basis, residuals = model.basis[by_block], fit.residuals[by_block, 0]
    coordinates = model.basis.T @ fit.data.response[:, 0]
    sizes = np.bincount(fit.data.blocks)
    spans = [np.arange(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]

    directions = {i: model.directions[term] for i, term in enumerate(fit.terms) if model.df[term]}
    # An aligned response keeps one effect and the residuals; all other effects are removed.
    aligned = {i: residuals + basis @ (d @ (d.T @ coordinates)) for i, d in directions.items()}

    def statistic(i: int, orders: np.ndarray) -> np.ndarray:
        """Return effect i's F, up to a constant, for each order of the rows."""
        explained = aligned[i].take(orders) @ basis
        total = aligned[i] @ aligned[i]
        error = np.maximum(total - np.square(explained).sum(axis=1), 1e-14 * total)
        return np.square(explained @ directions[i]).sum(axis=1) / error

    observed = {i: statistic(i, np.arange(len(basis))[None])[0] for i in directions}
    as_extreme = dict.fromkeys(directions, 0)
    batch = max(32, _VALUES_A_BATCH // len(basis))
    for start in range(0, n_permutations, batch):
        n = min(batch, n_permutations - start)
        orders = np.hstack([rng.permuted(np.tile(span, (n, 1)), axis=1) for span in spans])
        for i in directions:
            # An order that ties with the observed one must count, whatever the rounding.
            limit = observed[i] * (1 - 1e-9) - 1e-18
            as_extreme[i] += int((statistic(i, orders) >= limit).sum())
    for i, count in as_extreme.items():
        p_values[i] = (count + 1) / (n_permutations + 1)
    return p_values
