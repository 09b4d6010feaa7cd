"""imbalanced-learn's samplers on images."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from imbalance_sk._labels import label_vector
from imbalance_sk._rows import check_row_counts, take_rows
from imbalance_sk.sampling._rules import dtypes_of, ignores_features, is_sampler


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

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def fit(self, X: Any, y: Any) -> Self:
        """Run the sampler and discard its rows."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the resampled `X` and `y`."""
        if not is_sampler(self.sampler):
            raise TypeError(
                f"sampler must be an object with fit_resample, such as SMOTE(), got "
                f"{self.sampler!r}."
            )
        self.sampler_ = clone(self.sampler)
        if ignores_features(self.sampler_):
            labels = label_vector(y)
            check_row_counts(X, len(labels))
            self.sampler_.fit_resample(np.arange(len(labels))[:, None], labels)
            return take_rows(X, self.sample_indices_), take_rows(y, self.sample_indices_)
        if not (hasattr(X, "iloc") or sparse.issparse(X)):
            X = np.asarray(X)
        if X.ndim <= 2:
            return self.sampler_.fit_resample(_as_floats(X), y)
        rows, labels = self.sampler_.fit_resample(_as_floats(X).reshape(len(X), -1), y)
        return rows.reshape(-1, *X.shape[1:]), labels

    @property
    def sample_indices_(self) -> np.ndarray:
        return self.sampler_.sample_indices_


def _as_floats(X: Any) -> Any:
    dtypes = dtypes_of(X)
    if hasattr(X, "iloc") and X.ndim == 2:
        return X.astype(dict.fromkeys(X.select_dtypes("integer"), float))
    if any(dtype.kind in "biu" or dtype == np.float16 for dtype in dtypes):
        return X.astype(np.result_type(*dtypes, np.float32))
    return X
