"""Runs that another tool made, as a study's record."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from imbalance_sk._arguments import check_number
from imbalance_sk.design import Candidate, Grid
from imbalance_sk.metrics import Metric
from imbalance_sk.trials import SCHEMES, Record, Setup, Status, Trial, TrialId

MOST_SPLITS_TAKEN_AS_FOLDS = 10


def trials_of(
    candidates: Sequence[Candidate],
    splits: Sequence[int],
    scores: Mapping[str, np.ndarray],
    primary: str,
) -> list[Trial]:
    """Return one trial a run. Runs of one candidate on one split are its repeats."""
    trials, n_earlier = [], Counter[tuple[Candidate, int]]()
    for run, place in enumerate(zip(candidates, splits, strict=True)):
        own = {name: float(column[run]) for name, column in scores.items()}
        name = TrialId(*place, n_earlier[place])
        n_earlier[place] += 1
        if np.isnan(list(own.values())).all():
            trials.append(Trial(name, Status.FAILED, message="The table has no score for it."))
        elif np.isinf(own[primary]):
            trials.append(Trial(name, Status.DIVERGED, message=f"Its {primary} is {own[primary]}."))
        else:
            trials.append(Trial(name, Status.OK, scores=own))
    return trials


def outside_record(
    grid: Grid,
    trials: Sequence[Trial],
    primary: str,
    *,
    overlap: float | None,
    notes: Sequence[str] = (),
    has_splits: bool = True,
    minimize: bool = False,
) -> Record:
    """`overlap` is None where neither the source nor the user tells it."""
    n_splits = max(trial.id.split for trial in trials) + 1
    if overlap is None and n_splits > MOST_SPLITS_TAKEN_AS_FOLDS:
        raise ValueError(
            f"The runs have {n_splits} splits, too many to take as one k-fold. Pass overlap, the "
            "test size over the training size: 0.25 for repeated five folds."
        )
    if overlap is None and n_splits > 1:
        notes = [
            *notes,
            f"The splits are taken as {n_splits}-fold cross-validation. If they are not, pass "
            "overlap, the test size over the training size.",
        ]
        overlap = 1 / (n_splits - 1)
    setup = Setup(
        grid,
        {name: Metric(name=name) for name in scored_names(trials) or [primary]},
        primary,
        SCHEMES["imported" if has_splits else "unblocked"],
        n_splits,
        max(trial.id.repeat for trial in trials) + 1,
        check_number("overlap", overlap or 0.0),
        minimize=minimize,
        notes=(*notes, *_spread_notes(trials, n_splits)),
    )
    return Record.of(setup, [trial.id for trial in trials], trials)


def scored_names(trials: Sequence[Trial]) -> list[str]:
    return list(dict.fromkeys(name for trial in trials for name in trial.scores))


def _spread_notes(trials: Sequence[Trial], n_splits: int) -> list[str]:
    places = {(trial.id.candidate, trial.id.split) for trial in trials}
    if max(Counter(candidate for candidate, _ in places).values()) == n_splits:
        return []
    return [
        "No candidate ran on every split, so the best one is picked from scores on different rows, "
        "allowing for how hard each split was. The effects are surer than that pick: run the "
        "leading candidates on all splits to confirm it."
    ]


def check_some_are_finite(metric: str, scores: np.ndarray) -> None:
    if not np.isfinite(scores).any():
        raise ValueError(f"No run has a finite value of {metric!r}.")
