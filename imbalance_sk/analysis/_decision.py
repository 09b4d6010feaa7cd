"""What one metric's true scores say about a winner. All of it comes from the same draws."""

import functools
import itertools
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from imbalance_sk.analysis._advice import Recommendation, recommend
from imbalance_sk.analysis._changes import Change, changes_of
from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._intervals import Interval, intervals_of
from imbalance_sk.analysis._metrics import is_one_sided
from imbalance_sk.analysis._true_scores import TAIL, true_scores, untried_settings
from imbalance_sk.analysis._weak_spots import (
    Contrast,
    Gap,
    WeakSpot,
    average_gap,
    strongest_contrast,
    weak_spots,
)
from imbalance_sk.stats import Estimates

# Candidates within this many standard errors of the highest estimate are about as good. On real
# tables, a whole standard error gave up twice as much.
_ABOUT_AS_GOOD = 0.5
# In the advice, that margin is kept between these shares of the lead over guessing. A noisy study
# would otherwise call large costs little, and a sharp one would fuss over nothing.
_LEAST_OF_THE_LEAD, _MOST_OF_THE_LEAD = 0.01, 0.05
# A factor is free only if no change may cost more than this many times what is little.
_MOST_DOUBT = 4
# A candidate is worth naming for its speed if it takes this share of the winner's time, and that
# is long enough to notice.
_MUCH_FASTER, _NOTICEABLE_SECONDS = 0.5, 0.25
# Only so many of the largest interactions are searched for weak spots.
_MOST_PAIRS = 10


