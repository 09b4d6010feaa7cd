"""Words for the best candidate, and for what to expect of it."""

from collections.abc import Iterable, Iterator

import numpy as np

from imbalance_sk.analysis import Results
from imbalance_sk.metrics import AtTarget, RankingMetric
from imbalance_sk.reporting._format import Names, amount, counted, number, whole_settings
from imbalance_sk.reporting._thresholds import threshold_text

_RATES = {"fpr": "false-positive rate", "precision": "precision", "recall": "recall"}


def _expectation_lines(results: Results) -> Iterator[str]:
    name, held_out = results.setup.primary, results.held_out(results.setup.primary)
    if held_out is not None:
        yield from _held_out_lines(results, amount(*held_out))
        if guess := _guessing(results):
            yield guess
        return
    expected = results.decision.expected
    line = f"Expect {name} of about {amount(*expected)} on new rows."
    if not results.findings.analysis.covers_new_rows:
        line = f"Expect {name} of about {number(expected.value)} on the same test rows."
    yield f"{line} {_guessing(results)}".strip()


def _held_out_lines(results: Results, score: str) -> Iterator[str]:
    setup, metric, rate = results.setup, results.setup.metric, results.held_out_rate
    if not isinstance(metric, AtTarget) or rate is None:
        yield f"On held-out rows, its {metric.name} is {score}."
        return
    at_rate = f"a {_RATES[metric.fixed]} of {amount(*rate)}"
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


def _counts_lines(results: Results) -> Iterator[str]:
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


def _guessing(results: Results) -> str:
    guess = results.decision.guess
    if guess is None:
        return ""
    guessing = "Random ranking" if isinstance(results.setup.metric, RankingMetric) else "Guessing"
    return f"{guessing} scores {number(guess)}."


def _warnings(results: Results) -> Iterator[str]:
    findings, unbeaten = results.findings, results.unbeaten_baselines
    guess = results.decision.guess
    if "always_rare" in baseline_scores(results, unbeaten):
        score = number(findings.baselines["always_rare"])
        yield f"Warning: flagging every row scores {score}, which it does not beat."
    guesses = [findings.baselines[kind] for kind in unbeaten if kind != "always_rare"]
    if guesses and findings.means[findings.is_sound].max() <= max(guesses) + 1e-12:
        yield "Warning: no candidate beats guessing."
    elif guesses:
        yield "Warning: it does not beat guessing."
    elif not unbeaten and guess is not None and results.decision.expected.value <= guess:
        yield "Warning: it is not expected to beat guessing."
    if (unmet := unmet_target(results)) is not None:
        yield unmet


def unmet_target(results: Results) -> str | None:
    metric = results.setup.metric
    if not isinstance(metric, AtTarget):
        return None
    target = f"{metric.fixed}={metric.target:g}"
    if results.setup.tuned_for == metric.name:
        counts = results.minority_counts
        if counts is not None and counts.found == 0:
            return (
                f"No threshold of the winner that finds a rare row meets {target}. The target is "
                "kept, so it flags next to nothing: ease the target."
            )
    scores = results.winner_scores
    n_unmet = np.count_nonzero(scores == 0)
    if not n_unmet:
        return None
    return (
        f"In {n_unmet} of the winner's {counted(len(scores), 'trial')}, no threshold that finds a "
        f"rare row meets {target}; those score 0."
    )


def winner_lines(results: Results) -> Iterator[str]:
    setting = whole_settings(results, results.record.candidates[results.best_index])
    if results.threshold is not None:
        setting += f", with {threshold_text(results, results.threshold)}"
    yield f"Use {setting}."
    yield from _expectation_lines(results)
    yield from _counts_lines(results)
    yield from _warnings(results)
    yield from _loss_lines(results)
    if results.decision.ties[results.best_index]:
        yield from _alternatives(results)


def _loss_lines(results: Results) -> Iterator[str]:
    decision = results.decision
    if np.isnan(decision.loss_high):
        return
    bound = f"{number(decision.loss_high)} against the truly best candidate"
    n_others = int(decision.ties.sum()) - 1
    if not decision.ties[results.best_index]:
        yield f"Another candidate is shown to be better. Choosing this one loses at most {bound}."
    elif not decision.true.differ and decision.ties[results.findings.can_win].all():
        yield f"The study does not show that the candidates differ. This one loses at most {bound}."
    elif n_others:
        yield f"Choosing it loses at most {bound}. {counted(n_others, 'other')} may be as good."
    elif decision.loss_high > 0:
        yield f"No other candidate is likely to be better. Choosing it loses at most {bound}."
    else:
        yield "No other candidate is likely to be better."


def _alternatives(results: Results) -> Iterator[str]:
    decision, candidates, names = results.decision, results.record.candidates, Names(results)
    own, simpler, faster = candidates[results.best_index], decision.simpler, decision.faster
    if faster is not None:
        speed = decision.fit_times[results.best_index] / decision.fit_times[faster]
        changed = names.differences(candidates[faster], own)
        yield f"With {changed} it is about as good, and trains {speed:.1f} times as fast."
    if simpler is not None and simpler != faster and not results.setup.scheme.is_imported:
        changed = names.differences(candidates[simpler], own)
        yield f"If you listed simpler levels first: with {changed} it is about as good."
