"""The schedule under a budget: spread candidates over the splits, then race the best."""

import bisect
import itertools
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from imbalance_sk.analysis import LEAST_ERROR_DF
from imbalance_sk.design import Candidate, spread_order
from imbalance_sk.execution._allowance import Allowance
from imbalance_sk.execution._candidates import as_candidates
from imbalance_sk.execution._schedules import (
    Batch,
    Schedule,
    every_trial,
    promising_candidates,
)
from imbalance_sk.trials import Setup, TrialId

SPREAD_SHARE = 0.75
# Where that leaves the model fewer error degrees of freedom than it has parameters.
_TIGHT_SPREAD_SHARE = 0.8
# The shares of all splits and seeds on which the survivors of each round have run.
_ROUNDS = (0.4, 0.6, 1.0)
# A candidate's own trials show interactions that the model omits, but also noise.
_WEIGHT_OF_OWN_TRIALS = 0.5
_MOST_ENTRANTS = 2000


def n_blocks(setup: Setup) -> int:
    return setup.n_splits if setup.n_splits > 1 else setup.n_repeats


def least_spread(setup: Setup, order: int) -> int:
    """Return the trials that a model needs, beside the blocks' means and an error."""
    return setup.grid.n_parameters(order) + n_blocks(setup) - 1 + LEAST_ERROR_DF


def least_budget(setup: Setup) -> int:
    """The winner must also run on every other split and seed."""
    return least_spread(setup, 1) + setup.n_splits * setup.n_repeats


def spread_size(setup: Setup, max_trials: int) -> int:
    room = max_trials - setup.n_splits * setup.n_repeats
    sizes = (least_spread(setup, order) for order in range(setup.order, 0, -1))
    needed = next((size for size in sizes if size <= room), room)
    wanted = np.clip(2 * needed, SPREAD_SHARE * max_trials, _TIGHT_SPREAD_SHARE * max_trials)
    return min(max(round(wanted), needed), room)


def spread_trials(setup: Setup, pool: np.ndarray) -> Iterator[TrialId]:
    """Yield every trial of the pool's candidates once, the most informative first."""
    candidates, one_split = as_candidates(pool), setup.n_splits == 1
    for repeat in range(1 if one_split else setup.n_repeats):
        for row, block in spread_order(setup.grid, pool, setup.order, n_blocks(setup)):
            place = (0, block) if one_split else (block, repeat)
            yield TrialId(candidates[row], *place)


