"""The list of grids that some runs' settings came from, inferred from them alone."""

import itertools
import math
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

from imbalance_sk._levels import level_key
from imbalance_sk.io._bins import Bin, is_number
from imbalance_sk.io._settings import Setting

Product: TypeAlias = dict[str, list[object]]
"""Levels by parameter, as in one dict of a `param_grid`."""
_LevelsBySwitch: TypeAlias = dict[Hashable, list[object]]

NOT_SET = "not set"
# A list of grids can have no more parents than this.
_MOST_SWITCHES = 4


def product_of(settings: Iterable[Setting]) -> Product:
    levels: dict[str, dict[Hashable, object]] = {}
    for setting in settings:
        for name, level in setting.items():
            levels.setdefault(name, {}).setdefault(level_key(level), level)
    return {name: _in_order(list(known.values())) for name, known in levels.items()}


def _in_order(levels: list[object]) -> list[object]:
    """Sort numbers and bins. Other levels keep the order in which they came."""
    if all(isinstance(level, bool) or is_number(level) for level in levels):
        return sorted(levels)  # type: ignore[type-var]
    bins = sorted(level for level in levels if isinstance(level, Bin))
    return [*bins, *(level for level in levels if not isinstance(level, Bin))]


def n_varied(product: Product) -> int:
    return sum(len(levels) > 1 for levels in product.values())


def _size(product: Product) -> int:
    return math.prod(map(len, product.values()))


def _grouped(
    settings: Iterable[Setting], key: Callable[[Setting], Hashable]
) -> list[list[Setting]]:
    groups: dict[Hashable, list[Setting]] = {}
    for setting in settings:
        groups.setdefault(key(setting), []).append(setting)
    return list(groups.values())


def _by_level(settings: Iterable[Setting], name: str) -> list[list[Setting]]:
    return _grouped(settings, lambda setting: level_key(setting[name]))


def _keys(levels: Iterable[object]) -> frozenset[Hashable]:
    return frozenset(map(level_key, levels))


def whole_products(settings: Sequence[Setting]) -> list[Product] | None:
    """Return a list of grids with exactly these distinct settings, if there is one."""
    products = []
    for group in _grouped(settings, frozenset):
        if (parts := _whole_parts(group)) is None:
            return None
        products += parts
    return products


def _whole_parts(settings: Sequence[Setting]) -> list[Product] | None:
    """Return one product, or those into which one parameter's levels split the settings."""
    whole = product_of(settings)
    if _size(whole) == len(settings):
        return [whole]
    for name in sorted(whole, key=lambda name: len(whole[name])):
        parts = [product_of(group) for group in _by_level(settings, name)]
        if sum(map(_size, parts)) != len(settings) or len(settings) < 2 * len(parts):
            continue
        # Levels that only lack a run share their other levels; nested ones have their own.
        for other in whole.keys() - {name}:
            if all(len(part[other]) < len(whole[other]) for part in parts):
                return parts
    return None


def switched_products(settings: Sequence[Setting]) -> list[Product]:
    """Cross all parameters, but nest each one whose levels depend on a switch.

    One that some runs lack, with no switch that says which, gets the level `NOT_SET`.
    """
    whole = product_of(settings)
    optional = {name for name in whole if any(name not in setting for setting in settings)}
    crossed: list[str] = []
    children: dict[str, dict[str, _LevelsBySwitch]] = {}
    for name in sorted(whole, key=lambda name: (name in optional, len(whole[name]))):
        for switch in crossed if len(children) < _MOST_SWITCHES else list(children):
            if (levels := _nested_levels(name, switch, settings)) is not None:
                children.setdefault(switch, {})[name] = levels
                break
        else:
            crossed.append(name)
            settings = [{name: NOT_SET, **setting} for setting in settings]

    shared = product_of({name: setting[name] for name in crossed} for setting in settings)
    branches = [_branches(switch, shared[switch], own) for switch, own in children.items()]
    products = []
    for combination in itertools.product(*branches):
        levels_of = ChainMap(*combination, shared)
        products.append({name: levels_of[name] for name in whole if levels_of.get(name)})
    return products


def _nested_levels(name: str, switch: str, settings: Sequence[Setting]) -> _LevelsBySwitch | None:
    """Return a parameter's levels at each level of a switch, or None if they do not follow it."""
    own: _LevelsBySwitch = {}
    for group in _by_level(settings, switch):
        if len({name in setting for setting in group}) > 1:
            return None
        own[level_key(group[0][switch])] = product_of(group).get(name, [])
    everywhere = product_of(settings)[name]
    sets = {_keys(levels) for levels in own.values() if levels}
    are_apart = len(sets) > 1 and sum(map(len, sets)) == len(everywhere)
    # Bins, and levels that seldom recur, can be apart by chance.
    recur = sum(name in setting for setting in settings) >= 2 * sum(map(len, own.values()))
    if are_apart and recur and not any(isinstance(level, Bin) for level in everywhere):
        return own
    if all(own.values()):
        return None
    return {key: everywhere if levels else [] for key, levels in own.items()}


def _branches(
    switch: str, levels: Sequence[object], children: Mapping[str, _LevelsBySwitch]
) -> list[Product]:
    """Group a switch's levels by the levels that its children have there."""
    branches: dict[Hashable, Product] = {}
    for level in levels:
        own = {name: by_switch[level_key(level)] for name, by_switch in children.items()}
        branch = branches.setdefault(tuple(map(_keys, own.values())), {switch: [], **own})
        branch[switch].append(level)
    return list(branches.values())
