"""Words for the best candidate, its score and its threshold."""

from collections.abc import Iterator

import numpy as np

from imbalance_sk.analysis import (
    CutVerdict,
    Survival,
    advised_against,
    best_cut,
    cut_class,
    is_one_sided,
    minority_counts,
    unbeaten_baselines,
)
from imbalance_sk.metrics import AtTarget
from imbalance_sk.reporting._format import Names, counted, joined, number, span, whole_settings
from imbalance_sk.study import Study
from imbalance_sk.trials import Kind


def expectation(study: Study) -> str:
    if study.evaluation is not None and study.metric in study.evaluation.index:
        value, low, high = study.evaluation.loc[study.metric]
        return f"On held-out rows, its {study.metric} is {number(value)}{span(low, high)}."
    value, low, high = study.expected_score()
    if study.setup.n_splits == 1 and study.findings.analysis.error != "rows":
        return f"Expect {study.metric} of about {number(value)} on the same test rows."
    return f"Expect {study.metric} of about {number(value)}{span(low, high)} on new rows."


def counts_lines(study: Study) -> Iterator[str]:
    """Show both kinds of error where the metric overlooks one, or where a cut was tuned."""
    setup, target = study.setup, study.setup.target
    if target is None or not setup.minority:
        return
    if not (setup.tuned_for or is_one_sided(study.findings.question, target, setup.minority)):
        return
    if (counts := minority_counts(study.findings.record, study.best_index)) is not None:
        rows = "rows" if target.truth.weights is None else "rows, by weight"
        yield (
            f"In the study's tests it finds {counts.found:,.0f} rare {rows}, misses "
            f"{counts.missed:,.0f}, and falsely flags {counts.falsely_flagged:,.0f} of "
            f"{counts.falsely_flagged + counts.cleared:,.0f} others: precision "
            f"{counts.precision:.3f}, recall {counts.recall:.3f}."
        )


def guessing_lines(study: Study) -> Iterator[str]:
    findings = study.findings
    baselines = findings.baselines
    unbeaten = unbeaten_baselines(findings, study.best_index)
    guesses = {kind: score for kind, score in baselines.items() if kind != "always_rare"}
    if guesses:
        yield f"Guessing scores {number(max(guesses.values()))}."
    if "always_rare" in unbeaten:
        yield f"Warning: flagging every row scores {number(baselines['always_rare'])}, no less."
    if set(unbeaten) & set(guesses):
        nobody = findings.means[findings.is_sound].max() <= max(guesses.values()) + 1e-12
        yield (
            "No candidate beats guessing."
            if nobody
            else "The chosen candidate does not beat guessing."
        )


def unmet_target(study: Study) -> str | None:
    findings = study.findings
    if not isinstance(metric := findings.question.metric, AtTarget):
        return None
    scores = findings.scores[findings.record.places[0] == study.best_index]
    n_unmet, target = np.count_nonzero(scores == 0), f"{metric.fixed}={metric.target:g}"
    if study.setup.tuned_for == study.metric:
        counts = minority_counts(findings.record, study.best_index)
        if counts is not None and counts.found == 0:
            return (
                f"No cut of the winner that finds a rare row meets {target}. The target is kept, "
                "so its threshold flags next to nothing: ease the target."
            )
    if not n_unmet:
        return None
    return (
        f"In {n_unmet} of the winner's {counted(len(scores), 'trial')}, no cut that finds a rare "
        f"row meets {target}; those score 0."
    )


def _cut_text(study: Study, cut: float) -> str:
    setup = study.setup
    labels = np.asarray(setup.classes).tolist()
    if len(labels) > 2:
        return f"probabilities divided by the class shares to the power {cut:g}"
    label = labels[cut_class(setup, setup.questions[setup.tuned_for or study.metric].metric)]
    return f"a cut of {cut:.3g} on the score for class {label!r}"


