"""An Optuna study as a study of ours. Optuna itself is never imported."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from imbalance_sk._arguments import check_integer
from imbalance_sk.io._frames import record_of_runs
from imbalance_sk.trials import Record

_BLIND_SAMPLERS = ("RandomSampler", "GridSampler", "BruteForceSampler", "QMCSampler")


class _Named(Protocol):
    name: str


class _OptunaTrial(Protocol):
    state: _Named
    params: Mapping[str, object]
    values: Sequence[float] | None


class OptunaStudy(Protocol):
    trials: Sequence[_OptunaTrial]
    directions: Sequence[_Named]
    metric_names: Sequence[str] | None
    sampler: object


def record_from_optuna(study: OptunaStudy, objective: int) -> Record:
    if not hasattr(study, "directions"):
        raise TypeError(f"study must be an optuna.Study, got {type(study).__name__}.")
    if check_integer("objective", objective, 0) >= len(study.directions):
        raise ValueError(f"objective={objective} is past the study's {len(study.directions)}.")
    trials, notes = study.trials, []
    if (sampler := type(study.sampler).__name__) not in _BLIND_SAMPLERS:
        notes.append(
            f"{sampler} chose these settings adaptively, from earlier results, so they are no "
            "experiment: a setting may look good because of those tried with it. Confirm the "
            "effects with a designed study."
        )
    if n_pruned := sum(trial.state.name == "PRUNED" for trial in trials):
        notes.append(
            f"{n_pruned:,} trials were pruned, so poor settings look better than they are."
        )
    scores = [
        trial.values[objective] if trial.state.name == "COMPLETE" and trial.values else np.nan
        for trial in trials
    ]
    return record_of_runs(
        [trial.params for trial in trials],
        None,
        study.metric_names[objective] if study.metric_names else "value",
        np.array(scores, float),
        overlap=None,
        minimize=study.directions[objective].name == "MINIMIZE",
        notes=notes,
    )
