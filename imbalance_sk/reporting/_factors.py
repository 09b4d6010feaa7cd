"""Words for each factor: what matters, what to avoid, and what is free to choose."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from imbalance_sk.analysis import Action, Change, Recommendation, Results, WeakSpot
from imbalance_sk.design import Factor
from imbalance_sk.reporting._format import Names, Section, amount, joined, number
from imbalance_sk.reporting._thresholds import threshold_clause

# A factor with this share of the variation is told of even if it matters little at the winner.
_LARGE_SHARE = 0.05
# A cost of this share of another is called nothing beside it.
_NOTHING = 0.01
_MOST_CHANGES, _MOST_INTERACTIONS, _MOST_COMBINATIONS = 3, 2, 2


def factor_sections(results: Results) -> list[Section]:
    decision, names = results.decision, Names(results)
    matters, undecided, free = [], [], []
    for item in sorted(decision.advice, key=_largest_cost, reverse=True):
        if item.winner is None:
            matters += _of_another_branch(results, names, item)
        elif item.action is Action.CHANGE:
            matters.append(_what_a_change_gains(names, item))
        elif item.avoid:
            matters.append(_what_changes_cost(results, names, item))
        elif elsewhere := _away_from_the_winner(results, names, item):
            matters.append(elsewhere)
        elif item.action is Action.FREE:
            free.append(_free(names, item))
        else:
            undecided.append(_undecided(results, names, item))
    matters += _interactions(results, names)
    return [
        Section("What matters", matters or ["No change is shown to cost anything."]),
        Section("What to avoid", list(_avoid_lines(results, names))),
        Section("Not settled", undecided),
        Section("Free to choose", free),
    ]


def _largest_cost(item: Recommendation) -> tuple[bool, bool, float]:
    """Changes that are shown to be worse come first, and other branches' factors last."""
    cost = item.by_cost[0].cost if item.by_cost else 0.0
    return item.winner is not None, bool(item.avoid), cost


def _cost(change: Change) -> str:
    cost = amount(change.cost, change.low, change.high)
    return f"a predicted {cost}" if change.is_predicted else cost


def _instead(factor: Factor, level: int, usual: int) -> str:
    return f"{factor.labels[level]} instead of {factor.labels[usual]}"


def _what_changes_cost(results: Results, names: Names, item: Recommendation) -> str:
    assert item.winner is not None
    labels = item.factor.labels
    sentences: list[str] = []
    worse = [change for change in item.by_cost if change.is_worse]
    if len(worse) > _MOST_CHANGES:
        worse = [worse[0], worse[-1]]
    for change in worse:
        level = _instead(item.factor, change.level, item.winner)
        if sentences:
            level = names.setting(item.factor, [change.level])
        sentences.append(f"{level} costs {_cost(change)}{threshold_clause(results, change)}.")
    if failing := [labels[change.level] for change in item.changes if change.fails]:
        sentences.append(f"{joined(failing)} failed or diverged.")
    if good := [labels[c.level] for c in item.by_cost if not c.is_worse and _is_little(results, c)]:
        sentences.append(f"{joined(good)} {'is' if len(good) == 1 else 'are'} about as good.")
    return f"{names(item.factor.name)}: {' '.join(sentences)}"


def _what_a_change_gains(names: Names, item: Recommendation) -> str:
    assert item.winner is not None
    best = next(change for change in reversed(item.by_cost) if change.high < 0)
    gain = _cost(replace(best, cost=-best.cost, low=-best.high, high=-best.low))
    return (
        f"{names(item.factor.name)}: {_instead(item.factor, best.level, item.winner)} gains {gain}."
    )


def _is_little(results: Results, change: Change) -> bool:
    return change.cost <= results.decision.little


def _of_another_branch(results: Results, names: Names, item: Recommendation) -> list[str]:
    gap = results.decision.widest_gap(item)
    if gap is None or not (item.share >= _LARGE_SHARE or gap.cost.low > 0):
        return []
    place = names.place(item.factor.name) or "another branch"
    return [
        f"{names(item.factor.name)} applies only with {place}. There, "
        f"{_instead(item.factor, gap.end, gap.start)} costs {amount(*gap.cost)}."
    ]


