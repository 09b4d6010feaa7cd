"""Words for thresholds, and for whether a gain is only a moved one."""

from collections.abc import Iterator

import numpy as np

from imbalance_sk.analysis import Results, Survival, ThresholdVerdict
from imbalance_sk.reporting._format import Names, number, span

_FINDINGS = {
    Survival.SURVIVES: "makes a better model, not just another cut",
    Survival.REVERSES: "wins only through its cut, and the order reverses",
    Survival.EXPLAINED: "mostly just moves the threshold",
    Survival.UNDECIDED: "is neither shown to keep its gain nor to lose it",
}


def threshold_text(results: Results, threshold: float) -> str:
    if len(results.setup.labels) > 2:
        return f"probabilities divided by the class shares to the power {threshold:g}"
    return f"a cut of {threshold:.3g} on the score for class {results.flagged_label!r}"


def _how_to_tune(verdict: ThresholdVerdict, results: Results) -> str:
    """`threshold="tune"` serves the search's primary metric, so another must take its place."""
    setup, name = results.setup, verdict.metric.name
    arguments = 'threshold="tune"'
    if name != (setup.searched_for or setup.primary):
        scoring = (
            f'scoring="{name}"' if verdict.has_usual_name else "this metric's scorer as scoring"
        )
        arguments = f"{scoring}, {arguments}"
    return f"Pass {arguments} to judge candidates, and to predict, at the best cut."


def threshold_lines(results: Results, *, only_news: bool) -> Iterator[str]:
    """With `only_news`, tell just what should change the reader's course."""
    verdict = results.threshold_verdict
    if verdict is None:
        return
    names, gain, metric = Names(results), verdict.gain, verdict.metric.name
    gain_text = f"{number(gain.value)}{span(gain.low, gain.high)}"
    has_news = gain.low > 0
    if has_news:
        model = "the winner"
        if verdict.candidate != results.best_index:
            model = names.of_candidate(results.record.candidates[verdict.candidate])
        threshold = threshold_text(results, verdict.threshold)
        yield f"Moving the threshold raises {metric} by {gain_text}: {model}, with {threshold}."
    advice = {item.factor: item for item in results.advice}
    for factor, lead in verdict.factors.items():
        is_news = lead.survival in (Survival.EXPLAINED, Survival.REVERSES)
        has_news |= is_news
        if is_news or not only_news:
            yield (
                f"{names(factor)} {_FINDINGS[lead.survival]}: at their best cuts, the lead of "
                f"{advice[factor].best} over {advice[factor].worst} in {metric} goes from "
                f"{number(lead.before)} to {number(lead.after.value)}{span(*lead.after[1:])}."
            )
    if has_news:
        yield _how_to_tune(verdict, results)
    elif not only_news and not np.isnan(gain.value):
        yield (
            f"Tuning the threshold is not shown to beat the winner: it changes {metric} by "
            f"{gain_text}."
        )
