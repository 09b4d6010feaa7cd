"""One metric's scores, its ANOVA, and the ranking of the candidates."""

import functools

import numpy as np
from scipy.stats import rankdata

from imbalance_sk._arguments import check_integer, check_option
from imbalance_sk.analysis._anova import ERRORS, analyze
from imbalance_sk.analysis._baselines import mean_baselines
from imbalance_sk.analysis._influences import influences_of
from imbalance_sk.analysis._scoring import study_scores
from imbalance_sk.analysis._tuning import tuned
from imbalance_sk.exceptions import StudyError
from imbalance_sk.metrics import Metric
from imbalance_sk.stats import FactorialAnova, Influences
from imbalance_sk.trials import Record, Status


class Comparison:
    """A record's trials as they are compared: whole splits only, at the thresholds asked for."""

    def __init__(self, record: Record, tuned_for: Metric | None) -> None:
        self._untuned, self.tuned_for = record.comparable(), tuned_for

    @functools.cached_property
    def record(self) -> Record:
        return tuned(self._untuned, self.tuned_for) if self.tuned_for else self._untuned

    @functools.cached_property
    def planned(self) -> "Comparison":
        """The trials of the ANOVA. Those of a race must not even shape their thresholds."""
        planned = self._untuned.planned()
        return self if planned is self._untuned else Comparison(planned, self.tuned_for)


class Findings:
    """What the trials say about one metric. Each part is computed when it is first needed.

    Attributes
    ----------
    scores : ndarray
        By trial of `record`.
    has_all_scores : ndarray
        By candidate, whether none of its trials lacks a score.
    is_sound : ndarray
        By candidate, whether it has all scores, and never diverged.
    """

    def __init__(self, comparison: Comparison, metric: Metric) -> None:
        self.comparison, self.metric = comparison, metric
        self.record = record = comparison.record
        self.setup = record.setup
        self.scores = study_scores(record, [metric])[metric.name]
        unscored = np.isnan(self.scores)
        self.has_all_scores = ~record.candidates_with(unscored & ~self._lost())
        self.is_sound = (
            self.has_all_scores
            & record.candidates_with(~unscored)
            & ~record.candidates_with(record.has(Status.DIVERGED))
        )

    def _lost(self) -> np.ndarray:
        """Mark the trials that count as not run, as a new metric needs their lost predictions."""
        trials = self.record.trials
        if any(self.metric.name in trial.scores for trial in trials):
            return np.zeros(len(trials), bool)
        return np.array([t.status.is_finished and t.predictions is None for t in trials], bool)

    @functools.cached_property
    def table(self) -> np.ndarray:
        """Mean scores by candidate and block, with NaN where there is none."""
        scored = ~np.isnan(self.scores)
        where = self.record.places[0, scored], self.record.blocks[scored]
        sums, counts = np.zeros((2, len(self.is_sound), self.record.blocks.max(initial=0) + 1))
        np.add.at(sums, where, self.scores[scored])
        np.add.at(counts, where, 1)
        return sums / np.where(counts > 0, counts, np.nan)

    @functools.cached_property
    def means(self) -> np.ndarray:
        ran = ~np.isnan(self.table)
        n_blocks = np.where(ran.any(axis=1) & self.has_all_scores, ran.sum(axis=1), np.nan)
        return np.where(ran, self.table, 0).sum(axis=1) / n_blocks

    @functools.cached_property
    def baselines(self) -> dict[str, float]:
        return mean_baselines(self.setup, self.metric)

    @functools.cached_property
    def originals(self) -> np.ndarray:
        """By candidate, the first one that gave exactly the same, which is mostly itself."""
        originals = np.arange(len(self.table))
        firsts: dict[bytes, int] = {}
        for candidate in np.flatnonzero(self.is_sound).tolist():
            first = firsts.setdefault(self.table[candidate].tobytes(), candidate)
            if first != candidate and self.record.gave_the_same(first, candidate):
                originals[candidate] = first
        return originals

    @functools.cached_property
    def can_win(self) -> np.ndarray:
        eliminated = self.record.eliminated
        return self.is_sound & np.array([c not in eliminated for c in self.record.candidates], bool)

    @functools.cached_property
    def ranks(self) -> np.ndarray:
        """Candidates that can win by how much of the study they ran, and then by their mean."""
        can_win, scheme, means = self.can_win, self.setup.scheme, self.means
        if not scheme.has_blocks:
            extent = np.zeros(len(can_win))
        elif scheme.is_imported and not self.record.follow_ups:
            # One block less than another is a lost run, or a spread's last turn, and no demerit.
            extent = (~np.isnan(self.table)).sum(axis=1)
            extent = extent.clip(max=extent.max() - 1)
            means = means + self._handicaps(can_win & (extent == extent.max()))
        else:
            extent = self.record.ran.sum(axis=(1, 2))
        by_mean = rankdata(np.where(can_win, -self.setup.sign * means, np.inf), method="min")
        keys = np.where(can_win, by_mean - extent * len(can_win), np.inf)
        return rankdata(keys, method="min").astype(np.int32)

    def _handicaps(self, rivals: np.ndarray) -> np.ndarray:
        """Return by how much each candidate's own blocks scored below all, among the rivals."""
        ran = ~np.isnan(self.table)
        if ran[rivals].all():
            return np.zeros(len(ran))
        complete = rivals & ran.all(axis=1)
        if complete.any():  # their merits cancel out of the differences between blocks
            rivals = complete
        by_block = np.ma.masked_invalid(self.table[rivals]).mean(axis=0)
        hardness = (by_block.mean() - by_block).filled(0)
        return ran @ hardness / ran.sum(axis=1).clip(1)

    @functools.cached_property
    def highest(self) -> int:
        best = int(self.ranks.argmin()) if len(self.ranks) else -1
        if best < 0 or not self.can_win[best]:
            raise StudyError(
                f"Every candidate's {self.metric.name} is NaN on some split. Check the scorer."
                if self.record.has(Status.OK, Status.STUCK).any()
                else "No trial of this study has finished yet."
            )
        return best

    @functools.cached_property
    def influences(self) -> Influences | None:
        is_tuned = self.comparison.tuned_for is not None
        return influences_of(self.record, self.metric, self.scores, is_tuned=is_tuned)

    @functools.cached_property
    def planned(self) -> "Findings":
        planned = self.comparison.planned
        return self if planned is self.comparison else Findings(planned, self.metric)

    @property
    def can_be_analysed(self) -> bool:
        return bool((~np.isnan(self.planned.means)).any())

    @functools.cached_property
    def analysis(self) -> FactorialAnova:
        return self.analyze(None, None)

    def analyze(self, order: int | None, error: str | None) -> FactorialAnova:
        order = self.setup.order if order is None else check_integer("order", order)
        error = error or self.setup.error
        check_option("error", error, ERRORS)
        return analyze(self.planned, order, error)