class Decision:
    """The estimates around one winner. Candidates are numbered as in the record.

    Attributes
    ----------
    true : TrueScores
        Those among which the winner was chosen.
    around : TrueScores
        Those in which its changes are judged. They differ from `true` only after successive
        halving, whose first round alone has run the winner's neighbours.
    """

    def __init__(self, findings: Findings, winner: int) -> None:
        self.findings, self.winner, self._changed = findings, winner, winner
        record, untried = findings.record, untried_settings(findings, winner)
        compared = findings.is_sound
        if record.has_rounds:
            compared = findings.is_sound & ~findings.can_win
            is_alike = (record.tested_codes == record.tested_codes[winner]).all(axis=1)
            self._changed = int((is_alike & compared).argmax())
        self.around = true_scores(findings, self._changed, np.flatnonzero(compared), untried)
        self.true = self.around
        if record.has_rounds:
            self.true = true_scores(findings, winner, np.flatnonzero(findings.can_win), untried[:0])
        self._row = self.true.row_of(winner)
        can_win = np.zeros(len(self.true.codes), bool)
        can_win[: len(self.true.candidates)] = findings.can_win[self.true.candidates]
        self._top = self.true.best_among(can_win)

    def by_candidate(self, by_row: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Spread values of the true scores' rows over the record's candidates."""
        values = np.full(len(self.findings.is_sound), fill)
        values[self.true.candidates] = by_row[: len(self.true.candidates)]
        return values

    @functools.cached_property
    def changes(self) -> list[Change]:
        changes = changes_of(self.findings, self.around, self._changed)
        if self.true is self.around:
            return changes
        # A change that reached the last round is judged there, as the shortlist judges it.
        in_last_round = changes_of(self.findings, self.true, self.winner)
        return [
            first if last.row is None else replace(last, row=first.row)
            for first, last in zip(changes, in_last_round, strict=True)
        ]

    @functools.cached_property
    def advice(self) -> list[Recommendation]:
        doubt = min(_MOST_DOUBT * self.little, 2 * _MOST_OF_THE_LEAD * self._lead)
        return recommend(self.findings, self.around, self.winner, self.changes, self.little, doubt)

    @functools.cached_property
    def guess(self) -> float | None:
        """The best score of guessing. Under recall, flagging every row is no fair comparison."""
        baselines = dict(self.findings.baselines)
        if is_one_sided(self.findings.setup, self.findings.metric):
            baselines.pop("always_rare", None)
        return max(baselines.values(), default=None)

    @property
    def _lead(self) -> float:
        return abs(self.true.estimates[self._top] - (self.guess or 0))

    @functools.cached_property
    def little(self) -> float:
        """The largest cost that is not worth a thought."""
        least, most = _LEAST_OF_THE_LEAD * self._lead, _MOST_OF_THE_LEAD * self._lead
        return float(np.clip(np.nan_to_num(self._margin), least, most))

    @property
    def _margin(self) -> float:
        # One standard error, read from quantiles, since the draws may have no finite variance.
        low, high = np.quantile(self.true.draws[self._top], [0.16, 0.84])
        return _ABOUT_AS_GOOD * float(high - low) / 2

    @functools.cached_property
    def ties(self) -> np.ndarray:
        """Marks the candidates that may truly be the best."""
        true = self.true
        is_behind = (true.draws >= true.draws[self._top]).mean(axis=1) <= TAIL
        is_behind &= ~np.isnan(true.draws[:, 0])
        if not true.differ:
            is_behind &= true.is_stuck
        if true is self.around:
            is_behind[[c.row for c in self.changes if c.is_worse and c.row is not None]] = True
        tied = self.by_candidate(~is_behind, False) & self.findings.can_win
        tied[self.winner] |= self.winner == self.findings.highest
        return tied

    @functools.cached_property
    def expected(self) -> Interval:
        """The winner's score on new rows, at confidence 1 - alpha."""
        findings, setup = self.findings, self.findings.setup
        if self._row is None:
            return Interval(float(findings.means[self.winner]), np.nan, np.nan)
        estimate = self.true.estimates[self._row]
        margin = np.quantile(self.true.draws[self._row], 1 - setup.alpha / 2) - estimate
        se = margin / ndtri(1 - setup.alpha / 2)
        estimates = Estimates(*np.array([[setup.sign * estimate], [se], [np.inf]]))
        n_units = None
        if findings.analysis.error_term.reads_rows and findings.influences is not None:
            n_units = findings.influences.n_scarcest
        return intervals_of(findings.metric, estimates, setup.alpha, n_units)[0]

    @property
    def loss_high(self) -> float:
        """The upper bound of the winner's distance from the truly best."""
        return np.nan if self._row is None else float(self.true.losses(self._row)[1])

    def _within(self, margin: float) -> np.ndarray:
        """Return the candidates near the highest estimate, if they ran as much as the best."""
        true, findings = self.true, self.findings
        is_near = true.estimates >= true.estimates[self._top] - margin
        is_near &= ~true.is_stuck | true.is_stuck[self._top]
        n_runs = findings.record.ran.sum(axis=(1, 2))
        eligible = findings.can_win & (n_runs >= n_runs[findings.highest])
        return np.flatnonzero(self.by_candidate(is_near, False) & eligible)

    @property
    def _alternatives(self) -> np.ndarray:
        """The candidates that may serve as well as the winner."""
        near = self._within(self.little)
        return near[self.ties[near]]

    def _complexity(self, candidates: np.ndarray) -> np.ndarray:
        """Return the sum of the levels' positions, each scaled from 0 to 1."""
        grid = self.findings.setup.grid
        codes = self.findings.record.tested_codes[candidates]
        return (codes.clip(0) / (np.array(grid.n_levels) - 1)).sum(axis=1).round(9)

    @property
    def simplest(self) -> int:
        """Of those that are about as good as any, the one whose levels are listed earliest."""
        near = self._within(np.nan_to_num(self._margin))
        if not len(near):  # under a budget, the highest estimate may have left the race early
            return self.findings.highest
        estimates = self.by_candidate(self.true.estimates)[near]
        return int(near[np.lexsort([-estimates, self._complexity(near)])[0]])

    @property
    def simpler(self) -> int | None:
        """A simpler candidate that may serve as well as the winner."""
        near = self._alternatives
        complexities = self._complexity(near)
        if not (complexities < self._complexity(np.array([self.winner]))).any():
            return None
        return int(near[complexities.argmin()])

    @functools.cached_property
    def fit_times(self) -> np.ndarray:
        """By candidate, the seconds of a fit, if known: the median, as first fits are slow."""
        record = self.findings.record
        times = record.cube([trial.fit_time or np.nan for trial in record.trials])
        by_candidate = np.ma.masked_invalid(times.reshape(len(times), -1))
        return np.ma.median(by_candidate, axis=1).filled(np.nan)

    @property
    def faster(self) -> int | None:
        """A much faster candidate that may serve as well as the winner."""
        near, own = self._alternatives, self.fit_times[self.winner]
        if own < _NOTICEABLE_SECONDS or not (self.fit_times[near] <= _MUCH_FASTER * own).any():
            return None
        return int(near[self.fit_times[near].argmin()])

    @functools.cached_property
    def _interactions(self) -> dict[tuple[int, int], bool]:
        """Whether the ANOVA shows each pair of factors to interact, from the largest pair down."""
        analysis, grid = self.findings.analysis, self.findings.setup.grid
        names, shares = analysis.factors, analysis.table["n2"].fillna(0).tolist()
        effects = sorted(
            zip(shares, analysis.effects, analysis.evidence, strict=False), key=lambda e: -e[0]
        )
        pairs = {
            (names.index(factors[0]), names.index(factors[1])): evidence.is_shown
            for _, factors, evidence in effects
            if len(factors) == 2
        }
        if analysis.order == 1 and grid.is_crossed:
            pairs = dict.fromkeys(itertools.combinations(range(len(names)), 2), False)
        return dict(itertools.islice(pairs.items(), _MOST_PAIRS))

    @property
    def _is_whole_grid(self) -> bool:
        return len(self.around.codes) == self.findings.setup.grid.size

    @functools.cached_property
    def weak_spots(self) -> list[WeakSpot]:
        estimates, pairs = self.around.estimates, list(self._interactions)
        is_fine = estimates >= np.nanmax(estimates) - self.little
        is_fine[: len(self.around.candidates)] |= self.around.candidates == self._changed
        return weak_spots(
            self.around, self.changes, pairs, is_fine, is_whole_grid=self._is_whole_grid
        )

    @functools.cached_property
    def contrasts(self) -> list[Contrast]:
        """How each pair of factors that is shown to interact does so, from the largest down."""
        shares = [item.share for item in self.advice]
        found = []
        for pair, is_shown in self._interactions.items():
            if is_shown:
                first, second = sorted(pair, key=lambda factor: -shares[factor])
                found.append(
                    strongest_contrast(
                        self.around, (first, second), is_whole_grid=self._is_whole_grid
                    )
                )
        return [contrast for contrast in found if contrast is not None]

    def average_gap(self, factor: int) -> Gap | None:
        """Return a factor's best and worst level on average over the grid."""
        return average_gap(self.around, factor, is_whole_grid=self._is_whole_grid)

    def widest_gap(self, item: Recommendation) -> Gap | None:
        """Return the costliest change, from the winner or from the best of another branch."""
        if not item.by_cost:
            return None
        worst, best = item.by_cost[0], item.by_cost[-1]
        if item.winner is None and best is worst:
            return None
        start = best.level if item.winner is None else item.winner
        return Gap(start, worst.level, Interval(worst.cost, worst.low, worst.high))
