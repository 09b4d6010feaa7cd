"""One run's table, checked by itself and divided into its splits and repeats."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from imbalance_sk._arguments import check_option
from imbalance_sk._levels import describe_level
from imbalance_sk._types import Rows
from imbalance_sk.io._columns import as_frame, list_columns
from imbalance_sk.io._settings import Setting

_PLACE_COLUMNS = ("split", "repeat", "follow_up")
_LABEL_COLUMNS = ("row", "true", "predicted", "group", *_PLACE_COLUMNS)
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Run:
    """One model on one split, in the user's own terms.

    Attributes
    ----------
    name : str
        How errors call it.
    split, repeat : hashable or None
        As the user gave them.
    is_follow_up : bool
        Whether it was chosen for earlier results.
    """

    name: str
    setting: Setting
    split: Hashable
    repeat: Hashable
    is_follow_up: bool


def refuse_row(run: str, row: object, problem: str) -> NoReturn:
    row = row.item() if isinstance(row, np.generic) else row
    raise ValueError(f"In {run}, row {row!r} {problem}")


def score_columns(table: pd.DataFrame, kind: str) -> list[str]:
    """Return the names of the columns of one kind, "probability" or "decision"."""
    return sorted(name for name in map(str, table) if name.partition("_")[0] == kind)


def read_run(number: int, pair: tuple[Setting, Rows]) -> Iterator[tuple[Run, pd.DataFrame]]:
    """Yield each split and repeat that one of the user's pairs holds, with its rows."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(
            f"runs must hold pairs of (settings, table), but run {number} is a "
            f"{type(pair).__name__}."
        )
    given, table = pair
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(
            f"The settings of run {number} must be a dict from parameters to levels, got "
            f"{type(given).__name__}. Each run is a pair of (settings, table), in that order."
        )
    setting = {str(name): level for name, level in given.items()}
    levels = ", ".join(f"{name}={describe_level(level)}" for name, level in setting.items())
    name = f"run {number} ({levels[:_LONGEST_NAME]})"
    table = as_frame(f"The table of {name}", table)
    _check_columns(name, table)
    for column in _PLACE_COLUMNS:
        if column in setting:  # as in a row of `make_runs`
            table = _with_place(name, table, column, setting.pop(column))
    _check_blanks(name, table)

    places = [column for column in _PLACE_COLUMNS if column in table]
    parts = table.groupby(places, sort=False, observed=True) if places else [((), table)]
    for values, part in parts:
        place = dict(zip(places, values, strict=True))
        is_follow_up = place.pop("follow_up", False)
        check_option(f"The column 'follow_up' of {name}", is_follow_up, (False, True))
        where = "".join(f", {column} {value}" for column, value in place.items())
        yield (
            Run(name + where, setting, place.get("split"), place.get("repeat"), bool(is_follow_up)),
            part,
        )


def _check_columns(name: str, table: pd.DataFrame) -> None:
    has_answers = "predicted" in table or any(
        score_columns(table, kind) for kind in ("probability", "decision")
    )
    if "row" not in table or "true" not in table or not has_answers:
        raise ValueError(
            f"The table of {name} must have the columns 'row' and 'true', and 'predicted' or "
            f"'probability_<class>' or both. {list_columns(table)}"
        )
    if "probability" in table:
        raise ValueError(
            f"The column 'probability' of {name} does not say which class it is for. Name it "
            "'probability_<class>', such as 'probability_1'."
        )
    if table.empty:
        raise ValueError(f"The table of {name} has no rows. Leave that run out.")


def _with_place(name: str, table: pd.DataFrame, column: str, value: object) -> pd.DataFrame:
    if column not in table:
        return table.assign(**{column: value})
    if (table[column] != value).any():
        raise ValueError(
            f"The settings of {name} and its table disagree on the {column}. If that setting is a "
            "factor, give it another name."
        )
    return table


def _check_blanks(name: str, table: pd.DataFrame) -> None:
    for column in _LABEL_COLUMNS:
        if column not in table or not table[column].hasnans:
            continue
        position = int(table[column].isna().argmax())
        row = f"number {position}" if column == "row" else table["row"].iloc[position]
        refuse_row(
            name,
            row,
            f"is blank in the column {column!r}. Fill it in. If a label such as 'NA' or 'None' "
            "was lost, read the file with keep_default_na=False.",
        )
