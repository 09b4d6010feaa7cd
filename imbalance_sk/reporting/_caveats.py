"""Words for what went wrong, and for how sure the verdicts are."""

import textwrap
from collections.abc import Iterator

import numpy as np

from imbalance_sk.analysis import Action, Results
from imbalance_sk.reporting._format import Names, counted, number
from imbalance_sk.trials import Status

COPIED_REPEATS = (
    "The repeats gave identical results, so they count as one and are no replicates. The estimator "
    "has no randomness that a seed parameter reaches: use n_repeats=1, and more splits instead."
)
_MEANINGS = {
    Status.STUCK: "predicted one class for every row",
    Status.DIVERGED: "had a loss that was not finite, and got the worst score",
    Status.FAILED: "raised an error, and their candidates are left out",
}


def trouble_lines(results: Results) -> Iterator[str]:
    record, grid, names = results.findings.record, results.setup.grid, Names(results)
    for status, meaning in _MEANINGS.items():
        if not (marked := record.has(status)).any():
            continue
        codes = record.codes[record.places[0, marked]]
        shared = {
            grid.factors[i].name: grid.factors[i].labels[codes[0, i]]
            for i in grid.varied
            if codes[0, i] >= 0 and (codes[:, i] == codes[0, i]).all()
        }
        line = f"{counted(len(codes), 'trial')} {status}: {meaning}."
        if shared:
            line += f" All have {names.settings(shared)}."
        if status is Status.FAILED:
            line += f" First: {textwrap.shorten(record.trials[marked.argmax()].message, 300)}"
        yield line
    if unscored := [t for t in record.trials if t.status.is_finished and t.message]:
        first = textwrap.shorten(unscored[0].message, 300)
        yield f"{counted(len(unscored), 'trial')} lack a metric. First: {first}"


def first_notes(results: Results) -> Iterator[str]:
    """What a reader must know before any verdict."""
    record = results.record
    if results.record.is_partial:
        n_used = len(results.findings.record.trials)
        whole = (
            f" The verdicts use the {n_used:,} on whole splits."
            if n_used < len(record.trials)
            else ""
        )
        yield (
            f"This study is partial: {len(record.trials):,} of {record.n_named:,} planned trials "
            f"have ended.{whole}"
        )
    yield from results.setup.notes


def _budget_lines(results: Results) -> Iterator[str]:
    setup, record = results.setup, results.record
    n_all, n_tried = setup.grid.size, int(record.ran.any(axis=(1, 2)).sum())
    n_whole = n_all * setup.n_splits * setup.n_repeats
    if not setup.scheme.is_budgeted or len(record.trials) == n_whole:
        return
    yield (
        f"The budget left out {n_whole - len(record.trials):,} of the grid's {n_whole:,} trials, "
        f"and {n_all - n_tried:,} of its {n_all:,} candidates wholly. The ANOVA uses the "
        f"{len(record.planned().trials):,} trials that were spread over the splits, not the race's."
    )
    margins = [item.high - item.gain for item in results.advice if not np.isnan(item.high)]
    if margins:
        yield (
            f"Differences between levels are known to within {number(max(margins))} or better, so "
            "an effect up to that size could have been missed."
        )


def _error_lines(results: Results) -> Iterator[str]:
    findings, setup = results.findings.planned, results.setup
    analysis = findings.analysis
    one_split = len(np.unique(findings.record.places[1])) == 1
    weak = not any(evidence.is_shown for evidence in analysis.evidence) or any(
        item.action is Action.UNDECIDED and not item.evidence.is_shown for item in results.advice
    )
    if analysis.error == "rows":
        if analysis.subject is None and analysis.leftover.df == 0:
            yield (
                "With one split and one seed, the verdicts allow for the choice of test rows but "
                "cover these fitted models only. Add repeats or splits."
            )
        if weak and findings.influences is not None:
            rows = "rows" if setup.truth is None or setup.truth.units is None else "groups of rows"
            scarce = f"{findings.influences.n_scarcest:,} {rows}"
            tested = f"the {scarce} of the rarest class" if setup.classes is not None else scarce
            yield f"The tests rest on {tested}. More data would sharpen them more than more fits."
        return
    if setup.error == "auto":
        yield (
            f"There are no kept predictions from which {results.setup.primary} follows, so the "
            f"tests use the {analysis.error} error, not the sharper one by rows."
        )
    if one_split:
        yield (
            "All scores come from one split, so the verdicts hold for that split only, and none is "
            "called clear for new data."
        )
    elif analysis.error == "residual":
        yield "error='residual' treats splits as independent, so these p-values are too small."
    elif weak:
        yield (
            f"With {setup.n_splits} overlapping splits the test has little power. "
            "More splits, repeats or data would raise it."
        )


def caveat_lines(results: Results) -> Iterator[str]:
    analysis = results.findings.analysis
    yield (
        f'"Clear" effects hold at alpha = {analysis.alpha:g} allowing for the number of tests; '
        f'"likely" ones only without. Ranges are {100 * (1 - analysis.alpha):g}% intervals.'
    )
    if results.setup.tuned_for:
        yield (
            f"Every candidate is judged at its own best cut for {results.setup.tuned_for}, "
            "chosen on other rows than those that it labels."
        )
    yield from _error_lines(results)
    if results.record.repeats_are_copies:
        yield COPIED_REPEATS
    yield from _budget_lines(results)
    if analysis.added_interaction:
        yield (
            f"The interaction {analysis.added_interaction} stood out from the lack of fit, so the "
            "effects are adjusted for it."
        )
    if analysis.screening:
        cause = "This is a screening design: it leaves"
        if len(results.record.candidates) == results.setup.grid.size:
            cause = "The candidates that finished leave"
        yield (
            f"{cause} no lack of fit, so an interaction that the model omits could pass for one "
            "of these effects."
        )
    yield from analysis.notes
