"""What matters away from the winner: bad combinations, and how two factors interact.

All of it is about means over the other factors' levels.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from imbalance_sk.analysis._changes import Change
from imbalance_sk.analysis._intervals import Interval
from imbalance_sk.analysis._true_scores import TAIL, TrueScores

# A combination is a weak spot if it costs this many times what its parts need cost together.
_WORSE_THAN_ITS_PARTS = 2
# A table with more cells tells a reader nothing, and takes long to draw.
_MOST_CELLS = 400


class WeakSpot(NamedTuple):
    """By the position of one or two tested factors, levels that do badly, and what they cost."""

    levels: Mapping[int, list[int]]
    cost: Interval


class Gap(NamedTuple):
    """What it costs to go from one level of a factor to another. Both are positions."""

    start: int
    end: int
    cost: Interval


class Contrast(NamedTuple):
    """What going from one level of a factor to another costs, at two levels of a second factor."""

    factor: int
    levels: tuple[int, int]
    other_factor: int
    costs: Mapping[int, Interval]


class MeanTable:
    """Mean true scores by the levels of some factors. A cell without a setting is NaN."""

    def __init__(self, true: TrueScores, factors: Sequence[int], *, is_whole_grid: bool) -> None:
        self._true = true
        codes = true.codes[:, factors]
        rows = np.flatnonzero((codes >= 0).all(axis=1) & ~np.isnan(true.estimates))
        shape = tuple(codes.max(axis=0).clip(0) + 1)
        cell_of = np.ravel_multi_index(tuple(codes[rows].T), shape)
        sizes = np.bincount(cell_of, minlength=np.prod(shape))
        averaging = np.zeros((len(sizes), len(true.codes)))
        averaging[cell_of, rows] = 1 / sizes[cell_of]
        means, draws = averaging @ np.nan_to_num(true.estimates), averaging @ true.draws
        if not is_whole_grid and len(rows):
            # The settings at hand are a sample of each cell, with its luck in the other factors.
            luck = np.std(true.estimates[rows] - means[cell_of]) / np.sqrt(sizes.clip(1))
            draws += luck[:, None] * np.random.default_rng(0).normal(size=draws.shape)
        self.means = np.where(sizes > 0, means, np.nan).reshape(shape)
        self.draws = draws.reshape(*shape, -1)
        self._averaging = averaging

    @property
    def best(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(np.nanargmax(self.means), self.means.shape)))

    def holds(self, marked_rows: np.ndarray) -> np.ndarray:
        """Mark the cells that hold one of some settings."""
        return (self._averaging @ marked_rows > 0).reshape(self.means.shape)

    def cost(self, cell: tuple[int, ...], others: Sequence[tuple[int, ...]]) -> Interval:
        """Return what going from one cell to the mean of others costs."""
        index = tuple(zip(*others, strict=True))
        return self._true.interval(
            self.means[cell] - self.means[index].mean(),
            self.draws[cell] - self.draws[index].mean(axis=0),
            involves_stuck=bool(self.holds(self._true.is_stuck)[index].all()),
        )


def weak_spots(
    true: TrueScores,
    changes: Sequence[Change],
    pairs: Sequence[tuple[int, int]],
    is_fine: np.ndarray,
    *,
    is_whole_grid: bool,
) -> list[WeakSpot]:
    """Return the costliest first.

    `pairs` holds the factors that may interact. No combination is a weak spot if it holds a setting
    that `is_fine`.
    """
    spots: list[WeakSpot] = []
    for pair in pairs:
        if np.prod(true.codes[:, pair].max(axis=0) + 1) <= _MOST_CELLS:
            spots += _of_pair(MeanTable(true, pair, is_whole_grid=is_whole_grid), pair, is_fine)
    for factor in range(true.codes.shape[1]):
        # A level that is bad on average is news only where nothing else warns of it.
        told = {c.level for c in changes if c.factor == factor and c.is_worse}
        told.update(level for spot in spots for level in spot.levels.get(factor, ()))
        spots += _of_factor(MeanTable(true, [factor], is_whole_grid=is_whole_grid), factor, told)
    return sorted((spot for spot in spots if spot.cost.low > 0), key=lambda spot: -spot.cost.value)


def _of_factor(table: MeanTable, factor: int, told: set[int]) -> Iterator[WeakSpot]:
    if np.isnan(table.means).all():
        return
    gaps = table.draws[table.best] - table.draws
    is_shown = np.quantile(gaps, TAIL / len(gaps), axis=-1) > 0
    levels = [
        i for i in np.flatnonzero(is_shown & ~np.isnan(table.means)).tolist() if i not in told
    ]
    if levels:
        yield WeakSpot({factor: levels}, table.cost(table.best, [(level,) for level in levels]))


def _of_pair(table: MeanTable, pair: tuple[int, int], is_fine: np.ndarray) -> Iterator[WeakSpot]:
    """Return the worst cell and its like, if they cost far more than their levels need."""
    if np.isnan(table.means).all():
        return
    costs, drawn = table.means[table.best] - table.means, table.draws[table.best] - table.draws
    known = np.where(np.isnan(costs), np.inf, costs)
    rows, columns = np.indices(costs.shape)
    best_in_row, best_in_column = (rows, known.argmin(1)[rows]), (known.argmin(0)[columns], columns)
    parts = costs[best_in_row] + costs[best_in_column]
    beyond_parts = drawn - drawn[best_in_row] - drawn[best_in_column]
    is_weak = (costs > _WORSE_THAN_ITS_PARTS * parts) & (np.quantile(drawn, TAIL, axis=-1) > 0)
    is_weak &= np.quantile(beyond_parts, TAIL, axis=-1) > 0
    is_weak &= ~table.holds(is_fine)
    row, column = np.unravel_index(np.nanargmax(costs), costs.shape)
    if not is_weak[row, column]:  # a milder cell is no news beside a worse one that is expected
        return
    # Cells that cost far less than the worst would blur it.
    is_weak &= costs > costs[row, column] / 3
    weak_columns = np.flatnonzero(is_weak[row]).tolist()
    weak_rows = np.flatnonzero(is_weak[:, weak_columns].all(axis=1)).tolist()
    cost = table.cost(table.best, list(itertools.product(weak_rows, weak_columns)))
    yield WeakSpot({pair[0]: weak_rows, pair[1]: weak_columns}, cost)


def strongest_contrast(
    true: TrueScores, pair: tuple[int, int], *, is_whole_grid: bool
) -> Contrast | None:
    """Return the change of the first factor whose cost depends most on the second."""
    if np.prod(true.codes[:, pair].max(axis=0) + 1) > _MOST_CELLS:
        return None
    table = MeanTable(true, pair, is_whole_grid=is_whole_grid)
    if np.isnan(table.means).all():
        return None
    best = table.best[0]
    costs = np.ma.masked_invalid(table.means[best] - table.means)
    spans = np.ma.ptp(costs, axis=1).filled(0)
    if not spans.any():
        return None
    level = int(spans.argmax())
    ends = int(costs[level].argmax()), int(costs[level].argmin())
    by_end = {end: table.cost((best, end), [(level, end)]) for end in ends}
    return Contrast(pair[0], (best, level), pair[1], by_end)


def average_gap(true: TrueScores, factor: int, *, is_whole_grid: bool) -> Gap | None:
    table = MeanTable(true, [factor], is_whole_grid=is_whole_grid)
    if np.count_nonzero(~np.isnan(table.means)) < 2:
        return None
    worst = int(np.nanargmin(table.means))
    return Gap(table.best[0], worst, table.cost(table.best, [(worst,)]))
