"""imbalanced-learn's samplers on images."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from imbalance_sk._types import Estimator, Rows
from imbalance_sk.sampling._resample import resample_as_floats
from imbalance_sk.sampling._rules import check_sampler


class ImageSampler(BaseEstimator):
    """Let any imbalanced-learn sampler take images, or integers of any shape.

    The sampler gets flat floats, and its result has the input's shape and scale. Samplers that
    pick rows at random keep the dtype too.

    Parameters
    ----------
    sampler : object with `fit_resample`

    Attributes
    ----------
    sampler_ : the fitted copy of `sampler`
    sample_indices_ : ndarray
        Positions of the kept rows, where the sampler has them.

    Examples
    --------
    >>> import numpy as np
    >>> from imblearn.over_sampling import SMOTE
    >>> X = np.random.default_rng(0).integers(100, 120, (30, 8, 8), dtype=np.uint8)
    >>> images, _ = ImageSampler(SMOTE()).fit_resample(X, [0] * 20 + [1] * 10)
    >>> images.shape, float(images.max())
    ((40, 8, 8), 119.0)
    """

    def __init__(self, sampler: Estimator) -> None:
        self.sampler = sampler

    def fit(self, X: Rows, y: Rows) -> Self:
        """Run the sampler and discard its rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
        y : array-like of shape (n_rows,)

        Returns
        -------
        self
        """
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Rows, y: Rows) -> tuple[Rows, Rows]:
        """Run the sampler.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
        y : array-like of shape (n_rows,)

        Returns
        -------
        X, y
            The resampled rows and their labels.
        """
        check_sampler(self.sampler)
        self.sampler_ = clone(self.sampler)
        return resample_as_floats(self.sampler_, X, y)

    @property
    def sample_indices_(self) -> np.ndarray:
        return self.sampler_.sample_indices_
