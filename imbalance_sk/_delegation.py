"""Prediction methods that a meta-estimator passes on to the estimator it has fitted."""

from collections.abc import Callable
from typing import Any

from sklearn.utils.metaestimators import available_if


def delegated(name: str) -> Any:
    """Return a method that exists only where the inner estimator has one called `name`.

    The owner has `_template()`, the estimator to ask before or after fitting, and
    `_fitted()`, which raises if there is none to call.
    """

    def method(self: Any, X: Any) -> Any:
        return getattr(self._fitted(), name)(X)

    method.__name__ = name
    method.__doc__ = f"Call `{name}` of the fitted estimator."
    return available_if(inner_has(name))(method)


def inner_has(name: str) -> Callable[[Any], bool]:
    return lambda self: getattr(self._template(), name) is not None


def delegated_attribute(name: str) -> Any:
    return property(lambda self: getattr(self._fitted(), name))


class DelegatedPrediction:
    """The members that every meta-estimator here passes on; see `delegated` for what it needs."""

    predict = delegated("predict")
    predict_proba = delegated("predict_proba")
    predict_log_proba = delegated("predict_log_proba")
    decision_function = delegated("decision_function")
    classes_ = delegated_attribute("classes_")
    n_features_in_ = delegated_attribute("n_features_in_")
    feature_names_in_ = delegated_attribute("feature_names_in_")
