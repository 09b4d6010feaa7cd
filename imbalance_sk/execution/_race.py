"""The race: the candidates that look best, tried or not, run on more and more of the splits.

A *slot* is a pair of a split and a repeat. All candidates take the slots in the same order, so
those that have reached a round are compared on the same rows and seeds.
"""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from imbalance_sk.analysis import Findings
from imbalance_sk.design import Candidate, most_promising
from imbalance_sk.execution._allowance import SHARE_FOR_A_PLAN, SHARE_FOR_A_STEP, Allowance
from imbalance_sk.execution._candidates import as_candidates
from imbalance_sk.execution._runner import Batch, Runner
from imbalance_sk.trials import TrialId

Slots = Sequence[tuple[int, int]]

# A candidate's own trials show interactions that the model omits, but also noise.
_WEIGHT_OF_OWN_TRIALS = 0.5
# Candidates further down do not win, and would only make the planning slow.
_MOST_ENTRANTS = 2000
# A tiny study still gets a choice of untried candidates.
_LEAST_UNTRIED = 20
# The final analysis has more trials than the one that ranks the entrants, and also finds the ties.
_FINAL_OVER_FIRST_ANALYSIS = 2
# Scores are rounded so that a tie does not hang on the order of a sum.
_DECIMALS = 12


def race(
    runner: Runner, allowance: Allowance, shares: Sequence[float], among: np.ndarray | None
) -> Iterator[Batch]:
    """Spend the rest of an allowance on finding the winner.

    Parameters
    ----------
    runner : Runner
    allowance : Allowance
    shares : sequence of float
        By round, the share of the slots on which its candidates have run when it ends. The last
        is 1. About half of the candidates drop out after each round.
    among : ndarray or None
        The candidates that may enter; None for any of the grid's.
    """
    started, results, setup = time.perf_counter(), runner.results(), runner.setup
    if allowance.trials_left == 0 or not results.has_verdict:
        return
    ranked = _entrants(results.findings, allowance, among)
    analysis_seconds = _FINAL_OVER_FIRST_ANALYSIS * (time.perf_counter() - started)
    slots = [(s, r) for r in range(setup.n_repeats) for s in range(setup.n_splits)]
    rounds = [slots[:n] for n in sorted({math.ceil(share * len(slots)) for share in shares})]

    dropped: list[Candidate] = []
    while rounds and ranked:
        allowance.reserve(analysis_seconds, refit_of=ranked[0])
        n = _most_entrants(allowance, ranked, rounds, SHARE_FOR_A_PLAN)
        ranked, dropped = ranked[:n], ranked[n:] + dropped
        this_round = rounds.pop(0)
        trials = _trials_needed(allowance, ranked, [this_round])
        # Time is no reason to stop here, since some candidate must run on every slot to win.
        if len(trials) > allowance.trials_left:
            break
        if trials:
            yield from allowance.spend(Batch(trials, "Racing", is_follow_up=True))
        if trials and rounds:
            ranked = _by_score(runner.results().findings, ranked, this_round)

    # What is left goes to those that dropped out last.
    while dropped:
        n = _most_entrants(allowance, dropped, [slots], SHARE_FOR_A_STEP)
        trials = _trials_needed(allowance, dropped[:n], [slots])
        if not allowance.affords(trials):
            return
        dropped = dropped[n:]
        if trials:
            yield from allowance.spend(Batch(trials, "Racing", is_follow_up=True))


def _entrants(
    findings: Findings, allowance: Allowance, among: np.ndarray | None
) -> list[Candidate]:
    """Return the candidates that may win, the most promising first."""
    record, grid, predict = findings.record, findings.setup.grid, findings.analysis.predict
    if among is None:
        # Under a time limit alone, the race has fewer trials than have run before it.
        n = min(allowance.trials_left, max(len(allowance.spent), _LEAST_UNTRIED), _MOST_ENTRANTS)
        among = most_promising(grid, predict, record.codes, int(n))
    tried = set(record.candidates)
    untried = [candidate for candidate in as_candidates(among) if candidate not in tried]
    everyone = [*record.candidates, *untried]

    promise = predict(np.array(everyone)[:, grid.varied])
    promise[: len(tried)] = _with_own_trials(findings, promise[: len(tried)])
    promise[np.isnan(promise)] = -np.inf
    failed = {record.candidates[i] for i in np.flatnonzero(~findings.is_sound)}
    ranked = [everyone[i] for i in np.argsort(-promise.round(_DECIMALS), kind="stable")]
    return [candidate for candidate in ranked if candidate not in failed][:_MOST_ENTRANTS]


def _with_own_trials(findings: Findings, predicted: np.ndarray) -> np.ndarray:
    """Move the model's prediction for each tried candidate towards what it scored."""
    predicted = np.where(np.isnan(predicted), findings.means, predicted)
    surprises = np.ma.masked_invalid(findings.table - predicted[:, None])
    surprises -= surprises.mean(axis=0)  # an easy split is no merit of its candidates
    return predicted + _WEIGHT_OF_OWN_TRIALS * surprises.mean(axis=1).filled(0)


def _trials_needed(
    allowance: Allowance, entrants: Sequence[Candidate], rounds: Sequence[Slots]
) -> list[TrialId]:
    """Return the new trials of these rounds, if the first half of the entrants survives each."""
    trials: dict[TrialId, None] = {}
    for slots in rounds:
        trials |= dict.fromkeys(TrialId(entrant, *slot) for entrant in entrants for slot in slots)
        entrants = entrants[: math.ceil(len(entrants) / 2)]
    return [trial for trial in trials if trial not in allowance.spent]


def _most_entrants(
    allowance: Allowance, ranked: Sequence[Candidate], rounds: Sequence[Slots], share_of_time: float
) -> int:
    """Return how many of the first candidates can afford to enter these rounds, or else 1."""
    affordable, too_many = 1, len(ranked) + 1
    while too_many - affordable > 1:
        n = (affordable + too_many) // 2
        if allowance.affords(_trials_needed(allowance, ranked[:n], rounds), share_of_time):
            affordable = n
        else:
            too_many = n
    return affordable


def _by_score(findings: Findings, candidates: Sequence[Candidate], slots: Slots) -> list[Candidate]:
    """Rank candidates on the slots that they share, and drop those that failed."""
    position = {candidate: i for i, candidate in enumerate(findings.record.candidates)}
    splits, repeats = np.array(slots).T
    scores = findings.record.cube(findings.scores)[:, splits, repeats]
    means = scores.mean(axis=1).round(_DECIMALS)
    sound = [candidate for candidate in candidates if findings.is_sound[position[candidate]]]
    return sorted(sound, key=lambda candidate: -means[position[candidate]])
