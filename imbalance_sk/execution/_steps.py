"""Fit a pipeline step by step, so that trials can take up from a shared stage.

Samplers act as in imbalanced-learn's pipeline, except that per-row fit parameters follow the
rows and that integers are never left to wrap around. The sampler of a `ResampledClassifier` that
ends the model counts as one more step, after the pipeline's leading ones.
"""

import contextlib
import copy
import time
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from imblearn.pipeline import Pipeline as ResamplingPipeline
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from imbalance_sk._labels import encode_labels
from imbalance_sk._rows import count_rows, has_rows
from imbalance_sk._runtime import note_runtime, noting_runtime
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.sampling import (
    ResampledClassifier,
    RowTrail,
    check_integer_input,
    fit_resampled,
    is_sampler,
    is_skipped,
    resample_for,
)


@dataclass(frozen=True)
class Stage:
    """The data after a pipeline's first `depth` steps."""

    X: Rows
    y: Rows
    params: dict[str, Rows]
    """Fit parameters, for the rows at which `trail` begins."""
    trail: RowTrail
    depth: int = 0
    fitted: tuple[Estimator | None, ...] = ()
    X_test: Rows = None
    fit_seconds: float = 0.0
    test_seconds: float = 0.0
    keeps_steps_fresh: bool = False
    """Whether a scorer will use the fitted steps, and must be the first to."""
    has_all_rows: bool = False
    """Whether `X` is not one split's training rows, but all."""
    runtime: dict[str, str] = field(default_factory=dict)
    """What the networks among the fitted steps ran on."""

    def copy(self) -> Self:
        """Copy all that a later step or a scorer could change."""
        by_row = {k: v for k, v in self.params.items() if has_rows(v, self.trail.n_given)}
        X, y, X_test, fitted, by_row = copy.deepcopy(
            (self.X, self.y, self.X_test, self.fitted, by_row)
        )
        return replace(self, X=X, y=y, X_test=X_test, fitted=fitted, params=self.params | by_row)

    def can_be_copied(self) -> bool:
        try:
            self.copy()
        except Exception:  # a generator, an open file, or a tensor in a graph
            return False
        return True


def is_stepwise(model: Estimator) -> bool:
    return type(model) in (Pipeline, ResamplingPipeline) and not model.transform_input


def final_part(model: Estimator) -> tuple[int, Estimator]:
    """Return the number of a model's leading pipeline steps, and the estimator after them."""
    return (len(model.steps) - 1, model.steps[-1][1]) if is_stepwise(model) else (0, model)


def at_last_step(fitted: Estimator, X: Rows) -> tuple[Estimator, Rows]:
    """Return a fitted model's last step, and new rows as that step sees them."""
    n_leading, last = final_part(fitted)
    if last is fitted or is_skipped(last):
        return fitted, X
    for _, step in fitted.steps[:n_leading]:
        if not (is_sampler(step) or is_skipped(step)):
            X = step.transform(X)
    return at_last_step(last, X)


def holds_sampler(estimator: Estimator) -> bool:
    return type(estimator) is ResampledClassifier and not is_skipped(estimator.sampler)


def as_resampling(model: Estimator) -> Estimator:
    """Return a scikit-learn pipeline that holds a sampler as imbalanced-learn's."""
    if type(model) is Pipeline and any(is_sampler(step) for _, step in model.steps):
        return ResamplingPipeline(**model.get_params(deep=False))
    return model


def check_samplers(model: Estimator, X: Rows) -> None:
    """Refuse a sampler that `X` reaches unchanged and that would corrupt it."""
    for _, step in model.steps if isinstance(model, Pipeline) else ():
        if is_sampler(step) and not hasattr(step, "sampler"):
            check_integer_input(step, X)
        elif not is_skipped(step):
            return check_samplers(step, X)
    return None


def advance(model: Estimator, stage: Stage, depth: int) -> Stage:
    """Fit the steps from `stage.depth` up to `depth`."""
    with noting_runtime() as runtime:
        note_runtime(stage.runtime)
        stage = _fit_steps(model, stage, depth)
    return replace(stage, runtime=runtime)


