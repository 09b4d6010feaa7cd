"""Words for thresholds, and for whether a gain is only a moved one."""

from collections.abc import Iterator

from imbalance_sk.analysis import Change, Results
from imbalance_sk.reporting._format import Names, amount, number


def threshold_text(results: Results, threshold: float) -> str:
    if len(results.setup.labels) > 2:
        return f"probabilities divided by the class shares to the power {threshold:g}"
    return f"a threshold of {threshold:.3g} on the score for class {results.flagged_label!r}"


def threshold_clause(results: Results, change: Change) -> str:
    """Return the end of a sentence about a change's cost: what is left after tuning, if little."""
    verdict = results.threshold_verdict
    if verdict is None or change not in verdict.costs:
        return ""
    tuned, in_metric = verdict.costs[change], ""
    if verdict.metric.name != results.setup.primary:
        in_metric = f" in {verdict.metric.name}"
    value, low, high = tuned.after
    if high < 0:
        gain = amount(-value, -high, -low)
        return f", but only through its threshold: with tuned ones it gains {gain}{in_metric}"
    left = f"{amount(value, low, high)}{in_metric}"
    if value <= 0:
        left = f"at most {number(high)}{in_metric}"
    if tuned.is_mostly_the_threshold:
        return f", but that mostly just moves the threshold: with tuned ones it costs {left}"
    return "" if low > 0 else f", or {left} with tuned thresholds"


def tuning_lines(results: Results) -> Iterator[str]:
    """Advise to tune where that gains, or where it would change the advice."""
    verdict, setup = results.threshold_verdict, results.setup
    if verdict is None:
        return
    name, arguments = verdict.metric.name, 'threshold="tune"'
    if name != (setup.searched_for or setup.primary):
        # Tuning serves the search's primary metric, so this one must take its place.
        scoring = (
            f'scoring="{name}"' if verdict.has_usual_name else "this metric's scorer as scoring"
        )
        arguments = f"{scoring}, {arguments}"
    if verdict.gain.low > 0:
        candidates = results.record.candidates
        changed = Names(results).differences(
            candidates[verdict.candidate], candidates[results.best_index]
        )
        how = threshold_text(results, verdict.threshold)
        if changed:
            how = f"{changed} and {how}"
        yield f"Pass {arguments}. That raises {name} by {amount(*verdict.gain)}, with {how}."
    elif any(cost.is_mostly_the_threshold for cost in verdict.costs.values()):
        yield f"Pass {arguments} to compare the models themselves, each at its best threshold."
