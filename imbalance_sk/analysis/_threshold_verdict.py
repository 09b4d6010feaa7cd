"""Whether a setting made a better model, or only moved the threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from imbalance_sk.analysis._advice import Recommendation
from imbalance_sk.analysis._findings import Comparison, Findings
from imbalance_sk.analysis._intervals import Interval
from imbalance_sk.analysis._metrics import has_usual_name, metric_with_a_threshold
from imbalance_sk.metrics import Metric, MissingPredictionsError


class Survival(StrEnum):
    SURVIVES = "survives"
    REVERSES = "reverses"
    EXPLAINED = "explained"
    """The gain is shown to shrink, and what is left is under half of it and not shown."""
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class TunedLead:
    """A factor's best level against its worst, before and after every candidate is tuned."""

    survival: Survival
    before: float
    after: Interval


@dataclass(frozen=True)
class ThresholdVerdict:
    """What changes once every candidate gets its best threshold.

    Attributes
    ----------
    metric : Metric
        The primary one, or balanced accuracy in place of a one-sided one.
    has_usual_name : bool
        Whether `scoring` would take its name for it.
    factors : dict
        By factor that matters.
    candidate : int
        The best candidate after tuning.
    threshold : float
        Its threshold, or its power where there are more than two classes.
    gain : Interval
        By how much it then beats the untuned winner.
    """

    metric: Metric
    has_usual_name: bool
    factors: Mapping[str, TunedLead]
    candidate: int
    threshold: float
    gain: Interval


def judge_thresholds(
    findings: Findings, winner: int, advice: Sequence[Recommendation]
) -> ThresholdVerdict | None:
    """Return None where there is no threshold to move, or nothing to move it with."""
    setup = findings.setup
    if setup.classes is None or setup.tuned_for or not findings.metric.reads_labels:
        return None
    if findings.planned.influences is None:
        return None
    metric = metric_with_a_threshold(setup, findings.metric)
    before = findings if metric is findings.metric else Findings(findings.comparison, metric)
    try:
        after = Findings(Comparison(findings.record, metric), metric)
    except MissingPredictionsError:
        return None
    if not after.is_sound.any() or after.influences is None or before.influences is None:
        return None
    factors = {
        item.factor: _tuned_lead(before, after, item.pair)
        for item in advice
        if item.pair is not None and item.low > 0 and item.evidence.is_shown
    }
    threshold = after.record.thresholds[after.highest][-1]
    gain = _gain(before, after, winner)
    return ThresholdVerdict(
        metric, has_usual_name(setup, metric), factors, after.highest, threshold, gain
    )


def _tuned_lead(before: Findings, after: Findings, pair: np.ndarray) -> TunedLead:
    was = before.analysis.compare(pair[:1], pair[1:]).value.item()
    estimates = after.analysis.compare(pair[:1], pair[1:])
    left, margin = estimates.value.item(), estimates.margin(after.setup.alpha).item()
    if abs(left) > margin:
        survival = Survival.SURVIVES if left > 0 else Survival.REVERSES
    elif was <= 0 or (left < was / 2 and left + margin < was):
        survival = Survival.EXPLAINED
    else:
        survival = Survival.UNDECIDED
    return TunedLead(survival, was, Interval(left, left - margin, left + margin))


def _gain(before: Findings, after: Findings, winner: int) -> Interval:
    """Compare the untuned winner with the tuned one, as one more candidate among the tuned."""
    members, contest = after.contest
    assert before.influences is not None
    if contest.influences is None or not before.has_all_scores[winner]:
        return Interval(np.nan, np.nan, np.nan)
    both = replace(
        contest,
        scores=np.vstack([contest.scores, before.table[winner]]),
        influences=contest.influences.with_row(before.influences.matrix[winner]),
    )
    gaps = both.shortfalls(int(np.searchsorted(members, after.highest)))
    gain, margin = float(gaps.value[-1]), float(gaps.margin(after.setup.alpha)[-1])
    return Interval(gain, gain - margin, gain + margin)
