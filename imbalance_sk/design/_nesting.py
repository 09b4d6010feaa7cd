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

# Every combination of keys up to this size is tried as the parents, so it must stay small.
_MOST_PARENTS = 4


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
        self.groups_that_set_it = [group for group in self.groups if self.by_grid[group[0]]]
        is_in_every_grid = all(self.by_grid)
        groups_share_no_level = sum(map(len, groups)) == len(self.levels)
        self.tells_grids_apart = len(groups) > 1 and is_in_every_grid and groups_share_no_level

    def codes(self, among: Sequence[Level], grids: Sequence[int]) -> list[tuple[int, ...]]:
        """Return, by grid, its levels' positions in `among`, or (-1,) outside `grids`."""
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
        # No key tells the grids apart, so a factor that sets nothing stands for them.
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
        groups = parameter.groups_that_set_it
        n_varied = sum(len(parameter.by_grid[group[0]]) > 1 for group in groups)
        for group in groups:
            levels = parameter.by_grid[group[0]]
            # Only where two factors of one key could be confused does a name tell its place.
            plain_name = len(groups) == 1 or (n_varied == 1 and len(levels) > 1)
            parent = next(parent for parent in parents if parent.decides(group))
            factor = _nested(Factor.of(parameter.name, levels), parent, group, plain_name)
            entries.append((factor, parameter.codes(levels, group)))
    codes_by_factor = [codes for _, codes in entries]
    return [factor for factor, _ in entries], list(zip(*codes_by_factor, strict=True))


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
        """Put first a step whose own settings vary, then a key of names, then the fewest levels."""
        owns_others = any(str(p.name).startswith(f"{parameter.name}__") for p in parameters)
        numeric = all(isinstance(level.value, Number) for level in parameter.levels)
        return not owns_others, numeric, len(parameter.levels)

    def splits_into_grids(parents: Sequence[_Parameter]) -> bool:
        places = {tuple(parent.group_of[i] for parent in parents) for i in range(n_grids)}
        n_combinations = math.prod(len(parent.groups) for parent in parents)
        if len(places) != n_grids or n_combinations != n_grids:
            return False
        varying = (p for p in parameters if len(p.groups) > 1)
        groups = (group for p in varying for group in p.groups_that_set_it)
        return all(any(parent.decides(group) for parent in parents) for group in groups)

    possible = sorted((p for p in parameters if p.tells_grids_apart), key=preference)
    # Each parent at least doubles the number of grids.
    for size in range(min(int(math.log2(n_grids)), _MOST_PARENTS) + 1):
        for choice in itertools.combinations(possible, size):
            if splits_into_grids(choice):
                return list(choice)
    return None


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
