"""All that follows from a record, for the study, its words and its figures."""

import functools
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk.analysis._baselines import mean_baselines
from imbalance_sk.analysis._changes import Change
from imbalance_sk.analysis._classes import MinorityCounts, confusion_of, minority_counts
from imbalance_sk.analysis._decision import Decision
from imbalance_sk.analysis._findings import Comparison, Findings
from imbalance_sk.analysis._held_out import constrained_rate
from imbalance_sk.analysis._intervals import Interval
from imbalance_sk.analysis._metrics import (
    asked_metric,
    is_one_sided,
    offered_metrics,
    perfect_score,
)
from imbalance_sk.analysis._next_steps import Duplicates, duplicates, rising_edge
from imbalance_sk.analysis._scoring import study_scores
from imbalance_sk.analysis._tables import trial_table
from imbalance_sk.analysis._threshold_verdict import ThresholdVerdict, judge_thresholds
from imbalance_sk.analysis._thresholds import flagged_class
from imbalance_sk.analysis._tuning import tuned
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.metrics import AtTarget, MetricArgument, class_report_of_matrix, metric_as_data
from imbalance_sk.stats import FactorialAnova
from imbalance_sk.trials import Record, Tuning

_ROUNDING = 1e-12


class Results:
    """A record's winner, advice and thresholds. Each is computed when it is first needed.

    `comparison` and `findings` may be given where another instance has them for the same trials.
    """

    def __init__(
        self, record: Record, comparison: Comparison | None = None, findings: Findings | None = None
    ) -> None:
        self.record, self.setup = record, record.setup
        self._tuned_for = self.setup.metrics.get(self.setup.tuned_for or "")
        self._comparison = comparison or Comparison(record, self._tuned_for)
        self._findings = findings

    def __reduce__(self) -> tuple[type[Self], tuple[Record]]:
        """Leave out all that can be computed again."""
        return type(self), (replace(self.record),)

    @property
    def findings(self) -> Findings:
        """Those of the primary metric."""
        if self._findings is None:
            self._findings = Findings(self._comparison, self.setup.metric)
        return self._findings

    def findings_of(self, given: MetricArgument, threshold: str | None = None) -> Findings:
        """`threshold` is "tune", "default", or None for that of the study."""
        metric = asked_metric(self.record, given)
        if threshold is None:
            is_primary = metric is self.setup.metric
            return self.findings if is_primary else Findings(self._comparison, metric)
        if threshold == "tune" and metric is self._tuned_for:
            return Findings(self._comparison, metric)
        return Findings(Comparison(self.record, metric if threshold == "tune" else None), metric)

    def analyze(
        self,
        metric: MetricArgument = None,
        order: int | None = None,
        error: str | None = None,
        *,
        threshold: str | None = None,
    ) -> FactorialAnova:
        check_option("threshold", threshold, (None, "tune", "default"))
        findings = self.findings_of(metric, threshold)
        if findings is self.findings and order is None and error is None:
            return findings.analysis
        analysis = findings.analyze(order, error)
        for note in analysis.notes:
            if note not in self.findings.analysis.notes:
                warnings.warn(note, AnovaWarning, stacklevel=3)
        return analysis

    def about(self, given: MetricArgument) -> Self:
        """Return the results of another metric, with that metric's winner."""
        metric = asked_metric(self.record, given)
        if metric is self.setup.metric:
            return self
        setup = replace(
            self.setup,
            metrics={**self.setup.metrics, metric.name: metric},
            primary=metric.name,
            searched_for=self.setup.searched_for or self.setup.primary,
        )
        other = type(self)(replace(self.record, setup=setup, chosen=None, evaluation=None))
        # An evaluation is of one fitted model.
        if self.record.evaluation is not None and other.best_index == self.best_index:
            return other.with_evaluation(self.record.evaluation)
        return other

    def with_winner(self, candidate: int) -> Self:
        record = replace(self.record, chosen=self.record.check_position(candidate))
        return type(self)(record, self._comparison, self._findings)

    def with_evaluation(self, table: pd.DataFrame) -> Self:
        record = replace(self.record, evaluation=table.copy())
        return type(self)(record, self._comparison, self._findings)

    @functools.cached_property
    def all_trials(self) -> Record:
        """Every trial, also of a split that is half done, at the study's thresholds."""
        if self.record.comparable() is self.record:
            return self._comparison.record
        return tuned(self.record, self._tuned_for) if self._tuned_for else self.record

    @functools.cached_property
    def scores(self) -> Mapping[str, np.ndarray]:
        """By metric, the score of each of `all_trials`."""
        return study_scores(self.all_trials, list(self.setup.metrics.values()))

    @functools.cached_property
    def trial_table(self) -> pd.DataFrame:
        return trial_table(self.all_trials, self.scores)

    @functools.cached_property
    def anovas(self) -> dict[str, pd.DataFrame]:
        by_metric = map(self.findings_of, self.setup.metrics)
        return {f.metric.name: f.analysis.table for f in by_metric if f.can_be_analysed}

    @functools.cached_property
    def baselines(self) -> pd.DataFrame:
        columns = {name: mean_baselines(self.setup, m) for name, m in self.setup.metrics.items()}
        return pd.DataFrame({name: column for name, column in columns.items() if column})

    @property
    def has_verdict(self) -> bool:
        """Whether any candidate has scores to go by."""
        return bool(self.findings.is_sound.any()) and self.findings.can_be_analysed

    @functools.cached_property
    def best_index(self) -> int:
        if self.record.chosen is not None:
            return self.record.chosen
        if self.setup.select == "simplest":
            return Decision(self.findings, self.findings.highest).simplest
        return self.findings.highest

    @property
    def best_score(self) -> float:
        return float(self.findings.means[self.best_index])

    @functools.cached_property
    def decision(self) -> Decision:
        return Decision(self.findings, self.best_index)

    def expected_score(self, given: MetricArgument) -> Interval:
        """Return what the primary metric's winner should score on any metric."""
        findings = self.findings_of(given)
        if findings is self.findings:
            return self.decision.expected
        return Decision(findings, self.best_index).expected

    @functools.cached_property
    def duplicates(self) -> Duplicates | None:
        return duplicates(self.findings)

    @functools.cached_property
    def rising_edges(self) -> list[Change]:
        """The steps back from each of the winner's levels that ends a range which still rises."""
        steps = map(rising_edge, self.decision.advice)
        return [step for step in steps if step and not self.is_cured_by_tuning(step)]

    def is_cured_by_tuning(self, change: Change) -> bool:
        verdict = self.threshold_verdict
        return verdict is not None and change in verdict.costs and verdict.costs[change].vanishes

    @property
    def thresholds(self) -> Mapping[int, tuple[float, ...]]:
        """By candidate, its tuned threshold for each part of the rows, and last for new rows."""
        return self.all_trials.thresholds

    def record_for_readers(self) -> Record:
        """Add what came of tuning with the user's own scorers, whose code no journal holds."""
        own = [m for m in self.setup.metrics.values() if m.reads_labels and not metric_as_data(m)]
        if self._tuned_for is None or not own:
            return self.record
        tunings = []
        for comparison in dict.fromkeys([self._comparison, self._comparison.planned]):
            by_metric = study_scores(comparison.record, own)
            scores = {
                trial.id: {name: float(column[i]) for name, column in by_metric.items()}
                for i, trial in enumerate(comparison.record.trials)
            }
            tunings.append(Tuning(comparison.record.thresholds, scores))
        return replace(self.record, tunings=tuple(tunings))

    @property
    def threshold(self) -> float | None:
        """The winner's tuned threshold for new rows."""
        if self._tuned_for is None or self.best_index not in self.thresholds:
            return None
        return self.thresholds[self.best_index][-1]

    @property
    def flagged_label(self) -> object:
        """The class on whose scores a two-class threshold lies."""
        return self.setup.labels[flagged_class(self.setup, self._tuned_for or self.setup.metric)]

    @functools.cached_property
    def threshold_verdict(self) -> ThresholdVerdict | None:
        return judge_thresholds(self.decision)

    @functools.cached_property
    def is_one_sided(self) -> bool:
        return is_one_sided(self.setup, self.setup.metric)

    @functools.cached_property
    def minority_counts(self) -> MinorityCounts | None:
        """What the winner found and missed in the study's tests."""
        return minority_counts(self.findings.record, self.best_index)

    def position_of(self, candidate: int | None) -> int:
        """Check a candidate's number. None stands for the winner."""
        return self.best_index if candidate is None else self.record.check_position(candidate)

    def confusion_matrix(self, candidate: int | None = None) -> pd.DataFrame:
        return confusion_of(self.all_trials, self.position_of(candidate))

    def class_report(self, candidate: int | None = None) -> pd.DataFrame:
        return class_report_of_matrix(self.confusion_matrix(candidate))

    @property
    def winner_scores(self) -> np.ndarray:
        """The primary metric in each of the winner's trials."""
        return self.findings.scores[self.findings.record.places[0] == self.best_index]

    @functools.cached_property
    def winner_means(self) -> pd.DataFrame:
        """The winner's `mean` on every metric that the study offers, beside the baselines'."""
        codes = self.record.candidates[self.best_index]
        own = self.findings.record.where(lambda trial: trial.id.candidate == codes)
        kept = own.trials and all(trial.predictions is not None for trial in own.trials)
        metrics = offered_metrics(self.setup, own.trials[0].load() if kept else None)
        scores = study_scores(own, list(metrics.values()))
        rows = {
            name: {"mean": scores[name].mean(), **mean_baselines(self.setup, metric)}
            for name, metric in metrics.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    @functools.cached_property
    def unbeaten_baselines(self) -> list[str]:
        """The guesses that the winner does not beat, the best first."""
        baselines = self.findings.baselines
        unbeaten = [kind for kind, v in baselines.items() if v >= self.best_score - _ROUNDING]
        if "always_rare" in unbeaten and self.minority_counts is not None:
            # Nothing beats it under recall, so there only behaving like it counts.
            perfect = perfect_score(self.setup, self.setup.metric, self.setup.tested)
            is_unbeatable = baselines["always_rare"] >= perfect - _ROUNDING
            if is_unbeatable and self.minority_counts.false_positive_rate <= 0.5:
                unbeaten.remove("always_rare")
        return sorted(unbeaten, key=lambda kind: -baselines[kind])

    def held_out(self, name: str) -> Interval | None:
        """Return a row of the winner's evaluation, if there is one."""
        table = self.record.evaluation
        if table is None or name not in table.index:
            return None
        return Interval(*table.loc[name, list(Interval._fields)])

    @property
    def held_out_rate(self) -> Interval | None:
        """What `predict` gave on held-out rows, of the rate that the metric's target constrains."""
        if not isinstance(self.setup.metric, AtTarget):
            return None
        return self.held_out(constrained_rate(self.setup, self.setup.metric))
