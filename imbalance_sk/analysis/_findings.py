"""One metric's scores, its ANOVA, and the ranking of the candidates."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from imbalance_sk._arguments import check_integer, check_option
from imbalance_sk.analysis._influences import influences_of
from imbalance_sk.analysis._scoring import mean_baselines, trial_scores
from imbalance_sk.analysis._thresholds import tuned
from imbalance_sk.exceptions import StudyError
from imbalance_sk.stats import Contest, FactorialAnova, Influences, Provenance
from imbalance_sk.trials import Kind, Question, Record, Status

ERRORS = ("auto", "rows", "replicate", "residual")
LEAST_ERROR_DF = 3
"""The degrees of freedom that an incomplete design must leave, or its order is lowered."""
# Rows that choose one another's cuts move the score twice. The factor is from simulation.
_TUNING_INFLATION = 1.15


class View:
    """A record's trials as they are compared: whole splits only, and at the cuts asked for."""

    def __init__(self, record: Record, tuned_for: Question | None) -> None:
        self._untuned, self.tuned_for = record.comparable(), tuned_for

    @functools.cached_property
    def record(self) -> Record:
        return tuned(self._untuned, self.tuned_for) if self.tuned_for else self._untuned

    @functools.cached_property
    def planned(self) -> "View":
        """The trials of the ANOVA. Those of a race must not even shape their cuts."""
        planned = self._untuned.planned()
        return self if planned is self._untuned else View(planned, self.tuned_for)


