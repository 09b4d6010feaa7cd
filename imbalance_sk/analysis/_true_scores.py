"""What each candidate would truly score: estimates, and draws that all advice is read from."""

import functools
import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from imbalance_sk._threads import one_blas_thread
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._intervals import Interval
from imbalance_sk.analysis._pooled_score import pooled_score
from imbalance_sk.analysis._score_noise import ScoreNoise
from imbalance_sk.design import Factor
from imbalance_sk.stats import Shrinkage, gaussian_draws, level_distances
from imbalance_sk.trials import Status, Trial

TAIL = 0.05
"""Costs have intervals from this quantile to its opposite, and bounds hold but for this share."""
# Nothing is called worse unless noise alone would set the estimates so far apart this seldom. The
# noise leaves out what other training rows would do, so about 5% of studies without an effect pass.
_SELDOM = 0.03
# Time grows with the cube of these. Larger studies are estimated in batches.
_MOST_TO_FIT_KERNELS, _BATCH, _MOST_UNTRIED = 200, 1000, 500
_MOST_DRAWS, _LEAST_DRAWS, _MOST_VALUES = 2000, 200, 10**6


@dataclass(frozen=True)
class TrueScores:
    """One row a setting: first the sound candidates, then some that were not tried.

    Scores are signed so that more is better.

    Attributes
    ----------
    codes : ndarray of shape (n, n_tested_factors)
    candidates : ndarray of shape (n_tried,)
        The numbers of the first rows in the record, rising.
    estimates : ndarray of shape (n,)
    draws : ndarray of shape (n, n_draws)
        NaN where nothing shows how noisy the scores are.
    is_stuck : ndarray of shape (n,)
        Marks those that gave all rows one answer in every trial, as far as the metric reads it.
    differ : bool
        Whether the study shows that its candidates differ at all, apart from the stuck ones.
    """

    codes: np.ndarray
    candidates: np.ndarray
    estimates: np.ndarray
    draws: np.ndarray
    is_stuck: np.ndarray
    differ: bool
    noise: ScoreNoise

    def row_of(self, candidate: int) -> int | None:
        rows = np.flatnonzero(self.candidates == candidate)
        return int(rows[0]) if len(rows) else None

    def best_among(self, marked: np.ndarray) -> int | None:
        """Return the marked row with the highest estimate."""
        rows = np.flatnonzero(marked & ~np.isnan(self.estimates))
        return int(rows[self.estimates[rows].argmax()]) if len(rows) else None

    def cost(self, row: int, other: int) -> Interval:
        """Return what is lost by going from one row to another."""
        draws = self.draws[row] - self.draws[other]
        cost = self.estimates[row] - self.estimates[other]
        return self.interval(cost, draws, involves_stuck=self.is_stuck[row] or self.is_stuck[other])

    def interval(self, cost: float, draws: np.ndarray, *, involves_stuck: bool) -> Interval:
        low, high = np.quantile(draws, [TAIL, 1 - TAIL])
        if not (self.differ or involves_stuck):
            low, high = np.minimum(low, 0), np.maximum(high, 0)
        return Interval(float(cost), float(low), float(high))

    def losses(self, rows: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """Return the expected distance from the truly best, and its upper bound."""
        distances = self._best_draws - self.draws[rows]
        expected = distances.mean(axis=-1)
        return expected, np.maximum(np.quantile(distances, 1 - TAIL, axis=-1), expected)

    @functools.cached_property
    def _best_draws(self) -> np.ndarray:
        return self.draws.max(axis=0)


@one_blas_thread()
def true_scores(
    findings: Findings, winner: int, tried: np.ndarray, untried: np.ndarray
) -> TrueScores:
    """Estimate some sound candidates, given their numbers, and settings, given their codes."""
    setup, record, noise = findings.setup, findings.record, ScoreNoise(findings)
    codes = np.vstack([record.tested_codes[tried], untried])
    is_stuck = np.zeros(len(codes), bool)
    is_stuck[: len(tried)] = _are_stuck(findings, tried)

    raw = np.append(setup.sign * findings.means[tried], np.full(len(untried), np.nan))
    n_pairs = int(np.clip(_MOST_VALUES // len(codes), _LEAST_DRAWS, _MOST_DRAWS)) // 2
    estimates, errors, differ = raw.copy(), np.full((len(codes), n_pairs), np.nan), False
    if noise.df > 0:
        rng = np.random.default_rng(0)
        noise_sizes = np.sqrt(noise.df / rng.chisquare(noise.df, n_pairs))
        # Stuck candidates would make all differences look real, so they are left out, unless
        # untried ones need their warning. Either way they keep their own scores.
        is_shrunk = ~is_stuck | (len(untried) > 0)
        if is_shrunk.any():
            estimates[is_shrunk], errors[is_shrunk], of_noise = _shrunk(
                findings, noise, winner, tried[is_shrunk[: len(tried)]], untried, n_pairs, rng
            )
            by_chance = (noise_sizes * of_noise).var(axis=0)
            differ = bool(np.mean(by_chance >= estimates[is_shrunk].var()) < _SELDOM)
        for rows in _batches(np.flatnonzero(is_stuck)):
            estimates[rows] = raw[rows]
            errors[rows] = gaussian_draws(noise.scores_of(tried[rows]).covariance, n_pairs, rng)
        errors *= noise_sizes
        # Candidates that are one model under several names have one true score.
        _, firsts, model_of = np.unique(
            findings.originals[tried], return_index=True, return_inverse=True
        )
        means = np.bincount(model_of, estimates[: len(tried)]) / np.bincount(model_of)
        estimates[: len(tried)], errors[: len(tried)] = means[model_of], errors[firsts[model_of]]
    if winner in tried:
        # A mean over folds with few rare rows is biased, which scoring them together shows.
        bias = findings.means[winner] - pooled_score(findings, winner)
        estimates[~is_stuck] -= setup.sign * bias
    estimates = estimates.clip(*sorted(setup.sign * np.array(findings.metric.bounds)))
    draws = estimates[:, None] + np.hstack([errors, -errors])
    return TrueScores(codes, tried, estimates, draws, is_stuck, differ, noise)


def _are_stuck(findings: Findings, candidates: np.ndarray) -> np.ndarray:
    record = findings.record
    is_stuck = ~record.candidates_with(record.has(Status.OK))[candidates]
    if not findings.metric.reads_labels:
        # One that flags nothing may still rank the rows well.
        for row in np.flatnonzero(is_stuck):
            is_stuck[row] = all(map(_scores_rows_alike, record.finished_trials_of(candidates[row])))
    return is_stuck


def _scores_rows_alike(trial: Trial) -> bool:
    if trial.predictions is None:
        return False
    predictions = trial.load()
    return predictions.has_scores and bool(np.ptp(predictions.scores_of(0)) == 0)


def _shrunk(
    findings: Findings,
    noise: ScoreNoise,
    winner: int,
    tried: np.ndarray,
    untried: np.ndarray,
    n_draws: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Do as `Shrinkage.apply` for the tried and then the untried, in batches if they are many."""
    factors, codes = findings.setup.grid.varied_factors, findings.record.tested_codes
    distances = [level_distances(len(f.levels), is_ordered=is_ordered(f)) for f in factors]
    sample = np.sort(rng.permutation(tried)[:_MOST_TO_FIT_KERNELS])
    shrinkage = Shrinkage.fitted(noise.scores_of(sample), distances)
    if len(tried) <= _BATCH:
        return shrinkage.apply(noise.scores_of(tried), untried, n_draws, rng)

    # The winner is in every batch, which joins them. Its neighbours go into the first.
    anchor, n_rows = int((tried == winner).argmax()), len(tried) + len(untried)
    others = rng.permutation(np.delete(np.arange(len(tried)), anchor))
    is_far = (codes[tried[others]] != codes[winner]).sum(axis=1) > 1
    first, *further = _batches(others[np.argsort(is_far, kind="stable")])
    wholes = np.empty(n_rows), np.empty((n_rows, n_draws)), np.empty((n_rows, n_draws))
    rows = np.append(anchor, first)
    parts = shrinkage.apply(noise.scores_of(tried[rows]), untried, n_draws, rng)
    for whole, part in zip(wholes, parts, strict=True):
        whole[np.append(rows, np.arange(len(tried), n_rows))] = part
    for batch in further:
        scores = noise.scores_of(tried[np.append(anchor, batch)])
        parts = shrinkage.apply(scores, untried[:0], n_draws, rng)
        for whole, part in zip(wholes, parts, strict=True):
            whole[batch] = part[1:] - part[0] + whole[anchor]
    return wholes


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, math.ceil(len(rows) / _BATCH)) if len(rows) else []


def is_ordered(factor: Factor) -> bool:
    """Tell whether a factor's levels are numbers that rise or fall."""
    if not all(isinstance(level, Real) and not isinstance(level, bool) for level in factor.levels):
        return False
    steps = np.diff(np.array(factor.levels, float))
    return bool((steps > 0).all() or (steps < 0).all())


def untried_settings(findings: Findings, winner: int) -> np.ndarray:
    """Return the tested levels of the winner's untried neighbours, and of a sample of the rest."""
    grid, record = findings.setup.grid, findings.record
    ran = record.ran.any(axis=(1, 2))
    tried = record.tested_codes[ran]
    if len(tried) == grid.size:
        return tried[:0]
    own = record.codes[winner]
    neighbours = [
        [*own[:i], level, *own[i + 1 :]]
        for i in grid.varied
        for level in range(len(grid.factors[i].levels))
    ]
    settings = [c for c in neighbours if grid.has_levels_of(c)]
    if not findings.setup.scheme.is_imported:
        settings += grid.some_candidates(_MOST_UNTRIED, np.random.default_rng(0)).tolist()
    known = set(map(tuple, tried.tolist()))
    new = {tuple(setting[i] for i in grid.varied) for setting in settings} - known
    codes = np.array(sorted(new), np.intp).reshape(-1, len(grid.varied))
    # Nothing can be said of a level with which no candidate has finished.
    sound = record.tested_codes[findings.is_sound]
    has_finished = [np.isin(codes[:, i], sound[:, i]) for i in range(len(grid.varied))]
    return codes[np.all(has_finished, axis=0)]
