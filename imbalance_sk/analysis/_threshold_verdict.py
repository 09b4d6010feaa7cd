"""Whether a setting made a better model, or only moved the threshold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from imbalance_sk.analysis._changes import Change
from imbalance_sk.analysis._decision import Decision
from imbalance_sk.analysis._findings import Comparison, Findings
from imbalance_sk.analysis._intervals import Interval
from imbalance_sk.analysis._metrics import has_usual_name, metric_with_a_threshold
from imbalance_sk.analysis._true_scores import TAIL
from imbalance_sk.metrics import Metric, MissingPredictionsError
from imbalance_sk.stats import Noise


@dataclass(frozen=True)
class TunedCost:
    """What a change costs, before and after every candidate gets its best threshold."""

    before: float
    after: Interval

    @property
    def is_mostly_the_threshold(self) -> bool:
        """Whether the cost is shown to shrink, and under half of it is left."""
        if self.before <= 0:
            return not self.after.low > 0
        return self.after.value < self.before / 2 and self.after.high < self.before

    @property
    def vanishes(self) -> bool:
        return self.is_mostly_the_threshold and not self.after.low > 0


@dataclass(frozen=True)
class ThresholdVerdict:
    """What changes once every candidate gets its best threshold.

    Attributes
    ----------
    metric : Metric
        The primary one, or balanced accuracy in place of a one-sided one.
    has_usual_name : bool
        Whether `scoring` would take its name for it.
    costs : dict
        By each change that is worse.
    candidate : int
        The best candidate after tuning.
    threshold : float
        Its threshold, or its power where there are more than two classes.
    gain : Interval
        By how much it then beats the untuned winner.
    """

    metric: Metric
    has_usual_name: bool
    costs: Mapping[Change, TunedCost]
    candidate: int
    threshold: float
    gain: Interval


def judge_thresholds(decision: Decision) -> ThresholdVerdict | None:
    """Return None where there is no threshold to move, or nothing to move it with."""
    findings, setup, winner = decision.findings, decision.findings.setup, decision.winner
    if setup.classes is None or setup.tuned_for or not findings.metric.reads_labels:
        return None
    if findings.planned.influences is None or not findings.is_sound[winner]:
        return None
    metric = metric_with_a_threshold(setup, findings.metric)
    try:
        tuned = Findings(Comparison(findings.record, metric), metric)
    except MissingPredictionsError:
        return None
    if not np.array_equal(tuned.is_sound, findings.is_sound) or tuned.influences is None:
        return None
    before, after = decision, Decision(tuned, winner)
    if metric is not findings.metric:
        before = Decision(Findings(findings.comparison, metric), winner)
    # All three estimate the same settings, in the same rows.
    row = before.true.row_of(winner)
    assert row is not None
    costs = {
        change: TunedCost(before.true.cost(row, change.row).value, after.true.cost(row, change.row))
        for change in decision.changes
        if change.is_worse and change.row is not None
    }
    best = tuned.highest
    threshold, gain = tuned.record.thresholds[best][-1], _gain(before, after)
    return ThresholdVerdict(metric, has_usual_name(setup, metric), costs, best, threshold, gain)


def _gain(before: Decision, after: Decision) -> Interval:
    """Compare the tuned winner with the untuned one, on the blocks that they share."""
    untuned, tuned, best = before.findings, after.findings, after.findings.highest
    assert untuned.influences is not None and tuned.influences is not None
    scores = np.vstack([tuned.table[best], untuned.table[before.winner]])
    blocks = np.flatnonzero(~np.isnan(scores).any(axis=0))
    if not len(blocks):
        return Interval(np.nan, np.nan, np.nan)
    both = tuned.influences.select(np.array([best])).with_row(
        untuned.influences.matrix[before.winner]
    )
    scores, both = scores[:, blocks], both.select(np.arange(2), blocks)
    setup = tuned.setup
    noise = Noise(
        scores, both, setup.overlap, one_split=setup.n_splits == 1, pooled=tuned.analysis.leftover
    )
    found = noise.of_contrasts(
        scores[:1] - scores[1:], both.matrix[:1] - both.matrix[1:], np.array([2])
    )
    gain = after.by_candidate(after.true.estimates)[best] - before.expected.value
    margin = found.margin(2 * TAIL).item()
    return Interval(gain, gain - margin, gain + margin)