def _away_from_the_winner(results: Results, names: Names, item: Recommendation) -> str:
    """Return a sentence for a factor that matters in the grid although no change is worse."""
    if item.share < _LARGE_SHARE or not item.by_cost:
        return ""
    decision, labels, costliest = results.decision, item.factor.labels, item.by_cost[0]
    spots = [spot for spot in decision.weak_spots if costliest.factor in spot.levels]
    gap = decision.average_gap(costliest.factor)
    if spots and len(spots[0].levels) > 1:
        elsewhere = f"{_spot(results, names, spots[0])} costs {amount(*spots[0].cost)}"
    elif gap is not None and gap.cost.low > 0:
        elsewhere = f"on average, {_instead(item.factor, gap.end, gap.start)} costs "
        elsewhere += amount(*gap.cost)
    else:
        return ""
    name = names(item.factor.name)
    if _is_little(results, costliest):
        return f"{name} matters elsewhere in the grid, and little at the winner: {elsewhere}."
    return (
        f"{name} matters elsewhere in the grid: {elsewhere}. At the winner that is not settled: "
        f"{labels[costliest.level]} costs {_cost(costliest)}."
    )


def _spot(results: Results, names: Names, spot: WeakSpot) -> str:
    factors = results.setup.grid.varied_factors
    return " with ".join(names.setting(factors[i], levels) for i, levels in spot.levels.items())


def _interactions(results: Results, names: Names) -> Iterator[str]:
    factors, decision = results.setup.grid.varied_factors, results.decision
    told = [set(spot.levels) for spot in _bad_combinations(results)]
    for contrast in decision.contrasts[:_MOST_INTERACTIONS]:
        (where_most, most), (where_least, least) = contrast.costs.items()
        if {contrast.factor, contrast.other_factor} in told:
            continue
        if not most.low > 0 or most.value - least.value <= decision.little:
            continue
        factor, other = factors[contrast.factor], factors[contrast.other_factor]
        start, end = contrast.levels
        smaller = f"only {number(least.value)}"
        if least.value < _NOTHING * most.value:
            smaller = f"gains {number(-least.value)}" if least.high < 0 else "nothing"
        yield (
            f"{names(factor.name)} and {names(other.name)} interact: on average, "
            f"{_instead(factor, end, start)} costs {number(most.value)} with "
            f"{names.setting(other, [where_most])}, but {smaller} with "
            f"{names.setting(other, [where_least])}."
        )


def _avoid_lines(results: Results, names: Names) -> Iterator[str]:
    always, unless_tuned = [], []
    for item in sorted(results.decision.advice, key=_largest_cost, reverse=True):
        if item.winner is None:
            continue
        cured = [change.level for change in item.changes if results.is_cured_by_tuning(change)]
        if cured:
            unless_tuned.append(names.setting(item.factor, cured))
        if others := [level for level in item.avoid if level not in cured]:
            always.append(names.setting(item.factor, others))
    if always:
        yield f"At the winner's other settings, avoid {'; '.join(always)}."
    if unless_tuned:
        yield f"Unless you tune the threshold, avoid {'; '.join(unless_tuned)}."
    for spot in _bad_combinations(results):
        yield f"Do not combine {_spot(results, names, spot)}: that costs {amount(*spot.cost)}."


def _bad_combinations(results: Results) -> list[WeakSpot]:
    """Return the costliest weak spots of two factors, in the winner's branch."""
    advice = results.decision.advice
    spots = [
        spot
        for spot in results.decision.weak_spots
        if len(spot.levels) > 1 and all(advice[i].winner is not None for i in spot.levels)
    ]
    return spots[:_MOST_COMBINATIONS]


def _free(names: Names, item: Recommendation) -> str:
    high = max(change.high for change in item.changes)
    if all(change.low == change.high == 0 for change in item.changes):
        return f"{names(item.factor.name)}: at the winner, its levels gave exactly the same."
    return (
        f"{names(item.factor.name)}: every level is about as good, and a change probably costs "
        f"less than {number(max(high, 0.001))}."
    )


def _undecided(results: Results, names: Names, item: Recommendation) -> str:
    assert item.winner is not None
    name, labels = names(item.factor.name), item.factor.labels
    if unknown := [labels[change.level] for change in item.changes if np.isnan(change.cost)]:
        return f"{name}: the cost of {joined(unknown)} cannot be estimated from these trials."
    if item.action is Action.UNTESTED:
        costliest = item.by_cost[0]
        return (
            f"{name}: {labels[costliest.level]} scored {number(abs(costliest.cost))} "
            f"{'worse' if costliest.cost > 0 else 'better'}, but nothing shows how much is chance."
        )
    riskiest = max(item.changes, key=lambda c: (not _is_little(results, c), c.high))
    start, end = labels[item.winner], labels[riskiest.level]
    if _is_little(results, riskiest):
        return (
            f"{name}: {end} seems about as good as {start}, but may cost {number(riskiest.high)}."
        )
    return f"{name}: {end} instead of {start} costs {_cost(riskiest)}, which may be luck."