def _fit_steps(model: Estimator, stage: Stage, depth: int) -> Stage:
    n_leading, last = final_part(model)
    for name, step in model.steps[stage.depth : min(depth, n_leading)] if n_leading else ():
        if is_sampler(step):
            stage = _resample(step, stage, _step_params(model, name, "fit_resample", stage))
        elif not is_skipped(step):
            if hasattr(step, "fit_transform"):
                params = _step_params(model, name, "fit_transform", stage)
                X = step.fit_transform(stage.X, stage.y, **params)
            else:
                params = _step_params(model, name, "fit", stage)
                X = step.fit(stage.X, stage.y, **params).transform(stage.X)
            start = time.perf_counter()
            X_test = None if stage.X_test is None else _tester(step, stage).transform(stage.X_test)
            seconds = stage.test_seconds + time.perf_counter() - start
            stage = replace(stage, X=X, X_test=X_test, test_seconds=seconds)
        stage = replace(stage, depth=stage.depth + 1, fitted=(*stage.fitted, step))
    if depth <= n_leading:
        return stage
    assert isinstance(last, ResampledClassifier)
    sampler, X, y, params = resample_for(last, stage.X, stage.y, **_final_params(model, stage))
    stage = replace(stage, X=X, y=y, params=dict(params), trail=RowTrail(count_rows(X)))
    return replace(stage, depth=depth, fitted=(*stage.fitted, sampler))


def _tester(step: Estimator, stage: Stage) -> Estimator:
    """Return the step, or a copy of it where `transform` must not change its state."""
    if stage.keeps_steps_fresh:
        with contextlib.suppress(Exception):
            return copy.deepcopy(step)
    return step


def finish(model: Estimator, stage: Stage) -> tuple[Estimator, Estimator, Stage]:
    """Fit the rest. Return the whole model, its last step, and the data as that step sees it."""
    model = as_resampling(model)
    n_leading, step = final_part(model)
    note_runtime(stage.runtime)
    whole = last = step
    end = stage
    if stage.depth > n_leading:
        assert isinstance(step, ResampledClassifier)
        fit_resampled(step, stage.fitted[-1], stage.X, stage.y, stage.params)
    elif is_stepwise(model):
        end = stage = _fit_steps(model, stage, n_leading)
        if not is_skipped(step):
            params, trail = _final_params(model, stage), RowTrail(count_rows(stage.X))
            inner = replace(stage, params=params, trail=trail, depth=0, fitted=())
            whole, last, end = finish(step, inner)
    else:
        model.fit(*((stage.X,) if stage.y is None else (stage.X, stage.y)), **stage.params)
        return model, model, stage
    if is_stepwise(model):
        names = [name for name, _ in model.steps]
        model.steps = list(zip(names, (*stage.fitted[:n_leading], whole), strict=True))  # type: ignore[attr-defined]
    return model, last, end


def _final_params(model: Estimator, stage: Stage) -> dict[str, Rows]:
    if not is_stepwise(model):
        return stage.params
    return _step_params(model, model.steps[-1][0], "fit", stage)


def _resample(sampler: Estimator, stage: Stage, params: dict[str, Rows]) -> Stage:
    check_integer_input(sampler, stage.X)
    try:
        X, y = sampler.fit_resample(stage.X, stage.y, **params)
    except ValueError as error:
        classes, codes = encode_labels(stage.y)
        sizes = np.bincount(codes)
        smallest = {classes.tolist()[i]: int(sizes[i]) for i in np.argsort(sizes)[:10]}
        raise ValueError(
            f"{error} ({type(sampler).__name__} got these rows by class: {smallest}.)"
        ) from error
    return replace(stage, X=X, y=y, trail=stage.trail.after(sampler))


def _step_params(model: Estimator, name: str, method: str, stage: Stage) -> dict[str, Rows]:
    if not stage.params:
        return {}
    if get_config()["enable_metadata_routing"]:
        params = process_routing(as_resampling(model), "fit", **stage.params)[name][method]
    else:
        prefixes = tuple(f"{step}__" for step, _ in model.steps)
        if stray := [key for key in stage.params if not key.startswith(prefixes)]:
            raise ValueError(
                f"A pipeline's fit parameters must name a step, got {stray[0]!r}. "
                f"Pass {prefixes[-1]}{stray[0]}."
            )
        own = (key for key in stage.params if key.startswith(f"{name}__"))
        params = {key.partition("__")[2]: stage.params[key] for key in own}
    return stage.trail.carry(params)
