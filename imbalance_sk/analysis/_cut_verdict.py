"""Whether a setting made a better model, or only moved the cut."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from imbalance_sk.analysis._advice import Recommendation
from imbalance_sk.analysis._expected import Interval
from imbalance_sk.analysis._findings import Findings, View
from imbalance_sk.analysis._thresholds import best_cut, question_with_a_cut
from imbalance_sk.metrics import MissingPredictionsError
from imbalance_sk.stats import Contest
from imbalance_sk.trials import Record


class Survival(StrEnum):
    SURVIVES = "survives"
    REVERSES = "reverses"
    EXPLAINED = "explained"
    """The gain is shown to shrink, and what is left is under half of it and not shown."""
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class FactorAtBestCuts:
    """A factor's best level against its worst, before and after every candidate is tuned."""

    survival: Survival
    before: float
    after: Interval


@dataclass(frozen=True)
class CutVerdict:
    """What changes once every candidate gets its best cut.

    Attributes
    ----------
    metric : str
        The primary metric, or balanced accuracy in place of a one-sided one.
    factors : dict
        By factor that matters.
    candidate : int
        The best candidate after tuning.
    cut : float
        Its threshold, or its power where there are more than two classes.
    gain : Interval
        By how much it then beats the untuned winner.
    """

    metric: str
    factors: Mapping[str, FactorAtBestCuts]
    candidate: int
    cut: float
    gain: Interval


def judge_cuts(
    record: Record, findings: Findings, winner: int, advice: Sequence[Recommendation]
) -> CutVerdict | None:
    """Return None where there is no cut to move, or nothing to move it with."""
    setup, question, target = record.setup, findings.question, record.setup.target
    if target is None or setup.classes is None or findings.view.tuned_for:
        return None
    if not question.metric.reads_labels or findings.planned.influences is None:
        return None
    question = question_with_a_cut(setup, question)
    before = findings if question is findings.question else Findings(findings.view, question)
    try:
        after = Findings(View(record, question), question)
    except MissingPredictionsError:
        return None
    if not after.is_sound.any() or after.influences is None or before.influences is None:
        return None
    factors = {
        item.factor: _factor_verdict(before, after, item.pair)
        for item in advice
        if item.pair is not None and item.low > 0 and item.evidence.is_shown
    }
    best = after.highest
    cut = best_cut(findings.record, question, best)
    return CutVerdict(question.name, factors, best, cut, _gain(before, after, winner))


def _factor_verdict(before: Findings, after: Findings, pair: np.ndarray) -> FactorAtBestCuts:
    was = before.analysis.compare(pair[:1], pair[1:]).value.item()
    estimates = after.analysis.compare(pair[:1], pair[1:])
    left, margin = estimates.value.item(), estimates.margin(after.setup.alpha).item()
    if abs(left) > margin:
        survival = Survival.SURVIVES if left > 0 else Survival.REVERSES
    elif was <= 0 or (left < was / 2 and left + margin < was):
        survival = Survival.EXPLAINED
    else:
        survival = Survival.UNDECIDED
    return FactorAtBestCuts(survival, was, Interval(left, left - margin, left + margin))


def _gain(before: Findings, after: Findings, winner: int) -> Interval:
    """Compare the untuned winner with the tuned one, as one more candidate among the tuned."""
    members, contest = after.contest
    assert before.influences is not None
    if contest.influences is None or not before.has_all_scores[winner]:
        return Interval(np.nan, np.nan, np.nan)
    both = Contest(
        np.vstack([contest.scores, before.table[winner]]),
        contest.influences.with_row(before.influences.matrix[winner]),
        contest.overlap,
        contest.one_split,
        contest.leftover,
    )
    gaps = both.shortfalls(int(np.searchsorted(members, after.highest)))
    gain, margin = float(gaps.value[-1]), float(gaps.margin(after.setup.alpha)[-1])
    return Interval(gain, gain - margin, gain + margin)
