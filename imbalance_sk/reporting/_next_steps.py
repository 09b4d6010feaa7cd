"""Words for what to try next."""

from collections.abc import Iterator

from imbalance_sk.analysis import Action, Results
from imbalance_sk.reporting._format import Names, amount, counted, joined
from imbalance_sk.reporting._thresholds import tuning_lines


def next_step_lines(results: Results) -> Iterator[str]:
    names = Names(results)
    yield from tuning_lines(results)
    yield from _wider_ranges(results, names)
    yield from _equal_updates(results, names)
    yield from _fewer_candidates(results, names)
    yield from _more_evidence(results)


def _wider_ranges(results: Results, names: Names) -> Iterator[str]:
    for step in results.rising_edges:
        item = results.decision.advice[step.factor]
        assert item.winner is not None
        edge, inner = item.factor.labels[item.winner], item.factor.labels[step.level]
        side = "above" if float(edge) > float(inner) else "below"
        # Many parameters are shares, and end at 1.
        if_allowed = ", if it can be" if edge == 1 else ""
        yield (
            f"Try {names(item.factor.name)} {side} {edge}{if_allowed}. Your range ends there, and "
            f"the step from {inner} still gained {amount(step.cost, step.low, step.high)}."
        )


def _equal_updates(results: Results, names: Names) -> Iterator[str]:
    shown = [
        names(item.factor.name)
        for item in results.decision.advice
        if item.factor.name in results.setup.unequal_updates
        and any(c.low > 0 and not results.is_cured_by_tuning(c) for c in item.changes)
    ]
    if shown:
        yield (
            f"Compare {joined(shown)} at equal numbers of updates, as with the CNN's max_steps. A "
            "sampler changes the length of an epoch, so its gain may only be longer training."
        )


def _fewer_candidates(results: Results, names: Names) -> Iterator[str]:
    found, factors = results.duplicates, results.setup.grid.varied_factors
    if found is None:
        return
    finding = f"it made no difference whether {names.setting(factors[found.factor], found.levels)}"
    if found.given:
        given = (names.setting(factors[i], levels) for i, levels in found.given.items())
        finding = f"with {joined(given)}, {finding}"
    if found.is_example:
        finding = f"for example, {finding}"
    yield f"Drop {counted(found.number, 'duplicate candidate')}: {finding}."


def _more_evidence(results: Results) -> Iterator[str]:
    """Where something is not settled, name the larger source of noise."""
    decision, setup, influences = results.decision, results.setup, results.findings.influences
    is_open = [
        item.action is Action.UNTESTED
        or any(c.cost > decision.little for c in item.changes if not c.is_worse)
        for item in decision.advice
        if item.winner is not None
    ]
    if not any(is_open):
        return
    n_trials, n_of_the_grid = len(results.record.trials), setup.n_trials_of_the_grid
    if n_trials < n_of_the_grid and setup.scheme.is_imported:
        yield "To settle more, run more trials."
    elif n_trials < n_of_the_grid:
        yield f"To settle more, run more of the grid: {n_trials:,} of {n_of_the_grid:,} trials ran."
    elif decision.true.noise.share_of_fits <= 0.5 and influences is not None:
        rows = "rows" if setup.truth is None or setup.truth.units is None else "groups of rows"
        kind = "" if setup.classes is None else " of the rarest class"
        yield (
            f"To settle more, add {rows}{kind}: the study has {influences.n_scarcest:,}, and four "
            "times as many would about halve the ranges. More fits would help less."
        )
    elif influences is None:
        yield "To settle more, add splits, seeds or rows. Without predictions, it is unknown which."
    elif results.record.repeats_are_copies:
        yield "To settle more, add splits. The model gives the same fit for every seed."
    elif setup.n_repeats > 1:
        yield "To settle more, add seeds. Scores vary much from fit to fit."
    else:
        yield (
            "To settle more, add splits, or seeds (n_repeats) if training is random. Scores vary "
            "much from split to split."
        )
