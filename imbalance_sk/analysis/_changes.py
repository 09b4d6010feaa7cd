"""What it costs to change one of the winner's levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from imbalance_sk.analysis._findings import Findings
from imbalance_sk.analysis._true_scores import TrueScores


@dataclass(frozen=True)
class Change:
    """The winner with one factor at another level.

    Attributes
    ----------
    factor, level : int
        Positions among the grid's tested factors, and among that factor's levels.
    row : int or None
        The setting that it leads to, among the true scores. None if that has no estimate.
    cost, low, high : float
        NaN where they are unknown.
    fails : bool
        Whether it failed or diverged. It is then worse.
    is_predicted : bool
        Whether its cost comes from similar candidates alone, since it was never run.
    """

    factor: int
    level: int
    row: int | None = None
    cost: float = np.nan
    low: float = np.nan
    high: float = np.nan
    is_worse: bool = False
    fails: bool = False
    is_predicted: bool = False


def changes_of(findings: Findings, true: TrueScores, winner: int) -> list[Change]:
    """Return one change for each other level of each factor, in the grid's order."""
    grid = findings.setup.grid
    own = findings.record.tested_codes[winner]
    changes = []
    for factor, n_levels in enumerate(grid.n_levels):
        others = [level for level in range(n_levels) if level != own[factor]]
        changes += _judged([_change(findings, true, winner, factor, level) for level in others])
    return changes


def within_their_branch(true: TrueScores, changes: Sequence[Change]) -> list[Change]:
    """Judge the changes of a factor that the winner lacks against the best of themselves."""
    rows = [change.row for change in changes if change.row is not None]
    best = true.best_among(np.isin(np.arange(len(true.codes)), rows))
    rebased = []
    for change in changes:
        if best is None or change.row is None:
            rebased.append(change)
        else:
            cost, low, high = true.cost(best, change.row)
            rebased.append(replace(change, cost=cost, low=low, high=high))
    return _judged(rebased)


def _judged(of_factor: Sequence[Change]) -> list[Change]:
    # A change that costs more than one which is shown to be worse cannot be the safer one.
    least = min((change.cost for change in of_factor if change.low > 0), default=np.inf)
    return [replace(c, is_worse=c.fails or c.low > 0 or c.cost > least) for c in of_factor]


def _change(findings: Findings, true: TrueScores, winner: int, factor: int, level: int) -> Change:
    grid, record = findings.setup.grid, findings.record
    setting = record.codes[winner].copy()
    setting[grid.varied[factor]] = level
    # A parent, or a factor of another branch, leads to the best candidate with that level.
    is_parent = any(nest.parent == factor for nest in grid.nests)
    held = [factor] if is_parent or not grid.has_levels_of(setting) else slice(None)

    def leads_to(codes: np.ndarray) -> np.ndarray:
        return (codes[:, held] == setting[grid.varied][held]).all(axis=1)

    row, own_row = true.best_among(leads_to(true.codes)), true.row_of(winner)
    if row is None:
        has_ended_badly = record.ran.any(axis=(1, 2)) & ~findings.is_sound
        codes = record.tested_codes[has_ended_badly]
        never_finished = level in codes[:, factor] and level not in true.codes[:, factor]
        return Change(factor, level, fails=bool(leads_to(codes).any() or never_finished))
    if own_row is None:
        return Change(factor, level, row)
    cost, low, high = true.cost(own_row, row)
    widest = np.ptp(findings.metric.bounds)
    low, high = max(low, -widest), min(high, widest)
    return Change(factor, level, row, cost, low, high, is_predicted=row >= len(true.candidates))
