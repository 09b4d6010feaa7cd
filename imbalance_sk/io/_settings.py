"""The settings of runs, from cells that may be blank or may have become text."""

import ast
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from imbalance_sk._levels import level_key

Setting: TypeAlias = Mapping[str, object]
"""One run's levels by parameter. A parameter that the run does not have is absent."""

_MOST_LEVELS_OF_A_SWITCH = 6
_RUNS_FOR_A_FURTHER_LEVEL = 10
# Above this, a level may lack some parameter's values only because few runs had that level.
_MOST_CHANCE_OF_BLANKS = 0.05
_PARSING_ERRORS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)


def setting_key(setting: Setting) -> Hashable:
    return frozenset((name, level_key(level)) for name, level in setting.items())


def distinct(settings: Iterable[Setting]) -> list[Setting]:
    return list({setting_key(setting): setting for setting in settings}.values())


def repeat_enough(settings: Sequence[Setting]) -> bool:
    """Tell whether settings ran twice on average, as with splits or seeds, and not by chance."""
    return len(settings) >= 2 * len(distinct(settings))


def is_blank(value: object) -> bool:
    return value is pd.NA or (isinstance(value, float | np.floating) and math.isnan(value))


def settings_of_frame(frame: pd.DataFrame) -> list[Setting]:
    """Return one setting a row, with NaN for a blank cell."""
    columns = {str(name): _restored(column) for name, column in frame.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _restored(column: pd.Series) -> list[object]:
    """Undo what a CSV file does: 3 beside a blank becomes 3.0, and beside "sqrt" text."""
    if column.dtype == np.float32:  # widened directly, 0.1 would become 0.10000000149
        column = column.astype(str).astype(float)
    filled = column.dropna().tolist()
    are_whole = all(isinstance(value, float) and value.is_integer() for value in filled)
    if column.hasnans and are_whole:
        filled = [int(value) for value in filled]
    meanings = {value: _meaning(value) for value in filled if isinstance(value, str)}
    # Texts such as "1.1" and "1.10" are names, since as numbers they would be one level.
    if len(set(map(level_key, meanings.values()))) == len(meanings):
        filled = [meanings[value] if isinstance(value, str) else value for value in filled]
    values = iter(filled)
    return [np.nan if blank else next(values) for blank in column.isna()]


def _meaning(text: str) -> object:
    """Return the number, bool, None or container that a text spells, or else the text."""
    if not text.strip():
        return np.nan
    try:
        value = ast.literal_eval(text)
    except _PARSING_ERRORS:
        return text
    # Python reads "0,5" as a tuple, but a printed tuple has brackets.
    if isinstance(value, tuple) and not text.startswith("("):
        return text
    return value


def setting_of_text(text: str) -> Setting | None:
    """Read a printed dict, without running it. An object stays text. None means no dict."""
    try:
        printed = ast.parse(text, mode="eval").body
        if not isinstance(printed, ast.Dict):
            return None
        items = zip(printed.keys, printed.values, strict=True)
        return {ast.literal_eval(key or ""): _value_of(value) for key, value in items}
    except _PARSING_ERRORS:
        return None


def _value_of(node: ast.expr) -> object:
    try:
        return ast.literal_eval(_WithoutNumpy().visit(node))
    except _PARSING_ERRORS:
        return ast.unparse(node)


class _WithoutNumpy(ast.NodeTransformer):
    """Turns `np.float64(0.1)` into `0.1`, `np.True_` into `True`, and `inf` into a number."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if ast.unparse(node.func).startswith("np.") and len(node.args) == 1:
            return self.visit(node.args[0])
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.attr in ("True_", "False_"):
            return ast.Constant(node.attr == "True_")
        return node


def without_blanks(settings: Sequence[Setting]) -> list[Setting]:
    """Read a blank as absent where another parameter switches it off, and elsewhere as None."""
    runs = distinct(settings)
    names = dict.fromkeys(name for run in runs for name in run)
    keys = {name: [level_key(run.get(name, np.nan)) for run in runs] for name in names}
    blanks = {name: [is_blank(run.get(name, np.nan)) for run in runs] for name in names}
    most_levels = max(_MOST_LEVELS_OF_A_SWITCH, len(settings) // _RUNS_FOR_A_FURTHER_LEVEL)
    switches: list[str] = []
    switched_off: dict[str, tuple[str, set[Hashable]]] = {}
    # A switch may itself be blank where it is off, so the likeliest switches come first.
    for name in sorted(names, key=lambda name: (any(blanks[name]), len(set(keys[name])))):
        options = [(switch, _levels_without(keys[switch], blanks[name])) for switch in switches]
        options = [(switch, levels) for switch, levels in options if levels]
        if options:
            switched_off[name] = max(options, key=lambda o: sum(k in o[1] for k in keys[o[0]]))
        elif len(set(keys[name])) <= most_levels:
            switches.append(name)

    def is_absent(name: str, setting: Setting) -> bool:
        if name not in switched_off:
            return False
        switch, levels = switched_off[name]
        return level_key(setting.get(switch, np.nan)) in levels

    return [
        {
            name: None if is_blank(value) else value
            for name, value in setting.items()
            if not is_absent(name, setting)
        }
        for setting in settings
    ]


def _levels_without(levels: Sequence[Hashable], blanks: Sequence[bool]) -> set[Hashable]:
    """Return the levels beside which a parameter is always blank, unless chance explains that."""
    n_runs = Counter(levels)
    with_it = {level for level, blank in zip(levels, blanks, strict=True) if not blank}
    without = set(n_runs) - with_it
    if not with_it or not without:
        return set()
    n_without = sum(n_runs[level] for level in without)
    blank_share_elsewhere = (sum(blanks) - n_without) / (len(levels) - n_without)
    return without if blank_share_elsewhere**n_without <= _MOST_CHANCE_OF_BLANKS else set()
