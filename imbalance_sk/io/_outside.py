"""A study of runs whose grid and splits nobody told us."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from imbalance_sk._arguments import check_number
from imbalance_sk._levels import level_key
from imbalance_sk.design import Candidate, Grid
from imbalance_sk.metrics import Metric
from imbalance_sk.trials import SCHEMES, Record, Scheme, Setup, Trial

MOST_SPLITS_TAKEN_AS_FOLDS = 10

Setting = Mapping[str, object]


@dataclass(frozen=True, order=True)
class Bin:
    """A range of a continuous parameter, as one level."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.4g} to {self.high:.4g}"


def setting_key(setting: Setting) -> Hashable:
    return frozenset((name, level_key(level)) for name, level in setting.items())


def _product_of(settings: Iterable[Setting]) -> dict[str, list[object]]:
    levels: dict[str, dict[Hashable, object]] = {}
    for setting in settings:
        for name, level in setting.items():
            levels.setdefault(name, {}).setdefault(level_key(level), level)
    return {name: _in_order(list(known.values())) for name, known in levels.items()}


def _in_order(levels: list[object]) -> list[object]:
    numeric = all(isinstance(level, int | float) for level in levels)
    ordered = numeric or all(isinstance(level, Bin) for level in levels)
    return sorted(levels) if ordered else levels  # type: ignore[type-var]


def _size(grid: Mapping[str, Sequence[object]]) -> int:
    return math.prod(map(len, grid.values()))


def _products_of(settings: Sequence[Setting]) -> list[dict[str, list[object]]]:
    """Return one product, unless one parameter's levels split the settings into whole ones."""
    whole = _product_of(settings)
    if _size(whole) == len(settings):
        return [whole]
    for name in sorted(whole, key=lambda name: len(whole[name])):
        groups: dict[Hashable, list[Setting]] = {}
        for setting in settings:
            groups.setdefault(level_key(setting[name]), []).append(setting)
        parts = [_product_of(group) for group in groups.values()]
        # Levels that only lack a run share their other levels; nested ones have their own.
        apart = any(
            all(len(part[other]) < len(whole[other]) for part in parts)
            for other in whole
            if other != name
        )
        if apart and sum(map(_size, parts)) == len(settings) > 2 * len(parts) - 1:
            return parts
    return [whole]


def grid_of_settings(settings: Sequence[Setting]) -> tuple[Grid, list[Candidate]]:
    """Return the smallest list of grids that holds these settings, and each one's candidate."""
    keys = list(map(setting_key, settings))
    distinct = dict(zip(keys, settings, strict=True))
    by_names: dict[frozenset[str], list[Setting]] = {}
    for setting in distinct.values():
        by_names.setdefault(frozenset(setting), []).append(setting)
    grids = [grid for group in by_names.values() for grid in _products_of(group)]
    if len(distinct) < 2:
        raise ValueError(f"The runs have no factor: all have the settings {dict(settings[0])}.")
    grid = Grid.of(_merged(grids))
    found = {key: grid.find(setting, exactly=True) for key, setting in distinct.items()}
    return grid.described(), [found[key] for key in keys]


def _merged(grids: list[dict[str, list[object]]]) -> list[dict[str, list[object]]]:
    """Give all grids every level of a parameter of which some merely lack a few runs."""
    whole = _product_of(
        {name: level} for g in grids for name, levels in g.items() for level in levels
    )
    crossed = [
        name
        for name, levels in whole.items()
        if all(len(grid.get(name, ())) > 1 for grid in grids)
        and sum(len(grid[name]) == len(levels) for grid in grids) * 2 > len(grids)
    ]
    return [grid | {name: whole[name] for name in crossed} for grid in grids]


def outside_record(
    grid: Grid,
    trials: Sequence[Trial],
    metrics: Sequence[str],
    primary: str,
    *,
    overlap: float | None,
    notes: Sequence[str] = (),
    scheme: Scheme = SCHEMES["imported"],
    minimize: bool = False,
) -> Record:
    n_splits = max(trial.id.split for trial in trials) + 1
    if overlap is None and n_splits > MOST_SPLITS_TAKEN_AS_FOLDS:
        raise ValueError(
            f"The runs have {n_splits} splits, too many to take as one k-fold. Pass overlap, the "
            "test size over the training size: 0.25 for repeated five folds."
        )
    if overlap is None and n_splits > 1:
        notes = [
            *notes,
            f"The splits are taken as {n_splits}-fold cross-validation. If they are not, pass "
            "overlap, the test size over the training size.",
        ]
        overlap = 1 / (n_splits - 1)
    setup = Setup(
        grid,
        {name: Metric(name=name) for name in metrics},
        primary,
        scheme,
        n_splits,
        max(trial.id.repeat for trial in trials) + 1,
        check_number("overlap", overlap or 0.0),
        minimize=minimize,
        notes=tuple(notes),
    )
    return Record.of(setup, [trial.id for trial in trials], trials)
