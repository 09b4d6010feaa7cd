"""Fit a pipeline step by step, so that trials can take up from a shared stage.

Samplers act as in imbalanced-learn's pipeline, except that per-row fit parameters follow the
rows and that integers are never left to wrap around. The sampler of a `ResampledClassifier` that
ends the model counts as one more step, after the pipeline's leading ones.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from imblearn.pipeline import Pipeline as ResamplingPipeline
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from imbalance_sk._labels import encode_labels
from imbalance_sk._rows import count_rows, has_rows, take_rows
from imbalance_sk.sampling import (
    ResampledClassifier,
    check_integer_input,
    fit_resampled,
    is_sampler,
    is_skipped,
    lost_rows_error,
    resample_for,
    source_rows,
)


@dataclass(frozen=True)
class Stage:
    """The training data after a pipeline's first `depth` steps."""

    X: Any
    y: Any
    params: dict[str, Any]
    """Fit parameters, for the `n_given` rows that the first step got."""
    n_given: int
    depth: int = 0
    fitted: tuple[Any, ...] = ()
    origins: np.ndarray | None = None
    """Once a sampler has run, each row's position among the given rows."""
    synthesiser: str | None = None
    X_test: Any = None
    seconds: float = 0.0


def is_stepwise(model: Any) -> bool:
    return type(model) in (Pipeline, ResamplingPipeline) and not model.transform_input


def final_part(model: Any) -> tuple[int, Any]:
    """Return the number of a model's leading pipeline steps, and the estimator after them."""
    return (len(model.steps) - 1, model.steps[-1][1]) if is_stepwise(model) else (0, model)


def holds_sampler(estimator: Any) -> bool:
    return type(estimator) is ResampledClassifier and not is_skipped(estimator.sampler)


def as_resampling(model: Any) -> Any:
    """Return a scikit-learn pipeline that holds a sampler as imbalanced-learn's."""
    if type(model) is Pipeline and any(is_sampler(step) for _, step in model.steps):
        return ResamplingPipeline(**model.get_params(deep=False))
    return model


def check_samplers(model: Any, X: Any) -> None:
    """Refuse a sampler that `X` reaches unchanged and that would corrupt it."""
    for _, step in model.steps if isinstance(model, Pipeline) else ():
        if is_sampler(step) and not hasattr(step, "sampler"):
            check_integer_input(step, X)
        elif not is_skipped(step):
            return check_samplers(step, X)
    return None


def advance(model: Any, stage: Stage, depth: int) -> Stage:
    """Fit the steps from `stage.depth` up to `depth`."""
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
            X_test = None if stage.X_test is None else step.transform(stage.X_test)
            stage = replace(stage, X=X, X_test=X_test)
        stage = replace(stage, depth=stage.depth + 1, fitted=(*stage.fitted, step))
    if depth <= n_leading:
        return stage
    sampler, X, y, params = resample_for(last, stage.X, stage.y, **_final_params(model, stage))
    return replace(stage, X=X, y=y, params=params, depth=depth, fitted=(*stage.fitted, sampler))


def finish(model: Any, stage: Stage) -> tuple[Any, Any, Any]:
    """Fit the rest. Return the whole model, its last step, and the test rows as that sees them."""
    model = as_resampling(model)
    n_leading, step = final_part(model)
    if stage.depth > n_leading:
        fit_resampled(step, stage.fitted[-1], stage.X, stage.y, stage.params)
        whole, last, X_test = step, step, stage.X_test
    elif is_stepwise(model):
        stage = advance(model, stage, n_leading)
        params = _final_params(model, stage)
        inner = Stage(stage.X, stage.y, params, count_rows(stage.X), X_test=stage.X_test)
        whole, last, X_test = finish(step, inner)
    else:
        model.fit(*((stage.X,) if stage.y is None else (stage.X, stage.y)), **stage.params)
        return model, model, stage.X_test
    if is_stepwise(model):
        names = [name for name, _ in model.steps]
        model.steps = list(zip(names, (*stage.fitted[:n_leading], whole), strict=True))
    return model, last, X_test


def _final_params(model: Any, stage: Stage) -> dict[str, Any]:
    if not is_stepwise(model):
        return stage.params
    return _step_params(model, model.steps[-1][0], "fit", stage)


def _resample(sampler: Any, stage: Stage, params: dict[str, Any]) -> Stage:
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
    if (kept := source_rows(sampler)) is None:
        return replace(stage, X=X, y=y, synthesiser=repr(sampler))
    if stage.origins is not None and not stage.synthesiser:
        kept = stage.origins[kept]
    return replace(stage, X=X, y=y, origins=kept)


def _step_params(model: Any, name: str, method: str, stage: Stage) -> dict[str, Any]:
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
    by_row = [key for key, value in params.items() if has_rows(value, stage.n_given)]
    if by_row and stage.synthesiser:
        raise lost_rows_error(by_row[0], stage.synthesiser)
    if stage.origins is None:
        return dict(params)
    return {**params, **{key: take_rows(params[key], stage.origins) for key in by_row}}
