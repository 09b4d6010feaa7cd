"""The determinant that a D-optimal design makes large, and how an exchange of runs changes it."""

import numpy as np

LEAST_GAIN = 1 + 1e-6
# Lets the search start from a design that cannot yet estimate the model.
_RIDGE = 1e-4


def information(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows + _RIDGE * np.eye(rows.shape[1])


def determinant_ratios(
    new_variance: np.ndarray, old_variance: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Fedorov's formula for a new run in an old one's place, from the predictions at the two."""
    # Rounded so that ties, which are many, do not hang on the last bits of a matrix product.
    return np.round((1 + new_variance) * (1 - old_variance) + covariance**2, 7)
