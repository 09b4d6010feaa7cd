"""Words for the best candidate, and for what to expect of it."""

from collections.abc import Iterable, Iterator

import numpy as np

from imbalance_sk.analysis import Results
from imbalance_sk.metrics import AtTarget, RankingMetric
from imbalance_sk.reporting._format import counted, joined, number, span, whole_settings
from imbalance_sk.reporting._thresholds import threshold_text

_RATES = {"fpr": "false-positive rate", "precision": "precision", "recall": "recall"}


def expectation_lines(results: Results) -> Iterator[str]:
    setup, name = results.setup, results.setup.primary
    held_out = results.held_out(name)
    if held_out is not None:
        yield from _held_out_lines(results, f"{number(held_out.value)}{span(*held_out[1:])}")
        return
    value, low, high = results.expected
    if setup.n_splits == 1 and results.findings.analysis.error != "rows":
        yield f"Expect {name} of about {number(value)} on the same test rows."
    else:
        yield f"Expect {name} of about {number(value)}{span(low, high)} on new rows."


def _held_out_lines(results: Results, score: str) -> Iterator[str]:
    setup, metric, rate = results.setup, results.setup.metric, results.held_out_rate
    if not isinstance(metric, AtTarget) or rate is None:
        yield f"On held-out rows, its {metric.name} is {score}."
        return
    at_rate = f"a {_RATES[metric.fixed]} of {number(rate.value)}{span(rate.low, rate.high)}"
    if setup.tuned_for != metric.name:
        yield (
            f"On held-out rows, its {metric.name} is {score}, at the threshold that suits those "
            f"rows best. predict does not use that threshold, and has {at_rate} there."
        )
        return
    yield f"On held-out rows, its {metric.measured} is {score}, at {at_rate}."
    target = f"{metric.fixed}={metric.target:g}"
    if metric.is_met_by(rate.value):
        yield f"It met the target of {target} there."
    elif metric.is_met_by(rate.low) or metric.is_met_by(rate.high):
        yield f"It missed the target of {target} there, by no more than chance can explain."
    else:
        yield (
            f"It missed the target of {target} there, by more than chance can explain. Check "
            "whether those rows differ from the searched ones."
        )


def counts_lines(results: Results) -> Iterator[str]:
    """Show both kinds of error where the metric overlooks one, or where a threshold was tuned."""
    setup = results.setup
    if setup.truth is None or not (setup.tuned_for or results.is_one_sided):
        return
    if (counts := results.minority_counts) is not None:
        rows = "rows" if setup.truth.weights is None else "rows, by weight"
        yield (
            f"In the study's tests it finds {counts.found:,.0f} rare {rows}, misses "
            f"{counts.missed:,.0f}, and falsely flags {counts.falsely_flagged:,.0f} of "
            f"{counts.falsely_flagged + counts.cleared:,.0f} others: precision "
            f"{counts.precision:.3f}, recall {counts.recall:.3f}."
        )


def baseline_scores(results: Results, kinds: Iterable[str]) -> dict[str, str]:
    """Return some baselines' scores as text. To a ranking metric, all guesses are alike."""
    is_ranking = isinstance(results.setup.metric, RankingMetric)
    baselines = results.findings.baselines
    return {"random ranking" if is_ranking else kind: number(baselines[kind]) for kind in kinds}


def guessing_lines(results: Results) -> Iterator[str]:
    findings, unbeaten = results.findings, results.unbeaten_baselines
    guesses = {kind: score for kind, score in findings.baselines.items() if kind != "always_rare"}
    if not guesses:
        return
    best_guess = max(guesses.values())
    yield f"Guessing scores {number(best_guess)}."
    if "always_rare" in baseline_scores(results, unbeaten):
        score = number(findings.baselines["always_rare"])
        yield f"Warning: flagging every row scores {score}, no less."
    if findings.means[findings.is_sound].max() <= best_guess + 1e-12:
        yield "No candidate beats guessing."
    elif set(unbeaten) & set(guesses):
        yield "The chosen candidate does not beat guessing."


def unmet_target(results: Results) -> str | None:
    metric = results.setup.metric
    if not isinstance(metric, AtTarget):
        return None
    target = f"{metric.fixed}={metric.target:g}"
    if results.setup.tuned_for == metric.name:
        counts = results.minority_counts
        if counts is not None and counts.found == 0:
            return (
                f"No cut of the winner that finds a rare row meets {target}. The target is kept, "
                "so its threshold flags next to nothing: ease the target."
            )
    scores = results.winner_scores
    n_unmet = np.count_nonzero(scores == 0)
    if not n_unmet:
        return None
    return (
        f"In {n_unmet} of the winner's {counted(len(scores), 'trial')}, no cut that finds a rare "
        f"row meets {target}; those score 0."
    )


def best_lines(results: Results) -> Iterator[str]:
    record = results.record
    candidate = record.candidates[results.best_index]
    is_follow_up = any(name.candidate == candidate for name in record.follow_ups)
    if is_follow_up and results.setup.scheme.is_complete:
        yield f"{whole_settings(results, candidate)} (a confirmation run)"
    else:
        yield whole_settings(results, candidate)
    if results.threshold is not None:
        yield f"It predicts with {threshold_text(results, results.threshold)}."
    yield _score_line(results)
    yield from expectation_lines(results)
    yield from counts_lines(results)
    if (unmet := unmet_target(results)) is not None:
        yield unmet
    yield _ties_line(results)


def _score_line(results: Results) -> str:
    line = f"Its {results.setup.primary} is {number(results.best_score)}"
    unbeaten = results.unbeaten_baselines
    baselines = baseline_scores(results, unbeaten or results.findings.baselines)
    if baselines:
        listed = joined(f"{score} ({kind})" for kind, score in baselines.items())
        line += f", {'which does NOT beat' if unbeaten else 'against'} a baseline of {listed}"
    if results.record.chosen is None:
        return f"{line}. That score is optimistic, since it was selected as the best."
    return f"{line}. Your refit function chose it, so nothing is subtracted for its selection."


def _ties_line(results: Results) -> str:
    """A candidate with few trials can be tied, although all trials together speak against it."""
    ties = results.findings.ties
    if not ties[results.best_index]:
        return "It is shown to be worse than the candidate with the best score."
    n_others = int(ties.sum()) - 1
    if not n_others:
        return "No other candidate is tied with it."
    opening = f"Tied with it: {counted(n_others, 'other candidate')}"
    n_ruled_out = int((ties & results.advised_against).sum())
    if n_ruled_out:
        return f"{opening}, but pass over {n_ruled_out:,} with a level to avoid."
    return f"{opening}, which may truly be the best."
