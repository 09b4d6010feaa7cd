"""What a schedule is, and the plainest one: every trial of a design."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from imbalance_sk.execution._candidates import as_candidates
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.trials import Scheme, Setup, TrialId


@dataclass(frozen=True)
class Schedule(ABC):
    """Decides which trials a search runs. Other code knows no more of it than these members."""

    setup: Setup

    @property
    @abstractmethod
    def scheme(self) -> Scheme:
        """What the analysis and the report must know of how the trials were chosen."""

    @property
    @abstractmethod
    def n_trials(self) -> int:
        """The most trials that it will name."""

    @property
    def max_seconds(self) -> float:
        """The time after which it stops, whatever trials are left."""
        return math.inf

    @abstractmethod
    def batches(self, runner: Runner) -> Iterator[Batch]:
        """Name the trials. Each batch is in `runner.results()` before the next is asked for."""

    @abstractmethod
    def forecast_batches(self) -> list[list[TrialId]]:
        """Return batches whose trials take as long, on average, as those that will run."""


@dataclass(frozen=True)
class FullDesign(Schedule):
    """Every candidate of `design` on every split and seed. Reports call the design `name`."""

    design: np.ndarray
    name: str

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.name, is_complete=True)

    @property
    def n_trials(self) -> int:
        return len(self.design) * trials_per_candidate(self.setup)

    def batches(self, runner: Runner) -> Iterator[Batch]:
        yield Batch(every_trial(self.setup, self.design), "Trials")

    def forecast_batches(self) -> list[list[TrialId]]:
        return [every_trial(self.setup, self.design)]


def trials_per_candidate(setup: Setup) -> int:
    return setup.n_splits * setup.n_repeats


def every_trial(setup: Setup, codes: np.ndarray) -> list[TrialId]:
    return [
        TrialId(candidate, split, repeat)
        for candidate in as_candidates(codes)
        for split in range(setup.n_splits)
        for repeat in range(setup.n_repeats)
    ]
