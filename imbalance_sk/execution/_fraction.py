"""The schedule of a fractional design."""

from collections.abc import Iterator
from dataclasses import dataclass

from imbalance_sk.execution._allowance import Allowance
from imbalance_sk.execution._race import race
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.execution._schedules import FullDesign, every_trial, trials_per_candidate

# The race adds at most a tenth to the cost of the fraction.
_RUNS_PER_CONFIRMATION = 10
# Further down the model's ranking, a candidate seldom wins.
_MOST_CONFIRMATIONS = 10
# One round on all splits and seeds, so that every candidate's mean compares with the winner's.
_ROUNDS = (1.0,)


@dataclass(frozen=True)
class Fraction(FullDesign):
    """Every trial of a fraction, and then a race that is open to all candidates of the grid.

    Those that enter without being in the fraction are its confirmation runs.
    """

    @property
    def n_trials(self) -> int:
        n_runs = len(self.design)
        n_confirmations = min(n_runs // _RUNS_PER_CONFIRMATION, _MOST_CONFIRMATIONS)
        n_candidates = min(n_runs + n_confirmations, self.setup.grid.size)
        return n_candidates * trials_per_candidate(self.setup)

    def batches(self, runner: Runner) -> Iterator[Batch]:
        allowance = Allowance(runner, max_trials=self.n_trials)
        yield from allowance.spend(Batch(every_trial(self.setup, self.design), "Trials"))
        yield from race(runner, allowance, _ROUNDS, among=None)
