"""Fit a pipeline's steps one at a time.

Samplers act as in imbalanced-learn's pipeline, except that per-row fit parameters follow the
rows and that integers are never left to wrap around.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeAlias, TypeVar

import numpy as np
from imblearn.pipeline import Pipeline as ResamplingPipeline
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from imbalance_sk._labels import encode_labels
from imbalance_sk._rows import count_rows, take_rows
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.sampling._integers import check_integer_input
from imbalance_sk.sampling._rules import is_sampler, is_skipped
from imbalance_sk.sampling._trail import RowTrail

Params: TypeAlias = Mapping[str, Rows]
_MOST_CLASSES_NAMED = 10


@dataclass(frozen=True)
class TrainingRows:
    """The rows that the next step of a model is fitted on."""

    X: Rows
    y: Rows
    params: Params
    """Fit parameters, for the rows at which `trail` begins."""
    trail: RowTrail
    validation: "TrainingRows | None" = None
    """Rows set aside for early stopping. Transformers change them, and samplers never see them."""

    def holding_out(self, is_held: np.ndarray) -> Self:
        """Move the marked rows to `validation`."""
        held, kept = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        validation = TrainingRows(
            take_rows(self.X, held), take_rows(self.y, held), self.params, self.trail.keeping(held)
        )
        X, y = take_rows(self.X, kept), take_rows(self.y, kept)
        return replace(self, X=X, y=y, trail=self.trail.keeping(kept), validation=validation)

    def passed_on(self, route: Callable[[Params], Params]) -> Self:
        """Return the rows for an inner estimator, whose fit parameters `route` picks."""
        params = self.trail.carry(route(self.params))
        validation = None if self.validation is None else self.validation.passed_on(route)
        trail = RowTrail(count_rows(self.X))
        return replace(self, params=params, trail=trail, validation=validation)


SomeRows = TypeVar("SomeRows", bound=TrainingRows)


def is_stepwise(model: Estimator) -> bool:
    """Tell whether a model is a pipeline whose `fit` does nothing but fit its steps in turn."""
    return type(model) in (Pipeline, ResamplingPipeline) and not model.transform_input


def as_resampling(model: Estimator) -> Estimator:
    """Return a scikit-learn pipeline that holds a sampler as imbalanced-learn's."""
    if type(model) is Pipeline and any(is_sampler(step) for _, step in model.steps):
        return ResamplingPipeline(**model.get_params(deep=False))
    return model


def fit_step(pipeline: Estimator, name: str, step: Estimator, rows: SomeRows) -> SomeRows:
    """Fit one of a pipeline's leading steps, and return the rows after it."""
    if is_skipped(step):
        return rows

    def params_for(method: str) -> Params:
        return rows.trail.carry(_step_params(pipeline, name, method, rows.params))

    if is_sampler(step):
        return _resample(step, rows, params_for("fit_resample"))
    if hasattr(step, "fit_transform"):
        X = step.fit_transform(rows.X, rows.y, **params_for("fit_transform"))
    else:
        X = step.fit(rows.X, rows.y, **params_for("fit")).transform(rows.X)
    validation = rows.validation
    if validation is not None:
        validation = replace(validation, X=step.transform(validation.X))
    return replace(rows, X=X, validation=validation)


def last_step_params(pipeline: Estimator, params: Params) -> Params:
    """Return those of a pipeline's fit parameters that are for its last step."""
    name, _ = pipeline.steps[-1]
    return _step_params(pipeline, name, "fit", params)


def for_last_step(pipeline: Estimator, rows: SomeRows) -> SomeRows:
    """Return the rows after a pipeline's leading steps, as its last step gets them."""
    return rows.passed_on(partial(last_step_params, pipeline))


def _resample(sampler: Estimator, rows: SomeRows, params: Params) -> SomeRows:
    check_integer_input(sampler, rows.X)
    try:
        X, y = sampler.fit_resample(rows.X, rows.y, **params)
    except ValueError as error:
        classes, codes = encode_labels(rows.y)
        sizes = np.bincount(codes)
        smallest = np.argsort(sizes)[:_MOST_CLASSES_NAMED]
        by_class = {classes.tolist()[i]: int(sizes[i]) for i in smallest}
        raise ValueError(
            f"{error} ({type(sampler).__name__} got these rows by class: {by_class}.)"
        ) from error
    return replace(rows, X=X, y=y, trail=rows.trail.after(sampler))


def _step_params(pipeline: Estimator, name: str, method: str, params: Params) -> Params:
    if not params:
        return {}
    if get_config()["enable_metadata_routing"]:
        return process_routing(as_resampling(pipeline), "fit", **params)[name][method]
    prefixes = tuple(f"{step}__" for step, _ in pipeline.steps)
    stray = [key for key in params if not key.startswith(prefixes)]
    if stray:
        raise ValueError(
            f"A pipeline's fit parameters must name a step, got {stray[0]!r}. "
            f"Pass {prefixes[-1]}{stray[0]}."
        )
    prefix = f"{name}__"
    return {key.removeprefix(prefix): params[key] for key in params if key.startswith(prefix)}
