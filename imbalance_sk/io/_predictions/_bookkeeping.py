"""Settings that only number or name the runs, and so are no factors."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral

from imbalance_sk._levels import level_key
from imbalance_sk.io._predictions._table import Run
from imbalance_sk.io._settings import Setting, distinct, repeat_enough, setting_key

# What pandas calls a column without a header, such as the index that `to_csv` writes.
_NO_HEADER = "Unnamed: "


def refuse_bookkeeping(runs: Sequence[Run]) -> None:
    settings = distinct(run.setting for run in runs)
    names = list(dict.fromkeys(name for setting in settings for name in setting))
    found = [name for name in names if name.startswith(_NO_HEADER)]
    found = found or _identifiers(runs, settings, names)
    if found:
        raise ValueError(
            f"The settings {found} are no factors: they number, name or describe single runs. "
            "Leave them out. If one is a file's index, write the file with index=False."
        )


def _identifiers(
    runs: Sequence[Run], settings: Sequence[Setting], names: Sequence[str]
) -> list[str]:
    """Return what differs in all settings, although the factors tell the runs apart without it."""
    columns = {name: [setting.get(name) for setting in settings] for name in names}
    counts = {name: Counter(map(level_key, column)).values() for name, column in columns.items()}
    factors = [name for name in names if min(counts[name]) > 1 and len(counts[name]) > 1]

    def of_factors(setting: Setting) -> Setting:
        return {name: setting.get(name) for name in factors}

    places = {(setting_key(of_factors(run.setting)), run.split, run.repeat) for run in runs}
    if not factors or len(places) < len(runs):
        return []
    unique = [name for name in names if max(counts[name]) == 1]
    # Values that were drawn at random differ too, but stay the same from split to split.
    if repeat_enough([of_factors(setting) for setting in settings]):
        return unique
    return [name for name in unique if _are_names_or_a_count(columns[name])]


def _are_names_or_a_count(values: Sequence[object]) -> bool:
    numbers = [int(value) for value in values if isinstance(value, Integral)]
    if len(numbers) == len(values):
        return max(numbers) - min(numbers) == len(numbers) - 1
    return all(isinstance(value, str) for value in values)