class SpreadAndRace(Schedule):
    """Spends an allowance.

    Parameters
    ----------
    pool : ndarray
        The candidates to spread, in random order.
    design : ndarray or None
        All candidates that may run, in their usual order; None if the grid is too large to list.
    paid_for : sequence of TrialId
        Trials that a smaller budget has run. They count as spent, and join the race.
    """

    def __init__(
        self,
        pool: np.ndarray,
        design: np.ndarray | None,
        allowance: Allowance,
        paid_for: Sequence[TrialId] = (),
    ) -> None:
        super().__init__()
        self._pool, self._design, self._allowance = pool, design, allowance
        self._paid_for = paid_for
        self._named: set[TrialId] = set()

    def _run(self, batch: Batch) -> Iterator[Batch]:
        self._named.update(batch.trials)
        self._allowance.begin_batch()
        yield batch
        self._allowance.end_batch(self.results)

    def batches(self) -> Iterator[Batch]:
        setup = self.results.setup
        self._slots = [(s, r) for r in range(setup.n_repeats) for s in range(setup.n_splits)]
        yield from self._spread()
        if self._design is not None and len(self._named) == len(self._design) * len(self._slots):
            yield Batch(every_trial(setup, as_candidates(self._design)), "Trials", reorders=True)
            return
        if earlier := [name for name in self._paid_for if name not in self._named]:
            yield from self._run(Batch(earlier, "Reusing", is_follow_up=True))
        if self.results.has_verdict:
            yield from self._race()

    def _spread(self) -> Iterator[Batch]:
        setup, max_trials = self.results.setup, self._allowance.limits.max_trials
        order = spread_trials(setup, self._pool)
        if max_trials is not None and max_trials < len(self._pool) * len(self._slots):
            order = self._within_trials(order, max_trials)
        if self._allowance.is_timed:
            yield from self._spread_in_time(order)
        else:
            yield from self._run(Batch(list(order), "Spreading"))

    def _within_trials(self, order: Iterator[TrialId], max_trials: int) -> Iterator[TrialId]:
        spent = set(self._paid_for)
        # A smaller budget's winner is complete already, so nothing need be set aside for one.
        for name in itertools.islice(order, spread_size(self.results.setup, max_trials)):
            spent.add(name)
            if len(spent) > max_trials:
                return
            yield name

    def _spread_in_time(self, order: Iterator[TrialId]) -> Iterator[Batch]:
        """Take growing batches, each within half of the time that the spread has left."""
        allowance, setup = self._allowance, self.results.setup
        max_time, least = allowance.limits.max_time or 0.0, least_spread(setup, 1)
        waiting = list(itertools.islice(order, 2))
        while waiting:
            yield from self._run(Batch(waiting, "Spreading"))
            each = allowance.seconds_for(list(self._named)) / len(self._named)
            n_left = len(self._pool) * len(self._slots) - len(self._named)
            finale = (len(self._slots) + 1) * each
            seconds = allowance.seconds_left - max((1 - SPREAD_SHARE) * max_time, finale)
            if self._design is not None and (n_left + 2) * each < 0.9 * allowance.seconds_left:
                seconds = allowance.seconds_left  # the whole grid is in reach
            size = min(
                3 * len(self._named),
                int(seconds / each * (1 if seconds < 0.05 * max_time else 0.6)),
            )
            if (n_lacking := least - len(self._named)) > 0 and n_left:
                if allowance.seconds_left < each and len(self._named) > 2:
                    raise ValueError(
                        f"max_time={max_time:g} is too short: the main effects and a winner need "
                        f"{least_budget(setup)} trials. Pass about "
                        f"{max_time + (n_lacking + len(self._slots) + 2) * each:.3g} or more."
                    )
                size = max(size, min(n_lacking, 2))
            waiting = list(itertools.islice(order, max(size, 0)))

    def _entrants(self) -> list[Candidate]:
        """Return the candidates that may win, the most promising first."""
        results = self.results
        findings, grid = results.findings, results.setup.grid
        candidates = list(results.record.candidates)
        n = int(min(self._allowance.trials_left, max(len(self._named), 20), _MOST_ENTRANTS))
        if self._design is None:
            untried = list(promising_candidates(results, n))
        else:
            known = set(candidates)
            untried = [c for c in as_candidates(self._design) if c not in known]
        everyone = np.array(candidates + untried)[:, grid.varied]
        promise = findings.analysis.predict(everyone)
        tried = promise[: len(candidates)]
        tried[np.isnan(tried)] = findings.means[np.isnan(tried)]
        surprises = np.ma.masked_invalid(findings.table - tried[:, None])
        surprises -= surprises.mean(axis=0)
        tried += _WEIGHT_OF_OWN_TRIALS * surprises.mean(axis=1).filled(0)
        promise[np.isnan(promise)] = -np.inf
        sound = np.append(findings.is_sound, np.ones(len(untried), bool))
        ranked = np.argsort(-promise.round(12), kind="stable")
        return [(candidates + untried)[i] for i in ranked[sound[ranked]][:_MOST_ENTRANTS]]

    def _lacking(self, candidates: Sequence[Candidate], n_slots: int) -> list[TrialId]:
        names = (TrialId(c, *slot) for c in candidates for slot in self._slots[:n_slots])
        return [name for name in names if name not in self._named]

    def _most_affordable(
        self, ranked: Sequence[Candidate], rounds: Sequence[int], share: float
    ) -> int:
        """Return how many can enter these rounds, if half drop out after each."""

        def is_too_dear(n: int) -> bool:
            stages = (self._lacking(ranked[: math.ceil(n / 2**i)], k) for i, k in enumerate(rounds))
            trials = list(dict.fromkeys(itertools.chain.from_iterable(stages)))
            return not self._allowance.affords(trials, share)

        return bisect.bisect_left(range(1, len(ranked) + 1), True, key=is_too_dear)

    def _race(self) -> Iterator[Batch]:
        allowance, start = self._allowance, time.perf_counter()
        ranked = self._entrants()
        dropped: list[Candidate] = []
        # The final analysis costs about twice what that one did.
        analysis_seconds = 2 * (time.perf_counter() - start)
        rounds = sorted({math.ceil(share * len(self._slots)) for share in _ROUNDS})
        for i, n_slots in enumerate(rounds):
            if not ranked:
                break
            allowance.reserved = analysis_seconds + allowance.refit_seconds(ranked[0])
            n = max(self._most_affordable(ranked, rounds[i:], 0.85), 1)
            ranked, dropped = ranked[:n], ranked[n:] + dropped
            if len(trials := self._lacking(ranked, n_slots)) > allowance.trials_left:
                break
            if trials:
                yield from self._run(Batch(trials, "Racing", is_follow_up=True))
                ranked = self._by_score(ranked, n_slots)
        # What is left goes to those that dropped out last.
        while n := self._most_affordable(dropped, rounds[-1:], 0.7) or self._one_more(dropped):
            trials, dropped = self._lacking(dropped[:n], rounds[-1]), dropped[n:]
            if trials:
                yield from self._run(Batch(trials, "Racing", is_follow_up=True))

    def _one_more(self, waiting: Sequence[Candidate]) -> int:
        trials = self._lacking(waiting[:1], len(self._slots))
        return int(bool(waiting) and self._allowance.affords(trials))

    def _by_score(self, candidates: Sequence[Candidate], n_slots: int) -> list[Candidate]:
        """Rank candidates on the slots that they share, and drop those that failed."""
        findings = self.results.findings
        position = {candidate: i for i, candidate in enumerate(findings.record.candidates)}
        splits, repeats = np.array(self._slots[:n_slots]).T
        means = findings.record.cube(findings.scores)[:, splits, repeats].mean(axis=1).round(12)
        sound = (c for c in candidates if findings.is_sound[position[c]])
        return sorted(sound, key=lambda candidate: -means[position[candidate]])
