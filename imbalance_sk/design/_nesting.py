"""A list of grids to crossed factors, parents and nested factors."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Number

from imbalance_sk.design._factor import Factor, Level

LevelsByParameter = Mapping[str, Sequence[Level]]
Product = tuple[tuple[int, ...], ...]
"""One grid of a list: by factor, the codes that it uses, which are (-1,) for an absent one."""


class _Parameter:
    """One key, with the grids grouped by the levels that they give it."""

    def __init__(self, name: str, grids: Sequence[LevelsByParameter]) -> None:
        self.name = name
        self.by_grid = [list(grid.get(name, ())) for grid in grids]
        groups: dict[frozenset[Hashable], list[int]] = {}
        for i, levels in enumerate(self.by_grid):
            groups.setdefault(frozenset(level.identity for level in levels), []).append(i)
        self.groups = list(groups.values())
        self.group_of = {i: number for number, group in enumerate(self.groups) for i in group}
        self.levels = list({x.identity: x for levels in self.by_grid for x in levels}.values())
        self.tells_grids_apart = (
            len(groups) > 1 and all(groups) and sum(map(len, groups)) == len(self.levels)
        )

    def codes(self, among: Sequence[Level], grids: Sequence[int]) -> list[tuple[int, ...]]:
        position = {level.identity: i for i, level in enumerate(among)}
        return [
            tuple(position[level.identity] for level in levels) if i in grids else (-1,)
            for i, levels in enumerate(self.by_grid)
        ]

    def decides(self, group: Sequence[int]) -> bool:
        """Tell whether this key's level alone says if a grid is in `group`."""
        return all(set(own) <= set(group) or set(own).isdisjoint(group) for own in self.groups)


def factors_of(grids: Sequence[LevelsByParameter]) -> tuple[list[Factor], list[Product]]:
    """Return the factors, and each grid as a product of their codes."""
    names = dict.fromkeys(name for grid in grids for name in grid)
    parameters = [_Parameter(name, grids) for name in names]
    everywhere = range(len(grids))
    parents = _choose_parents(parameters, len(grids))
    entries: list[tuple[Factor, list[tuple[int, ...]]]] = []
    if parents is None:
        name = "grid" if "grid" not in names else "(grid)"
        levels = _grid_levels(parameters, len(grids))
        stand_in = _Parameter(name, [{name: [level]} for level in levels])
        parents = [stand_in]
        factor = replace(Factor.of(name, levels), parameter=None)
        entries.append((factor, stand_in.codes(levels, everywhere)))
    for parameter in parameters:
        if parameter in parents or len(parameter.groups) == 1:
            factor = Factor.of(parameter.name, parameter.levels)
            entries.append((factor, parameter.codes(parameter.levels, everywhere)))
            continue
        groups = [group for group in parameter.groups if parameter.by_grid[group[0]]]
        n_varied = sum(len(parameter.by_grid[group[0]]) > 1 for group in groups)
        for group in groups:
            levels = parameter.by_grid[group[0]]
            plain_name = len(groups) == 1 or (n_varied == 1 and len(levels) > 1)
            parent = next(parent for parent in parents if parent.decides(group))
            factor = _nested(Factor.of(parameter.name, levels), parent, group, plain_name)
            entries.append((factor, parameter.codes(levels, group)))
    return [factor for factor, _ in entries], list(zip(*(c for _, c in entries), strict=True))


def _nested(factor: Factor, parent: _Parameter, group: Sequence[int], plain_name: bool) -> Factor:
    codes = parent.codes(parent.levels, group)
    within = tuple(sorted({code for i in group for code in codes[i]}))
    labels = Factor.of(parent.name, parent.levels).labels
    place = f"{parent.name}={' or '.join(str(labels[i]) for i in within)}"
    name = factor.name if plain_name else f"{factor.name} ({place})"
    return replace(factor, name=name, parent=parent.name, within=within)


def _choose_parents(parameters: Sequence[_Parameter], n_grids: int) -> list[_Parameter] | None:
    """Return keys whose levels cross to give exactly the grids, or None if there are none."""

    def preference(parameter: _Parameter) -> tuple[bool, bool, int]:
        owns_others = any(str(p.name).startswith(f"{parameter.name}__") for p in parameters)
        numeric = all(isinstance(level.value, Number) for level in parameter.levels)
        return not owns_others, numeric, len(parameter.levels)

    def splits_into_grids(parents: Sequence[_Parameter]) -> bool:
        places = {tuple(parent.group_of[i] for parent in parents) for i in range(n_grids)}
        if not len(places) == math.prod(len(parent.groups) for parent in parents) == n_grids:
            return False
        varying = (p for p in parameters if len(p.groups) > 1)
        groups = (group for p in varying for group in p.groups if p.by_grid[group[0]])
        return all(any(parent.decides(group) for parent in parents) for group in groups)

    possible = sorted((p for p in parameters if p.tells_grids_apart), key=preference)
    sizes = range(min(n_grids.bit_length(), 5))
    choices = (c for size in sizes for c in itertools.combinations(possible, size))
    return next((list(choice) for choice in choices if splits_into_grids(choice)), None)


def _grid_levels(parameters: Sequence[_Parameter], n_grids: int) -> list[Level]:
    """Name each grid by its number and by the constants that set it apart."""
    levels = []
    for i in range(n_grids):
        constants = [
            f"{p.name}={Factor.of(p.name, p.by_grid[i]).labels[0]}"
            for p in parameters
            if len(p.groups) > 1 and len(p.by_grid[i]) == 1
        ]
        levels.append(Level(i, f"{i + 1} ({', '.join(constants)})" if constants else str(i + 1)))
    return levels
