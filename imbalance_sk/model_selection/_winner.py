"""How a search stands in for its estimator before fitting, and fits the winner afterwards."""

import copy
from collections.abc import Mapping, Sequence

from imbalance_sk._types import Estimator
from imbalance_sk.analysis import Results
from imbalance_sk.design import ParamGrid
from imbalance_sk.execution import Runner, Stage, as_resampling, honouring_ctrl_c
from imbalance_sk.model_selection._cuts import at_threshold


def example_of(estimator: Estimator, param_grid: ParamGrid) -> Estimator:
    """Return the estimator, with a pipeline's last step filled in where it is a factor."""
    steps = getattr(estimator, "steps", None)
    grid = param_grid[0] if isinstance(param_grid, Sequence) and param_grid else param_grid
    if not (steps and isinstance(grid, Mapping) and steps[-1][0] in grid):
        return as_resampling(estimator)
    name, model = steps[-1][0], copy.copy(estimator)
    levels = grid[name].values() if isinstance(grid[name], Mapping) else grid[name]
    model.steps = [*steps[:-1], (name, next(iter(levels), None))]  # type: ignore[attr-defined]
    return as_resampling(model)


def refit_winner(runner: Runner, results: Results) -> Estimator:
    candidate = results.record.candidates[results.best_index]
    features = runner.dispatcher.features_of(candidate)
    with honouring_ctrl_c():
        model = runner.experiment.refit(
            candidate, features if isinstance(features, Stage) else None
        )
    if results.threshold is None:
        return model
    return at_threshold(model, results, results.threshold)
