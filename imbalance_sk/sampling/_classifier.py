"""Resampling as part of a classifier."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import ClassVar, Self

from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from imbalance_sk._arguments import check_sample_weight, draw_seed
from imbalance_sk._delegation import WrappedClassifier
from imbalance_sk._labels import encode_labels
from imbalance_sk._seeds import seeds_for
from imbalance_sk._types import Estimator, RandomState, Rows
from imbalance_sk.sampling._resample import resample
from imbalance_sk.sampling._rules import check_sampler, is_skipped
from imbalance_sk.sampling._trail import RowTrail

Resampled = tuple[Estimator | None, Rows, Rows, dict[str, Rows]]
"""The fitted sampler, its rows and labels, and the fit parameters for those rows."""


class ResampledClassifier(WrappedClassifier):
    """Resample the training rows, then fit a classifier. Prediction resamples nothing.

    It is the way into `sklearn.pipeline.Pipeline`, whose steps cannot change `y`. It gives
    what imbalanced-learn's pipeline of the two gives, and tables of pandas, polars and pyarrow
    keep their columns and types.

    Parameters
    ----------
    sampler : object with `fit_resample`, None or "passthrough"
        It takes images, flat `uint8` arrays among them, as it would inside `ImageSampler`.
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

    # Tells a search to seed this `random_state`, and to leave those of the parts to it.
    _seeds_its_parts = True
    # Under metadata routing, the estimator asks for weights, as it does in a pipeline.
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED}
    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}

    def __init__(
        self,
        sampler: Estimator | str | None,
        estimator: Estimator,
        *,
        random_state: RandomState = None,
    ) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Rows, y: Rows, sample_weight: Rows = None, **params: Rows) -> Self:
        """Resample, then fit the estimator.

        Parameters
        ----------
        X : array, table, sparse matrix or images
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), default=None
            It follows picked rows, and is refused where rows are synthesised.
        **params : dict
            For the estimator's `fit`, or under metadata routing for whichever part asks. Those
            with one value a row are treated as `sample_weight` is. The others, and validation
            data such as `eval_set` and `X_val`, arrive as given.

        Returns
        -------
        self
        """
        parts = _seeded_copy(self, self.random_state)
        params = _with_weights(params, sample_weight)
        return self._fit_rows(parts.estimator, *_resample(parts, X, y, params))

    def score(self, X: Rows, y: Rows, sample_weight: Rows = None, **params: Rows) -> float:
        """Call `score` of the fitted estimator.

        Parameters
        ----------
        X : array, table, sparse matrix or images
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), default=None
        **params : dict
            For the estimator's `score`.

        Returns
        -------
        float
            Accuracy, for most classifiers.
        """
        routed = self._estimator_params("score", _with_weights(params, sample_weight))
        return self._fitted().score(X, y, **routed)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say how metadata reaches the sampler and the estimator.

        Returns
        -------
        MetadataRouter
        """
        methods = MethodMapping().add(caller="fit", callee="fit")
        methods.add(caller="score", callee="score")
        return _sampler_router(self).add(estimator=self.estimator, method_mapping=methods)

    def _estimator_params(self, method: str, params: Mapping[str, Rows]) -> Mapping[str, Rows]:
        if get_config()["enable_metadata_routing"]:
            return process_routing(self, method, **params)["estimator"][method]
        if method == "fit" and "sample_weight" in params:
            _check_takes_weights(self.estimator)
        return params

    def _fit_rows(
        self,
        estimator: Estimator,
        sampler: Estimator | None,
        X: Rows,
        y: Rows,
        params: Mapping[str, Rows],
    ) -> Self:
        estimator.fit(X, y, **self._estimator_params("fit", params))
        self.sampler_, self.estimator_ = sampler, estimator
        return self


def resample_for(model: ResampledClassifier, X: Rows, y: Rows, **fit_params: Rows) -> Resampled:
    """Do the half of `fit` that models with the same sampler and seed have in common.

    Parameters
    ----------
    model : ResampledClassifier
        It stays as it is, and its estimator has no bearing on the result.
    X, y, **fit_params
        As for `fit`.

    Returns
    -------
    sampler, X, y, params
        The fitted sampler, its rows and labels, and the fit parameters for those rows.
    """
    # Both halves draw from a copy of a generator, and so get the one seed that `fit` draws.
    return _resample(_seeded_copy(model, deepcopy(model.random_state)), X, y, fit_params)


def fit_resampled(
    model: ResampledClassifier,
    sampler: Estimator | None,
    X: Rows,
    y: Rows,
    params: Mapping[str, Rows],
) -> None:
    """Do the other half of `fit`.

    Parameters
    ----------
    model : ResampledClassifier
        It is fitted in place.
    sampler, X, y, params
        What `resample_for` returned.
    """
    estimator = _seeded_copy(model, deepcopy(model.random_state)).estimator
    model._fit_rows(estimator, sampler, X, y, params)


def _seeded_copy(model: ResampledClassifier, random_state: RandomState) -> ResampledClassifier:
    parts = clone(model).set_params(random_state=None)
    if random_state is not None:
        parts.set_params(**seeds_for(parts, draw_seed(random_state)))
    return parts


def _resample(parts: Estimator, X: Rows, y: Rows, params: Mapping[str, Rows]) -> Resampled:
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    encode_labels(y)  # for its errors: a NaN among strings is by now the class "nan"
    params = dict(params)
    if (weights := params.pop("sample_weight", None)) is not None:
        params["sample_weight"] = check_sample_weight(weights, len(labels))
    if is_skipped(parts.sampler):
        return None, X, labels, params
    check_sampler(parts.sampler)
    requested = {}
    if params and get_config()["enable_metadata_routing"]:
        routed = _sampler_router(parts).route_params(caller="fit", params=params)
        requested = routed["sampler"]["fit_resample"]
    X, kept_labels = resample(parts.sampler, X, labels, **requested)
    return parts.sampler, X, kept_labels, RowTrail(len(labels)).after(parts.sampler).carry(params)


def _sampler_router(model: Estimator) -> MetadataRouter:
    router = MetadataRouter(owner=model)
    if not is_skipped(model.sampler):
        methods = MethodMapping().add(caller="fit", callee="fit_resample")
        router.add(sampler=model.sampler, method_mapping=methods)
    return router


def _with_weights(params: dict[str, Rows], sample_weight: Rows) -> dict[str, Rows]:
    return params if sample_weight is None else {**params, "sample_weight": sample_weight}


def _check_takes_weights(estimator: Estimator) -> None:
    parameters = inspect.signature(estimator.fit).parameters.values()
    takes_any_name = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if not (has_fit_parameter(estimator, "sample_weight") or takes_any_name):
        raise ValueError(
            f"sample_weight was passed, but {type(estimator).__name__}.fit takes none. "
            "Leave it out, or use an estimator that does."
        )
