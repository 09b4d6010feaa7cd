"""Identity and short labels for levels, which may be any objects."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

Label: TypeAlias = str | float
"""How a level appears in tables: a number, a bool or a short text."""

_LONGEST_LABEL = 60


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _plain(value: object) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def plain_copy(value: object) -> object:
    """Copy None, a number, a string, or a list, tuple or dict of those; else raise TypeError."""
    value = _plain(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is dict:
        return {plain_copy(key): plain_copy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain_copy, value))
    raise TypeError(f"{type(value).__name__} is no plain value.")


def level_key(level: Any) -> tuple[object, object]:
    """Return a key that equal levels share. 1, 1.0 and True differ, as they do to estimators."""
    level = _plain(level)
    if is_estimator(level):
        return type(level), level_key(level.get_params(deep=False))
    if isinstance(level, Mapping):
        return dict, frozenset((level_key(k), level_key(v)) for k, v in level.items())
    if isinstance(level, np.ndarray):
        return level_key(level.tolist())
    if isinstance(level, list | tuple):
        return type(level), tuple(map(level_key, level))
    if isinstance(level, set):
        return set, frozenset(level)
    if isinstance(level, float) and level != level:
        return float, "nan"
    return type(level), level if isinstance(level, Hashable) else id(level)


def describe_level(level: object) -> str:
    level = _plain(level)
    if isinstance(level, str):
        return level
    if isinstance(level, float):
        return repr(float(f"{level:.6g}"))
    if callable(level) and hasattr(level, "__name__"):
        return str(level.__name__)
    text = " ".join((repr(level) if is_estimator(level) else str(level)).split())
    return re.sub(r" at 0x[0-9a-f]+", "", text)


def _shorten(text: str) -> str:
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def level_names(levels: Sequence[object]) -> list[str]:
    """Return one short, distinct string a level."""
    names = [_shorten(describe_level(level)) for level in levels]
    while len(uses := Counter(names)) < len(names):
        names = [f"{name} #{i + 1}" if uses[name] > 1 else name for i, name in enumerate(names)]
    return names


def level_labels(levels: Sequence[object]) -> list[Label]:
    """Return the levels themselves where one plain column holds them apart, else their names."""
    values = [_plain(level) for level in levels]
    kinds = {type(value) for value in values}
    numbers = kinds <= {int, float} or kinds == {bool}
    if numbers and len(set(values)) == len(values) and all(v == v for v in values):
        return values
    return [*level_names(values)]


def object_array(values: Sequence[object]) -> np.ndarray:
    """Return a flat array even where the values are themselves sequences."""
    return np.fromiter(values, dtype=object, count=len(values))


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Drop prefixes such as `estimator__` from each name that stays unique without them."""

    def shortened(name: str) -> str:
        own, bracket, place = str(name).partition(" (")
        return own.rpartition("__")[2] + bracket + place

    uses = Counter(map(shortened, names))
    return {name: shortened(name) if uses[shortened(name)] == 1 else str(name) for name in names}
