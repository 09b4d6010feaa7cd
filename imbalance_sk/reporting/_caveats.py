"""Words for what went wrong, and for how sure the verdicts are."""

import textwrap
from collections.abc import Iterator

from imbalance_sk.analysis import TAIL, Results
from imbalance_sk.reporting._format import Names, counted, number
from imbalance_sk.trials import Status

_COPIES = "The repeats gave identical results, so they count as one and are no replicates."
COPIED_REPEATS = (
    f"{_COPIES} The estimator has no randomness that a seed parameter reaches: use n_repeats=1, "
    "and more splits instead."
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
    n_whole = setup.n_trials_of_the_grid
    if not setup.scheme.is_budgeted or len(record.trials) == n_whole:
        return
    yield (
        f"The budget left out {n_whole - len(record.trials):,} of the grid's {n_whole:,} trials. "
        f"The ANOVA uses the first {len(record.planned().trials):,}, not those of the race."
    )
    if n_tried < n_all:
        yield f"Of {n_all:,} candidates, {n_all - n_tried:,} were only estimated from the others."


def _error_lines(results: Results) -> Iterator[str]:
    analysis = results.findings.analysis
    if analysis.error_term.reads_rows:
        if analysis.subject is None and analysis.leftover.df == 0:
            yield (
                "With one split and one seed, the ranges allow for the choice of test rows but "
                "cover these fitted models only. Add repeats or splits."
            )
        return
    if results.setup.error == "auto":
        yield (
            f"There are no kept predictions from which {results.setup.primary} follows, so the "
            f"ranges use the {analysis.error} error, not the sharper one by rows."
        )
    if not analysis.covers_new_rows:
        yield "All scores come from one split, so the advice holds for that split only."
    elif analysis.error_term.assumes_independence:
        yield "error='residual' treats splits as independent, so the ranges are too narrow."


def caveat_lines(results: Results) -> Iterator[str]:
    analysis, setup = results.findings.analysis, results.setup
    yield (
        f"Costs are in {setup.primary}, and their ranges hold {1 - 2 * TAIL:.0%} of the time. "
        f'"At most" holds {1 - TAIL:.0%} of the time, and the expected score\'s range '
        f"{100 * (1 - setup.alpha):g}%."
    )
    if abs(results.best_score - results.decision.expected.value) > results.decision.little / 4:
        yield (
            f"The winner's raw score is {number(results.best_score)}. The expected score allows "
            "for its luck, and for what similar candidates scored."
        )
    if results.setup.tuned_for:
        yield (
            f"Every candidate is judged at its own best threshold for {results.setup.tuned_for}, "
            "chosen on other rows than those that it labels."
        )
    yield from _error_lines(results)
    if results.record.repeats_are_copies:
        yield _COPIES if results.setup.scheme.is_imported else COPIED_REPEATS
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
