"""Prediction methods that a meta-estimator passes on to the estimator it has fitted."""

from collections.abc import Callable
from typing import Protocol

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from imbalance_sk._types import Estimator, Rows


class Wrapper(Protocol):
    def _template(self) -> Estimator:
        """Return the estimator to ask which methods exist, before or after fitting."""

    def _fitted(self) -> Estimator:
        """Return the estimator to call, or raise if there is none."""


def delegated(name: str) -> Callable[..., Rows]:
    """Return a method that exists only where the inner estimator has one called `name`."""

    def method(self: Wrapper, X: Rows) -> Rows:
        return getattr(self._fitted(), name)(X)

    def inner_has_it(self: Wrapper) -> bool:
        return getattr(self._template(), name) is not None

    method.__name__ = name
    method.__doc__ = f"""Call `{name}` of the fitted estimator.

        Parameters
        ----------
        X : as for `fit`

        Returns
        -------
        What the estimator returns.
        """
    return available_if(inner_has_it)(method)


def delegated_attribute(name: str) -> property:
    return property(lambda self: getattr(self._fitted(), name))


class DelegatedPrediction:
    """The members that every meta-estimator here passes on. It must be a `Wrapper`."""

    predict = delegated("predict")
    predict_proba = delegated("predict_proba")
    predict_log_proba = delegated("predict_log_proba")
    decision_function = delegated("decision_function")
    classes_ = delegated_attribute("classes_")
    n_features_in_ = delegated_attribute("n_features_in_")
    feature_names_in_ = delegated_attribute("feature_names_in_")


class WrappedClassifier(DelegatedPrediction, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier that fits its `estimator` as `estimator_`, and takes the same inputs."""

    estimator: Estimator
    estimator_: Estimator

    def _template(self) -> Estimator:
        return getattr(self, "estimator_", self.estimator)

    def _fitted(self) -> Estimator:
        check_is_fitted(self)
        return self.estimator_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