class Findings:
    """What the trials say about one metric. Each part is computed when it is first needed."""

    def __init__(self, view: View, question: Question) -> None:
        self.view, self.question, self.record = view, question, view.record
        self.setup = view.record.setup
        self.scores = trial_scores(self.record, question)
        lacking = np.isnan(self.scores)
        if not question.recorded:  # a trial whose predictions are lost counts as not run
            lost = [t.status.is_finished and t.predictions is None for t in self.record.trials]
            lacking &= ~np.array(lost, bool)
        self.has_all_scores = ~self.record.candidates_with(lacking)
        self.is_sound = self.has_all_scores & ~self.record.candidates_with(
            self.record.has(Status.DIVERGED)
        )
        self.is_sound &= self.record.candidates_with(~np.isnan(self.scores))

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
        return mean_baselines(self.setup, self.question)

    @functools.cached_property
    def ranks(self) -> np.ndarray:
        """Sound candidates by how much of the study they ran, and then by their mean."""
        sound = self.is_sound
        extent = self.record.ran.sum(axis=(1, 2))
        if self.setup.kind in (Kind.IMPORTED, Kind.UNBLOCKED):
            extent = (~np.isnan(self.table)).sum(axis=1) * (self.setup.kind is Kind.IMPORTED)
        by_mean = rankdata(np.where(sound, -self.setup.sign * self.means, np.inf), method="min")
        keys = np.where(sound, by_mean - extent * len(sound), np.inf)
        return rankdata(keys, method="min").astype(np.int32)

    @functools.cached_property
    def highest(self) -> int:
        best = int(self.ranks.argmin()) if len(self.ranks) else -1
        if best < 0 or not self.is_sound[best]:
            raise StudyError(
                f"Every candidate's {self.question.name} is NaN on some split. Check the scorer."
                if self.record.has(Status.OK, Status.STUCK).any()
                else "No trial of this study has finished yet."
            )
        return best

    @functools.cached_property
    def influences(self) -> Influences | None:
        found = influences_of(self.record, self.question, self.scores)
        if found and self.view.tuned_for and self.question.metric.reads_labels:
            return replace(found, matrix=found.matrix * _TUNING_INFLATION)
        return found

    @functools.cached_property
    def planned(self) -> "Findings":
        view = self.view.planned
        return self if view is self.view else Findings(view, self.question)

    @property
    def can_be_analysed(self) -> bool:
        return bool((~np.isnan(self.planned.means)).any())

    @functools.cached_property
    def analysis(self) -> FactorialAnova:
        return self.analyze(None, None)

    def analyze(self, order: int | None, error: str | None) -> FactorialAnova:
        order = self.setup.order if order is None else check_integer("order", order)
        check_option("error", error := error or self.setup.error, ERRORS)
        return self.planned._analyze(order, error)

    def _analyze(self, order: int, error: str) -> FactorialAnova:
        setup, grid = self.setup, self.setup.grid
        has_score = ~np.isnan(self.table) & self.has_all_scores[:, None]
        if not has_score.any():
            self.highest  # noqa: B018  # raises, with the reason
        # A failed candidate's trials stay as missing values, so that the notes count them.
        listed = has_score.copy()
        listed[self.record.places[0], self.record.blocks] |= ~self.has_all_scores[
            self.record.places[0]
        ]
        blocks = np.flatnonzero(has_score.any(axis=0))
        candidates, subjects = np.nonzero(listed[:, blocks])
        ragged = not has_score[np.ix_(has_score.any(axis=1), blocks)].all()
        blocked = setup.kind is not Kind.UNBLOCKED
        error = self._error_term(error, blocked and len(blocks) > 1)

        codes = self.record.codes[candidates][:, grid.varied]
        factors = {
            factor.name: pd.Categorical.from_codes(column, pd.Index(factor.labels))
            for factor, column in zip(grid.varied_factors, codes.T, strict=True)
        }
        # A parameter may itself be called "split", or share a metric's name.
        dv = (
            f"{self.question.name} (score)" if self.question.name in factors else self.question.name
        )
        subject = "(repeat)" if setup.n_splits == 1 else "(split)"
        scores = np.where(has_score, self.table, np.nan)[candidates, blocks[subjects]]
        frame = pd.DataFrame({**factors, subject: pd.Categorical(subjects), dv: scores})
        influences = self.influences if error == "rows" else None
        one_split = len(np.unique(self.record.places[1])) == 1
        fitting = order
        if setup.kind not in (Kind.FULL, Kind.FRACTIONAL, Kind.LISTED) or self.record.is_partial:
            n_free = has_score.sum() - (len(blocks) - 1 if blocked else 0)
            n_cells = has_score.any(axis=1).sum()
            while (
                fitting > 1
                and n_cells < grid.size
                and (min(n_free - LEAST_ERROR_DF, n_cells) < grid.n_parameters(fitting))
            ):
                fitting -= 1
        analysis = FactorialAnova(
            frame,
            dv,
            list(factors),
            order=fitting,
            subject=subject if blocked and (len(blocks) > 1 or error == "replicate") else None,
            error=error,
            overlap=setup.overlap
            if error == "rows" or (error == "replicate" and not one_split)
            else 0.0,
            alpha=setup.alpha,
            nested={f.name: f.parent for f in grid.varied_factors if f.parent is not None},
            provenance=Provenance(
                candidates,
                influences and influences.select(np.arange(len(has_score)), blocks),
                one_split=one_split,
                ragged=ragged,
                minimize=setup.minimize,
            ),
        )
        if grid.n_parameters(fitting) < grid.n_parameters(order):
            analysis.notes.append(
                f"{has_score.sum()} runs are too few for the model of order {order}, so order "
                f"{fitting} is used."
            )
        return analysis

    def _error_term(self, error: str, has_replicates: bool) -> str:
        if error == "rows" and self.influences is None:
            raise ValueError(
                f"error='rows' needs every trial's predictions, and a metric that follows from "
                f"them; this study lacks that for {self.question.name!r}. Fit with "
                "keep_predictions='scores', or pass error='auto'."
            )
        if error == "auto" and self.influences is not None:
            return "rows"
        return "replicate" if error == "auto" and has_replicates else error

    @functools.cached_property
    def contest(self) -> tuple[np.ndarray, Contest]:
        """The sound candidates' positions, and their comparison."""
        members = np.flatnonzero(self.is_sound)
        table, influences = self.table[members], None
        if self.setup.kind is Kind.UNBLOCKED:
            table = self.means[members, None]
        elif self.analysis.error == "rows" and self.influences is not None:
            influences = self.influences.select(members)
        return members, Contest(
            self.setup.sign * table,
            influences,
            self.setup.overlap,
            self.setup.n_splits == 1,
            self.analysis.leftover,
        )

    @functools.cached_property
    def ties(self) -> np.ndarray:
        """Mark the candidates that may truly be the best."""
        members, contest = self.contest
        tied = np.zeros(len(self.is_sound), bool)
        tied[members] = contest.ties(int(np.searchsorted(members, self.highest)), self.setup.alpha)
        return tied
