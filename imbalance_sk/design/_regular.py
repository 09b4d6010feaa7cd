"""Regular two-level fractions.

Each factor is a vector of bits, and its level in a run is the parity of that vector with the
run's number. Effects up to order k are orthogonal when no 2k vectors sum to zero.
"""

import math

import numpy as np

# Each polynomial costs a pass over all runs, and the useful ones come early.
_MOST_POLYNOMIALS = 512


def regular_fraction(n_factors: int, n_runs: int, order: int) -> np.ndarray | None:
    """Return an orthogonal fraction of the highest resolution found, or None."""
    n_bits = n_runs.bit_length() - 1
    if n_runs != 2**n_bits or n_bits >= n_factors:
        return None
    best = None
    for resolution in range(2 * order + 1, n_factors + 1):
        vectors = _independent_vectors(n_factors, n_bits, resolution)
        if vectors is None:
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
        if half is None:
            return None
        return [2 * vector + 1 for vector in (0, *half)]
    size = 2**n_bits
    # Hamming's bound: the sums of few vectors must all differ, so they must fit among the runs.
    if sum(math.comb(n_factors, k) for k in range(resolution // 2 + 1)) > size:
        return None
    for polynomial in range(size + 1, 2 * size, 2)[:_MOST_POLYNOMIALS]:
        vectors = _choose_greedily(n_factors, size, resolution, polynomial)
        if vectors is not None:
            return vectors
    return None


def _choose_greedily(
    n_factors: int, size: int, resolution: int, polynomial: int
) -> list[int] | None:
    """Take the next power of x modulo `polynomial` if it keeps the resolution, or any that does.

    Such powers give the cyclic codes, among them the largest fractions.
    """
    everything = np.arange(size)
    # By vector, the fewest chosen vectors that sum to it.
    fewest_addends = np.where(everything == 0, 0, resolution)
    vectors: list[int] = []
    power = 1
    while len(vectors) < n_factors:
        is_free = fewest_addends > resolution - 2
        if not is_free.any():
            return None
        vector = power if is_free[power] else int(is_free.argmax())
        vectors.append(vector)
        fewest_addends = np.minimum(fewest_addends, fewest_addends[everything ^ vector] + 1)
        power *= 2
        if power >= size:
            power ^= polynomial
    return vectors
