"""Resampling as part of a classifier."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, assert_all_finite, column_or_1d, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from imbalance_sk._arguments import check_sample_weight, draw_seed
from imbalance_sk._delegation import DelegatedPrediction
from imbalance_sk._seeds import seeds_for
from imbalance_sk.sampling._images import ImageSampler
from imbalance_sk.sampling._rules import is_skipped, lost_rows_error, source_rows


class ResampledClassifier(DelegatedPrediction, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Resample the training rows, then fit a classifier. Prediction resamples nothing.

    It is the way into `sklearn.pipeline.Pipeline`, whose steps cannot change `y`.

    Parameters
    ----------
    sampler : object with `fit_resample`, None or "passthrough"
        It takes images as it would inside `ImageSampler`.
    estimator : classifier
    random_state : int, RandomState or Generator, default=None
        If given, it seeds whichever of the two has no seed of its own.

    Attributes
    ----------
    sampler_, estimator_ : the fitted copies
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from imbalance_sk import RatioSubsampler
    >>> model = ResampledClassifier(RatioSubsampler(1), GaussianNB())
    >>> model.fit([[0], [1], [2], [8], [9]], [0, 0, 0, 1, 1]).estimator_.class_count_
    array([2., 2.])
    """

    def __init__(self, sampler: Any, estimator: Any, *, random_state: Any = None) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit. `sample_weight` follows picked rows, and is refused where rows are synthesised."""
        parts = _seeded_copy(self, sample_weight)
        return self._fit_rows(parts.estimator, *_resample(parts.sampler, X, y, sample_weight))

    def _fit_rows(
        self, estimator: Any, sampler: Any, X: Any, y: Any, params: dict[str, Any]
    ) -> Self:
        self.estimator_ = estimator.fit(X, y, **params)
        self.sampler_ = sampler
        return self

    def _template(self) -> Any:
        return getattr(self, "estimator_", self.estimator)

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def resample_for(
    model: ResampledClassifier, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Any, Any, Any, dict[str, Any]]:
    """Do the half of `fit` that models with the same sampler and seed have in common.

    Returns the fitted sampler, its rows and labels, and their fit parameters.
    """
    return _resample(_seeded_copy(model).sampler, X, y, sample_weight)


def fit_resampled(
    model: ResampledClassifier, sampler: Any, X: Any, y: Any, params: dict[str, Any]
) -> None:
    """Do the other half of `fit`, on what `resample_for` returned."""
    estimator = _seeded_copy(model, params.get("sample_weight")).estimator
    model._fit_rows(estimator, sampler, X, y, params)


def _seeded_copy(model: ResampledClassifier, sample_weight: Any = None) -> ResampledClassifier:
    if sample_weight is not None and not has_fit_parameter(model.estimator, "sample_weight"):
        raise ValueError(
            f"sample_weight was passed, but {type(model.estimator).__name__}.fit takes "
            "none. Leave it out, or use an estimator that does."
        )
    parts = clone(model)
    if model.random_state is not None:
        parts.set_params(**seeds_for(parts, draw_seed(model.random_state)))
    return parts


def _resample(
    sampler: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[Any, Any, Any, dict[str, Any]]:
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    params = {}
    if sample_weight is not None:
        params["sample_weight"] = check_sample_weight(sample_weight, len(labels))
    if is_skipped(sampler):
        return None, X, labels, params
    wrapper = ImageSampler(sampler)
    X, labels = wrapper.fit_resample(X, labels)
    kept = source_rows(wrapper.sampler_)
    if params and kept is None:
        raise lost_rows_error("sample_weight", repr(wrapper.sampler_))
    return wrapper.sampler_, X, labels, {name: values[kept] for name, values in params.items()}
