"""An Optuna study as a study of ours. Optuna itself is never imported."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from imbalance_sk._arguments import check_integer
from imbalance_sk.io._layout import lay_out
from imbalance_sk.io._outside import check_some_are_finite, outside_record, trials_of
from imbalance_sk.io._settings import repeat_enough
from imbalance_sk.trials import Record

if TYPE_CHECKING:
    import optuna

OptunaStudy: TypeAlias = "optuna.Study"
_OptunaTrial: TypeAlias = "optuna.trial.FrozenTrial"

_BLIND_SAMPLERS = ("RandomSampler", "GridSampler", "BruteForceSampler", "QMCSampler")


def record_from_optuna(study: OptunaStudy, objective: int) -> Record:
    if not hasattr(study, "directions"):
        raise TypeError(f"study must be an optuna.Study, got {type(study).__name__}.")
    if check_integer("objective", objective, 0) >= len(study.directions):
        raise ValueError(f"objective={objective} is past the study's {len(study.directions)}.")
    metric = study.metric_names[objective] if study.metric_names else "value"
    everything = study.trials
    complete = [trial for trial in everything if trial.state.name == "COMPLETE"]
    usable = [trial for trial in complete if _is_feasible(trial)]
    if complete and not usable:
        raise ValueError("Every complete trial breaks a constraint, so the study has no best one.")
    scores = np.array([trial.values[objective] for trial in usable], float)
    check_some_are_finite(metric, scores)

    settings = [trial.params for trial in usable]
    layout = lay_out(
        settings,
        are_replicated=repeat_enough(settings),
        may_be_grids=False,
        is_listed=_which_are_listed(usable),
    )
    # Optuna's best is one trial, not the mean of those with its settings.
    layout = layout.told_apart_by(scores.tolist())
    return outside_record(
        layout.grid,
        trials_of(layout.candidates, [0] * len(usable), {metric: scores}, metric),
        metric,
        overlap=None,
        notes=[*_notes(study.sampler, everything, len(complete) - len(usable)), *layout.notes],
        has_splits=False,
        minimize=study.directions[objective].name == "MINIMIZE",
    )


def _is_feasible(trial: _OptunaTrial) -> bool:
    """A sampler stores a trial's constraints as one list, and `set_constraint` one by one."""
    stored = [v for key, v in trial.system_attrs.items() if key.partition(":")[0] == "constraints"]
    return all(np.all(np.asarray(values) <= 0) for values in stored if values is not None)


def _is_from_a_grid(trial: _OptunaTrial) -> bool:
    return "grid_id" in trial.system_attrs


def _which_are_listed(trials: Sequence[_OptunaTrial]) -> dict[str, bool]:
    return {
        name: hasattr(distribution, "choices") or _is_from_a_grid(trial)
        for trial in trials
        for name, distribution in trial.distributions.items()
    }


def _notes(sampler: object, trials: Sequence[_OptunaTrial], n_infeasible: int) -> Iterator[str]:
    # A loaded study has the default sampler, whichever made its trials.
    if type(sampler).__name__ not in _BLIND_SAMPLERS and not all(map(_is_from_a_grid, trials)):
        yield (
            "Optuna does not store which sampler chose these settings. If it chose them "
            "adaptively, from earlier results, as the default one does, they are no experiment: a "
            "setting may look good because of those tried with it. Confirm the effects with a "
            "designed study."
        )
    states = Counter(trial.state.name for trial in trials)
    if states["PRUNED"]:
        yield (
            f"Pruned trials are left out: {states['PRUNED']:,}. So poor settings look better than "
            "they are."
        )
    if states["FAIL"]:
        yield f"Trials that failed or returned NaN are left out: {states['FAIL']:,}."
    if n_infeasible:
        yield (
            f"Trials that break a constraint are left out: {n_infeasible:,}. The verdicts are "
            "about the feasible ones."
        )
