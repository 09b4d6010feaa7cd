"""Resampling as part of a classifier."""

import inspect
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import ClassVar, Protocol, Self, cast

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from imbalance_sk._arguments import check_sample_weight, draw_seed
from imbalance_sk._delegation import WrappedClassifier
from imbalance_sk._labels import encode_labels
from imbalance_sk._rows import count_rows
from imbalance_sk._seeds import seeds_for
from imbalance_sk._types import Estimator, RandomState, Rows
from imbalance_sk.sampling._pipelines import (
    Params,
    SomeRows,
    TrainingRows,
    fit_step,
    for_last_step,
    is_stepwise,
    last_step_params,
)
from imbalance_sk.sampling._resample import resample
from imbalance_sk.sampling._rules import check_sampler, is_remedy, is_skipped
from imbalance_sk.sampling._trail import RowTrail


class StoppingNetwork(Protocol):
    """What `CNNClassifier` offers to those who resample its rows."""

    early_stopping: bool
    validation_fraction: float
    random_state: RandomState

    def _choose_validation_rows(self, X: Rows, y: Rows, sample_weight: Rows) -> np.ndarray: ...

    def _fit_after_sampler(self, X: Rows, y: Rows, params: Params) -> None: ...


class ResampledClassifier(WrappedClassifier):
    """Resample the training rows, then fit a classifier. Prediction resamples nothing.

    It is the way into `sklearn.pipeline.Pipeline`, whose steps cannot change `y`. It gives
    what imbalanced-learn's pipeline of the two gives, and tables of pandas, polars and pyarrow
    keep their columns and types. For a `CNNClassifier` that stops early, it holds the validation
    rows out before it resamples.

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
        params = _with_weights(params, sample_weight)
        self._fit_rows(TrainingRows(X, y, params, RowTrail(count_rows(X))))
        return self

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

    def _estimator_params(self, method: str, params: Params) -> Params:
        if get_config()["enable_metadata_routing"]:
            return process_routing(self, method, **params)["estimator"][method]
        if method == "fit" and "sample_weight" in params:
            _check_takes_weights(self.estimator)
        return params

    def _fit_rows(self, rows: TrainingRows) -> None:
        parts = _seeded_copy(self, self.random_state)
        sampler, rows = _resample(parts, rows)
        self._fit_estimator(parts.estimator, sampler, rows)

    def _fit_estimator(
        self, estimator: Estimator, sampler: Estimator | None, rows: TrainingRows
    ) -> None:
        fit_model(estimator, rows.passed_on(partial(self._estimator_params, "fit")))
        self.sampler_, self.estimator_ = sampler, estimator


def resample_for(model: ResampledClassifier, rows: SomeRows) -> tuple[Estimator | None, SomeRows]:
    """Do the half of `fit` that trials can share. Return the fitted sampler, and its rows."""
    return _resample(_parts_of(model), rows)


def fit_resampled(
    model: ResampledClassifier, sampler: Estimator | None, rows: TrainingRows
) -> None:
    """Do the other half of `fit`, from what `resample_for` returned."""
    model._fit_estimator(_parts_of(model).estimator, sampler, rows)


def holds_out_before_resampling(model: Estimator) -> bool:
    """Tell whether a model's validation rows are set aside before its sampler runs."""
    return stopping_network(model) is not None and any(map(is_remedy, model.get_params().values()))


def stopping_network(model: Estimator) -> StoppingNetwork | None:
    """Return the network that ends a model, seeded as for its fit, if it stops early."""
    if is_stepwise(model):
        return stopping_network(model.steps[-1][1])
    if type(model) is ResampledClassifier:
        if stopping_network(model.estimator) is None:
            return None  # without the cost of a copy
        return stopping_network(_parts_of(model).estimator)
    # Other libraries' estimators keep their own ways, so that they score as they do elsewhere.
    if hasattr(model, "_choose_validation_rows"):
        network = cast(StoppingNetwork, model)
        return network if network.early_stopping else None
    return None


def hold_out(model: Estimator, step: object, rows: SomeRows) -> SomeRows:
    """Set the validation rows of a model's network aside, if the next `step` would spoil them.

    Taken after a sampler, they would resemble training rows, and reward learning by heart.
    """
    if rows.validation is not None or not is_remedy(step):
        return rows
    network = stopping_network(model)
    if network is None:
        return rows
    params = _network_params(model, rows.params)
    if params.get("X_val") is not None:
        return rows
    weights = rows.trail.carry(params).get("sample_weight")
    return rows.holding_out(network._choose_validation_rows(rows.X, rows.y, weights))


def fit_model(model: Estimator, rows: TrainingRows) -> None:
    """Call `fit`, or go step by step where validation rows have to reach a network."""
    network = stopping_network(model)
    if network is None:
        data = [rows.X] if rows.y is None else [rows.X, rows.y]
        model.fit(*data, **rows.params)
    elif type(model) is ResampledClassifier:
        model._fit_rows(rows)
    elif is_stepwise(model):
        for name, step in model.steps[:-1]:
            rows = fit_step(model, name, step, hold_out(model, step, rows))
        fit_model(model.steps[-1][1], for_last_step(model, rows))
    elif rows.validation is None:
        model.fit(rows.X, rows.y, **rows.params)
    else:
        held = rows.validation
        validation = {"X_val": held.X, "y_val": held.y}
        if "sample_weight" in held.params:
            validation["sample_weight_val"] = held.params["sample_weight"]
        network._fit_after_sampler(rows.X, rows.y, {**rows.params, **validation})


def _network_params(model: Estimator, params: Params) -> Params:
    """Return those of a model's fit parameters that reach the network at its end."""
    if is_stepwise(model):
        return _network_params(model.steps[-1][1], last_step_params(model, params))
    if isinstance(model, ResampledClassifier):
        return _network_params(model.estimator, model._estimator_params("fit", params))
    return params


def _parts_of(model: ResampledClassifier) -> ResampledClassifier:
    """Return the seeded copy that `fit` would make, without using up a generator's next seed."""
    return _seeded_copy(model, deepcopy(model.random_state))


def _seeded_copy(model: ResampledClassifier, random_state: RandomState) -> ResampledClassifier:
    parts = clone(model).set_params(random_state=None)
    if random_state is not None:
        parts.set_params(**seeds_for(parts, draw_seed(random_state)))
    return parts


def _resample(parts: ResampledClassifier, rows: SomeRows) -> tuple[Estimator | None, SomeRows]:
    labels = column_or_1d(rows.y, warn=True)
    assert_all_finite(labels, input_name="y")
    encode_labels(rows.y)  # for its errors: a NaN among strings is by now the class "nan"
    params = dict(rows.params)
    weights = params.pop("sample_weight", None)
    if weights is not None:
        params["sample_weight"] = check_sample_weight(weights, len(labels))
    rows = replace(rows, y=labels, params=params)
    if is_skipped(parts.sampler):
        return None, rows
    sampler = check_sampler(parts.sampler)
    # `hold_out` does not look inside a subclass, whose own `fit` may have brought us here.
    rows = hold_out(ResampledClassifier(sampler, parts.estimator), sampler, rows)
    requested = {}
    if params and get_config()["enable_metadata_routing"]:
        routed = _sampler_router(parts).route_params(caller="fit", params=params)
        requested = rows.trail.carry(routed["sampler"]["fit_resample"])
    X, y = resample(sampler, rows.X, rows.y, **requested)
    return sampler, replace(rows, X=X, y=y, trail=rows.trail.after(sampler))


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
