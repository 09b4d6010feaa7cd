"""Regular two-level fractions.

Each factor is a vector of bits, and its level in a run is the parity of that vector with the
run's number. Effects up to order k are orthogonal when no 2k vectors sum to zero.
"""

import math

import numpy as np

_MOST_ATTEMPTS = 512


def regular_fraction(n_factors: int, n_runs: int, order: int) -> np.ndarray | None:
    """Return an orthogonal fraction of the highest resolution found, or None."""
    n_bits = n_runs.bit_length() - 1
    if n_runs != 2**n_bits or n_bits >= n_factors:
        return None
    best = None
    for resolution in range(2 * order + 1, n_factors + 1):
        if (vectors := _independent_vectors(n_factors, n_bits, resolution)) is None:
            break
        best = vectors
    if best is None:
        return None
    return (np.bitwise_count(np.arange(n_runs)[:, None] & np.array(best)) % 2).astype(np.intp)


def _independent_vectors(n_factors: int, n_bits: int, resolution: int) -> list[int] | None:
    """Find vectors of which any `resolution - 1` are independent."""
    if resolution % 2 == 0:
        # Folding over a design of odd resolution raises it by one.
        half = _independent_vectors(n_factors - 1, n_bits - 1, resolution - 1)
        return None if half is None else [2 * vector + 1 for vector in (0, *half)]
    size = 2**n_bits
    if sum(math.comb(n_factors, k) for k in range(resolution // 2 + 1)) > size:
        return None
    everything = np.arange(size)
    # Powers of x modulo a polynomial give the cyclic codes, among them the largest fractions.
    for polynomial in range(size + 1, 2 * size, 2)[:_MOST_ATTEMPTS]:
        fewest_addends = np.where(everything == 0, 0, resolution)
        vectors: list[int] = []
        power = 1
        while (free := fewest_addends > resolution - 2).any():
            vectors.append(power if free[power] else int(free.argmax()))
            if len(vectors) == n_factors:
                return vectors
            with_new = fewest_addends[everything ^ vectors[-1]] + 1
            fewest_addends = np.minimum(fewest_addends, with_new)
            power = min(2 * power, 2 * power ^ polynomial)
    return None
