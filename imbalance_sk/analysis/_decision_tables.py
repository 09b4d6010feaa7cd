"""A decision as DataFrames, with levels as real values or the user's names for them."""

import copy

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_integer
from imbalance_sk.analysis._advice import Recommendation
from imbalance_sk.analysis._decision import Decision
from imbalance_sk.design import Factor


def _values(factor: Factor, levels: list[int]) -> list[object]:
    return copy.deepcopy([factor.levels[level] for level in levels])


def _frame(rows: list[list[object]], **dtypes: type) -> pd.DataFrame:
    """pandas would otherwise turn the levels 1 and None into 1.0 and NaN."""
    return pd.DataFrame(rows, columns=list(dtypes), dtype=object).astype(dtypes)


def shortlist_table(decision: Decision, n: int | None) -> pd.DataFrame:
    findings, true, record = decision.findings, decision.true, decision.findings.record
    estimates = decision.by_candidate(true.estimates)
    ranked = np.lexsort([findings.ranks, -np.nan_to_num(estimates, nan=-np.inf), ~findings.can_win])
    if n is not None:
        ranked = ranked[: check_integer("n", n)]
        ranked = ranked[findings.can_win[ranked]]
        if decision.winner not in ranked:
            ranked = np.append(ranked[: n - 1], decision.winner)
    levels = copy.deepcopy(record.setup.grid).level_frame(record.codes[ranked])
    loss, loss_high = true.losses(np.arange(len(true.candidates)))
    columns = {
        "estimate": findings.setup.sign * estimates,
        "score": findings.means,
        "fit_time": decision.fit_times,
        "loss": decision.by_candidate(loss),
        "loss_high": decision.by_candidate(loss_high),
        "tied_with_best": decision.ties,
        "winner": np.arange(len(estimates)) == decision.winner,
    }
    table = levels.add_prefix("param_").assign(**{k: v[ranked] for k, v in columns.items()})
    return table.set_axis(pd.Index(ranked, name="candidate"))


def change_table(decision: Decision) -> pd.DataFrame:
    factors, rows = decision.findings.setup.grid.varied_factors, []
    for change in decision.changes:
        factor, cost = factors[change.factor], (change.cost, change.low, change.high)
        [level] = _values(factor, [change.level])
        rows.append([factor.name, level, *cost, change.is_worse, change.is_predicted])
    numbers = dict.fromkeys(["cost", "low", "high"], float)
    return _frame(rows, factor=str, level=object, **numbers, worse=bool, predicted=bool)


def weak_spot_table(decision: Decision) -> pd.DataFrame:
    factors, rows = decision.findings.setup.grid.varied_factors, []
    for spot in decision.weak_spots:
        levels = {factors[i].name: _values(factors[i], own) for i, own in spot.levels.items()}
        rows.append([levels, *spot.cost])
    return _frame(rows, levels=object, cost=float, low=float, high=float)


def advice_table(decision: Decision) -> pd.DataFrame:
    winners = {
        item.factor.name: _values(item.factor, [item.winner])[0]
        for item in decision.advice
        if item.winner is not None
    }
    rows = []
    for item in decision.advice:
        factor, given = item.factor, {}
        if item.winner is not None:
            given = {name: level for name, level in winners.items() if name != factor.name}
        levels = [_values(factor, item.keep), _values(factor, item.avoid), winners.get(factor.name)]
        rows.append(
            [item.action, item.evidence, *levels, given, *_widest_gap(decision, item), item.share]
        )
    objects = dict.fromkeys(["keep", "avoid", "winner", "given", "best", "worst"], object)
    numbers = dict.fromkeys(["gain", "low", "high", "share"], float)
    table = _frame(rows, action=str, evidence=str, **objects, **numbers)
    return table.set_axis(pd.Index([item.factor.name for item in decision.advice], name="factor"))


def _widest_gap(decision: Decision, item: Recommendation) -> list[object]:
    """Return the best level, the worst, and the interval of their distance."""
    gap = decision.widest_gap(item)
    if gap is None:
        return [None, None, np.nan, np.nan, np.nan]
    return [*_values(item.factor, [gap.start, gap.end]), *gap.cost]
