"""A schedule looks at a study and names the next trials. These two follow a fixed design."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imbalance_sk.analysis import Results
from imbalance_sk.design import Candidate, most_promising
from imbalance_sk.execution._candidates import as_candidates
from imbalance_sk.trials import Setup, TrialId

_MOST_CONFIRMATIONS = 10
_MOST_LISTED_CANDIDATES = 20_000


@dataclass(frozen=True)
class Batch:
    """Trials that can run in any order.

    Attributes
    ----------
    is_follow_up : bool
        Whether earlier results chose them, which keeps them out of the ANOVA.
    reorders : bool
        Whether it lists all of the study's trials, in the order in which to report them.
    is_pilot : bool
        Whether they run only to be timed, and make no study of their own.
    """

    trials: Sequence[TrialId]
    label: str
    is_follow_up: bool = False
    reorders: bool = False
    is_pilot: bool = False


class Schedule:
    """Subclasses write `batches`, in which `results` is always up to date."""

    results: Results

    def __init__(self) -> None:
        self._batches = self.batches()

    def batches(self) -> Iterator[Batch]:
        raise NotImplementedError

    def next_trials(self, results: Results) -> Batch | None:
        self.results = results
        return next(self._batches, None)


def every_trial(setup: Setup, candidates: Iterable[Candidate]) -> list[TrialId]:
    return [
        TrialId(candidate, split, repeat)
        for candidate in candidates
        for split in range(setup.n_splits)
        for repeat in range(setup.n_repeats)
    ]


def promising_candidates(results: Results, n: int) -> Sequence[Candidate]:
    """Return up to `n` untried candidates that the study's model predicts best."""
    grid, predict = results.setup.grid, results.findings.analysis.predict
    if grid.is_crossed:
        tried = results.record.codes[:, grid.varied]
        return as_candidates(grid.complete(most_promising(predict, tried, grid.n_levels, n)))
    pool = grid.some_candidates(_MOST_LISTED_CANDIDATES, np.random.default_rng(0))
    predicted, known = predict(pool[:, grid.varied]), set(results.record.candidates)
    ranked = pool[np.argsort(-predicted, kind="stable")[: np.count_nonzero(~np.isnan(predicted))]]
    return [candidate for candidate in as_candidates(ranked) if candidate not in known][:n]


class FullDesign(Schedule):
    """Every candidate of a design, on every split and seed."""

    def __init__(self, candidates: np.ndarray) -> None:
        super().__init__()
        self.candidates = as_candidates(candidates)

    def batches(self) -> Iterator[Batch]:
        yield Batch(every_trial(self.results.setup, self.candidates), "Trials")


class Fraction(FullDesign):
    """A fraction, and then the untried candidates that its model predicts best."""

    @property
    def n_confirmations(self) -> int:
        return min(len(self.candidates) // 10, _MOST_CONFIRMATIONS)

    def batches(self) -> Iterator[Batch]:
        yield from super().batches()
        if self.n_confirmations and self.results.has_verdict:
            best = promising_candidates(self.results, self.n_confirmations)
            yield Batch(every_trial(self.results.setup, best), "Confirming", is_follow_up=True)
