"""A study's trials, as arrays over candidates, splits and repeats."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_integer
from imbalance_sk.design import Candidate
from imbalance_sk.trials._setup import Setup
from imbalance_sk.trials._trial import Status, Trial, TrialId


class Tuning(NamedTuple):
    """The thresholds that some trials chose, and what the user's own scorers then gave each."""

    thresholds: Mapping[int, tuple[float, ...]]
    scores: Mapping[TrialId, Mapping[str, float]]


@dataclass(frozen=True)
class Record:
    """Any set of trials, complete or not.

    Attributes
    ----------
    candidates : tuple
        In the order in which the schedule named them.
    trials : tuple of Trial
        Sorted by candidate, split and repeat.
    follow_ups : frozenset of TrialId
        Trials that were chosen for earlier results, and so stay out of the ANOVA.
    eliminated : frozenset of candidates
        Those that another tool dropped before its last round. They are tested, but cannot win.
    n_named : int
        How many trials the schedule has asked for so far.
    chosen : int or None
        The candidate that a user's own rule picked.
    evaluation : DataFrame or None
        The refitted winner's scores on held-out rows.
    thresholds : mapping
        By candidate, the tuned threshold for each part of the rows, and last that for new rows.
    tunings : tuple of Tuning
        Those of all trials, and of the planned ones, where the user's scorers are not at hand.
    """

    setup: Setup
    candidates: tuple[Candidate, ...]
    trials: tuple[Trial, ...]
    follow_ups: frozenset[TrialId] = frozenset()
    n_named: int = 0
    is_partial: bool = False
    chosen: int | None = None
    eliminated: frozenset[Candidate] = frozenset()
    evaluation: pd.DataFrame | None = None
    thresholds: Mapping[int, tuple[float, ...]] = field(default_factory=dict)
    tunings: tuple[Tuning, ...] = ()

    @classmethod
    def of(
        cls,
        setup: Setup,
        named: Sequence[TrialId],
        trials: Iterable[Trial],
        follow_ups: Iterable[TrialId] = (),
        *,
        is_partial: bool = False,
    ) -> Self:
        position = {c: i for i, c in enumerate(dict.fromkeys(name.candidate for name in named))}
        ordered = sorted(trials, key=lambda t: (position[t.id.candidate], t.id.split, t.id.repeat))
        return cls(
            setup, tuple(position), tuple(ordered), frozenset(follow_ups), len(named), is_partial
        )

    def check_position(self, candidate: int) -> int:
        if check_integer("candidate", candidate, 0) >= len(self.candidates):
            raise ValueError(f"candidate must be below {len(self.candidates)}, got {candidate}.")
        return int(candidate)

    def where(self, keeps: Callable[[Trial], bool]) -> Self:
        """Return the record of some trials. Candidates keep their positions."""
        trials = tuple(filter(keeps, self.trials))
        return self if len(trials) == len(self.trials) else replace(self, trials=trials)

    @functools.cached_property
    def codes(self) -> np.ndarray:
        return np.array(self.candidates, np.intp).reshape(-1, len(self.setup.grid.factors))

    @functools.cached_property
    def tested_codes(self) -> np.ndarray:
        """The columns of `codes` for the factors that are tested."""
        return self.codes[:, self.setup.grid.varied]

    @property
    def has_rounds(self) -> bool:
        """Whether those that can win ran anew with more resources, as in successive halving."""
        return bool(self.eliminated and self.follow_ups)

    @functools.cached_property
    def places(self) -> np.ndarray:
        """Three rows: each trial's candidate, split and repeat."""
        position = {candidate: i for i, candidate in enumerate(self.candidates)}
        ids = [(position[t.id.candidate], t.id.split, t.id.repeat) for t in self.trials]
        return np.array(ids, np.intp).reshape(-1, 3).T

    def cube(self, values: Sequence[float] | np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Spread one value a trial over an array of shape (candidates, splits, repeats)."""
        cube = np.full((len(self.candidates), self.setup.n_splits, self.setup.n_repeats), fill)
        cube[tuple(self.places)] = values
        return cube

    @functools.cached_property
    def ran(self) -> np.ndarray:
        return self.cube(np.ones(len(self.trials), bool), False)

    def has(self, *statuses: Status) -> np.ndarray:
        """Mark the trials with one of these statuses."""
        return np.array([trial.status in statuses for trial in self.trials], bool)

    def candidates_with(self, marked_trials: np.ndarray) -> np.ndarray:
        return np.bincount(self.places[0, marked_trials], minlength=len(self.candidates)) > 0

    def finished_trials_of(self, candidate: int) -> list[Trial]:
        start, end = np.searchsorted(self.places[0], [candidate, candidate + 1])
        return [trial for trial in self.trials[start:end] if trial.status.is_finished]

    def by_split(self, marked_trials: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each split with the positions of its marked trials."""
        positions = np.flatnonzero(marked_trials)
        positions = positions[np.argsort(self.places[1, positions], kind="stable")]
        splits, starts = np.unique(self.places[1, positions], return_index=True)
        return zip(splits.tolist(), np.split(positions, starts[1:]), strict=False)

    def planned(self) -> Self:
        return (
            self.where(lambda trial: trial.id not in self.follow_ups) if self.follow_ups else self
        )

    def comparable(self) -> Self:
        """Leave out what an early stop left half done, if some split is whole."""
        if not self.is_partial or not self.setup.scheme.is_complete:
            return self
        follow_ups = {name.candidate for name in self.follow_ups}
        whole = np.asarray(self.ran[[c not in follow_ups for c in self.candidates]].all(axis=0))
        return self.where(lambda t: whole[t.id.split, t.id.repeat]) if whole.any() else self

    @functools.cached_property
    def repeats_are_copies(self) -> bool:
        """Whether no seed changed anything, so that the repeats are no replicates."""
        if self.setup.n_repeats == 1:
            return False
        finished = [trial for trial in self.trials if trial.status.is_finished]
        pairs = [(a, b) for a, b in itertools.pairwise(finished) if a.id[:2] == b.id[:2]]
        return bool(pairs) and all(_gave_the_same(a, b) for a, b in pairs)

    def gave_the_same(self, first: int, second: int) -> bool:
        """Tell whether two candidates that ran on the same splits and seeds are one model."""
        pairs = list(
            zip(self.finished_trials_of(first), self.finished_trials_of(second), strict=False)
        )
        # One equal score can be chance.
        has_evidence = len(pairs) > 1 or all(trial.predictions is not None for trial, _ in pairs)
        return has_evidence and all(_gave_the_same(a, b) for a, b in pairs[:2])

    @property
    def blocks(self) -> np.ndarray:
        """Each trial's block: its split, or its seed where there is one split."""
        seeds_count = self.setup.n_splits == 1 and not self.repeats_are_copies
        return self.places[2 if seeds_count else 1]


def _gave_the_same(first: Trial, second: Trial) -> bool:
    if first.predictions is None or second.predictions is None:
        pairs = [(np.array([*first.scores.values()]), np.array([*second.scores.values()]))]
    else:
        pairs = list(zip(first.load().arrays.values(), second.load().arrays.values(), strict=False))
    # Threads may add in another order, which is no new fit.
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-12, atol=0, equal_nan=True)
        for a, b in pairs
    )