def best_lines(study: Study) -> Iterator[str]:
    findings, record, winner = study.findings, study.record, study.best_index
    candidate = record.candidates[winner]
    confirming = study.setup.kind is Kind.FRACTIONAL and any(
        n.candidate == candidate for n in record.follow_ups
    )
    yield whole_settings(study, candidate) + (" (a confirmation run)" if confirming else "")
    if (tuned_for := study.setup.tuned_for) is not None and record.finished_trials_of(winner):
        cut = best_cut(record, study.setup.questions[tuned_for], winner)
        yield f"It predicts with {_cut_text(study, cut)}."
    line = f"Its {study.metric} is {number(study.best_score)}"
    if baselines := findings.baselines:
        unbeaten = unbeaten_baselines(findings, winner)
        texts = {kind: f"{number(score)} ({kind})" for kind, score in baselines.items()}
        if unbeaten:
            line += (
                f", which does NOT beat a baseline of {joined(texts[kind] for kind in unbeaten)}"
            )
        else:
            line += f", against a baseline of {joined(texts.values())}"
    if record.chosen is None:
        yield f"{line}. That score is optimistic, since it was selected as the best."
    else:
        yield f"{line}. Your refit function chose it, so nothing is subtracted for its selection."
    yield expectation(study)
    yield from counts_lines(study)
    if (unmet := unmet_target(study)) is not None:
        yield unmet
    yield _ties_line(study)


def _ties_line(study: Study) -> str:
    """A candidate with few trials can be tied, although all trials together speak against it."""
    ties = study.findings.ties
    if not ties[study.best_index]:
        return "It is shown to be worse than the candidate with the best score."
    if not (n_others := int(ties.sum()) - 1):
        return "No other candidate is tied with it."
    opening = f"Tied with it: {counted(n_others, 'other candidate')}"
    if n_ruled_out := int((ties & advised_against(study.findings, study.advice)).sum()):
        return f"{opening}, but pass over {n_ruled_out:,} with a level to avoid."
    return f"{opening}, which may truly be the best."


def _how_to_tune(study: Study, verdict: CutVerdict) -> str:
    scoring = "" if verdict.metric == study.metric else f'scoring="{verdict.metric}", '
    return f'Pass {scoring}threshold="tune" to judge candidates, and to predict, at the best cut.'


def cut_lines(study: Study, *, only_news: bool) -> Iterator[str]:
    """With `only_news`, tell just what should change the reader's course."""
    if (verdict := study.cut_verdict) is None:
        return
    names, gain, metric = Names(study), verdict.gain, verdict.metric
    has_news = gain.low > 0
    if gain.low > 0:
        model = "the winner"
        if verdict.candidate != study.best_index:
            model = names.of_candidate(study.record.candidates[verdict.candidate])
        yield (
            f"Moving the threshold raises {metric} by {number(gain.value)}"
            f"{span(gain.low, gain.high)}: {model}, with {_cut_text(study, verdict.cut)}."
        )
    for factor, found in verdict.factors.items():
        item = next(item for item in study.advice if item.factor == factor)
        change = (
            f"at their best cuts, the lead of {item.best} over {item.worst} in {metric} goes from "
            f"{number(found.before)} to {number(found.after.value)}{span(*found.after[1:])}."
        )
        news = found.survival in (Survival.EXPLAINED, Survival.REVERSES)
        has_news |= news
        opening = {
            Survival.SURVIVES: "makes a better model, not just another cut",
            Survival.REVERSES: "wins only through its cut, and the order reverses",
            Survival.EXPLAINED: "mostly just moves the threshold",
            Survival.UNDECIDED: "is neither shown to keep its gain nor to lose it",
        }[found.survival]
        if news or not only_news:
            yield f"{names(factor)} {opening}: {change}"
    if has_news:
        yield _how_to_tune(study, verdict)
    elif not only_news and not np.isnan(gain.value):
        yield (
            f"Tuning the threshold is not shown to beat the winner: it changes {metric} by "
            f"{number(gain.value)}{span(gain.low, gain.high)}."
        )
