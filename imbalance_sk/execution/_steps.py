"""Fit a model in stages, so that trials can take up from a stage that they share.

The sampler of a `ResampledClassifier` that ends the model counts as one more step, after the
pipeline's leading ones.
"""

import contextlib
import copy
import time
from dataclasses import dataclass, field, replace
from typing import Self

from sklearn.pipeline import Pipeline

from imbalance_sk._rows import has_rows
from imbalance_sk._runtime import note_runtime, noting_runtime
from imbalance_sk._types import Estimator, Rows
from imbalance_sk.sampling import ResampledClassifier, check_integer_input, is_sampler, is_skipped
from imbalance_sk.sampling._classifier import fit_model, fit_resampled, hold_out, resample_for
from imbalance_sk.sampling._pipelines import (
    TrainingRows,
    as_resampling,
    fit_step,
    for_last_step,
    is_stepwise,
)


@dataclass(frozen=True)
class Stage(TrainingRows):
    """The data after a pipeline's first `depth` steps."""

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
        X, y, X_test, validation, fitted, by_row = copy.deepcopy(
            (self.X, self.y, self.X_test, self.validation, self.fitted, by_row)
        )
        params = {**self.params, **by_row}
        return replace(
            self, X=X, y=y, X_test=X_test, validation=validation, fitted=fitted, params=params
        )

    def can_be_copied(self) -> bool:
        try:
            self.copy()
        except Exception:  # a generator, an open file, or a tensor in a graph
            return False
        return True


def final_part(model: Estimator) -> tuple[int, Estimator]:
    """Return the number of a model's leading pipeline steps, and the estimator after them."""
    if not is_stepwise(model):
        return 0, model
    _, last = model.steps[-1]
    return len(model.steps) - 1, last


def at_last_step(fitted: Estimator, X: Rows) -> tuple[Estimator, Rows]:
    """Return a fitted model's last step, and new rows as that step sees them."""
    n_leading, last = final_part(fitted)
    if last is fitted or is_skipped(last):
        return fitted, X
    for _, step in fitted.steps[:n_leading]:
        if not (is_sampler(step) or is_skipped(step)):
            X = step.transform(X)
    return at_last_step(last, X)


def check_samplers(model: Estimator, X: Rows) -> None:
    """Refuse a sampler that `X` reaches unchanged and that would corrupt it."""
    if not isinstance(model, Pipeline):
        return
    for _, step in model.steps:
        if is_sampler(step) and not hasattr(step, "sampler"):
            check_integer_input(step, X)
        elif not is_skipped(step):
            check_samplers(step, X)
            return  # later steps get whatever this one makes of `X`


def advance(model: Estimator, stage: Stage, depth: int) -> Stage:
    """Fit the steps from `stage.depth` up to `depth`."""
    with noting_runtime() as runtime:
        note_runtime(stage.runtime)
        while stage.depth < depth:
            stage = _fit_next_step(model, stage)
    return replace(stage, runtime=runtime)


def finish(model: Estimator, stage: Stage) -> tuple[Estimator, Estimator, Stage]:
    """Fit the rest. Return the whole model, its last step, and the data as that step sees it."""
    model = as_resampling(model)
    n_leading, last = final_part(model)
    if stage.depth < n_leading:
        stage = advance(model, stage, n_leading)
    note_runtime(stage.runtime)
    if last is model:
        _fit_last(model, stage)
        return model, model, stage

    fitted_steps, innermost = stage.fitted[:n_leading], last
    if stage.depth > n_leading:
        _fit_last(last, stage)
    elif not is_skipped(last):
        # The last step may be a pipeline in its turn.
        inner = replace(for_last_step(model, stage), depth=0, fitted=())
        last, innermost, stage = finish(last, inner)
    names = [name for name, _ in model.steps]
    model.steps = list(zip(names, (*fitted_steps, last), strict=True))  # type: ignore[attr-defined]
    return model, innermost, stage


def _fit_last(estimator: Estimator, stage: Stage) -> None:
    sampler_has_run = stage.depth > 0
    if sampler_has_run:
        assert isinstance(estimator, ResampledClassifier)
        fit_resampled(estimator, stage.fitted[-1], stage)
    else:
        fit_model(estimator, stage)


def _fit_next_step(model: Estimator, stage: Stage) -> Stage:
    n_leading, last = final_part(model)
    if stage.depth < n_leading:
        name, step = model.steps[stage.depth]
        stage = fit_step(model, name, step, hold_out(model, step, stage))
        stage = _transform_test_rows(step, stage)
    else:
        assert isinstance(last, ResampledClassifier)
        if last is not model:
            stage = for_last_step(model, stage)
        step, stage = resample_for(last, stage)
    return replace(stage, depth=stage.depth + 1, fitted=(*stage.fitted, step))


def _transform_test_rows(step: Estimator, stage: Stage) -> Stage:
    if stage.X_test is None or is_sampler(step) or is_skipped(step):
        return stage
    start = time.perf_counter()
    if stage.keeps_steps_fresh:
        # `transform` may change a step's state. One that cannot be copied has to serve as it is.
        with contextlib.suppress(Exception):
            step = copy.deepcopy(step)
    X_test = step.transform(stage.X_test)
    seconds = time.perf_counter() - start
    return replace(stage, X_test=X_test, test_seconds=stage.test_seconds + seconds)
