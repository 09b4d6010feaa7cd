"""Choose the splits, and refuse those that would leak or leave a class out."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, PredefinedSplit, StratifiedGroupKFold, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from imbalance_sk._rows import count_rows

Split = tuple[np.ndarray, np.ndarray]


def choose_splitter(cv: Any, y: Any, groups: Any, *, classifier: bool, seed: int) -> Any:
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        return (StratifiedGroupKFold if classifier else GroupKFold)(5 if cv is None else cv)
    splitter = check_cv(cv, y, classifier=classifier)
    built_in = type(cv).__module__.startswith("sklearn.") and not isinstance(cv, PredefinedSplit)
    if groups is not None and built_in and not _uses_groups(splitter):
        raise ValueError(
            f"groups was passed, but cv={cv!r} ignores it and would put one group's rows on both "
            "sides. Use StratifiedGroupKFold or GroupKFold, or leave cv out."
        )
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return splitter


def least_splits(cv: Any) -> int:
    """Return a lower bound on the number of splits that needs no data."""
    if cv is None or isinstance(cv, int):
        return cv or 5
    return getattr(cv, "n_splits", 1) * getattr(cv, "n_repeats", 1)


def _uses_groups(splitter: Any) -> bool:
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def list_splits(splitter: Any, X: Any, y: Any, groups: Any, params: dict[str, Any]) -> list[Split]:
    if groups is not None and not isinstance(splitter, PredefinedSplit):
        params = {**params, "groups": groups}
    everything = np.arange(count_rows(X))
    splits = [(everything[a], everything[b]) for a, b in splitter.split(X, y, **params)]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError(f"cv={splitter!r} gave no splits, or one with an empty side.")
    if groups is not None and not _uses_groups(splitter):
        for i, (train, test) in enumerate(splits):
            if len(both := np.intersect1d(np.asarray(groups)[train], np.asarray(groups)[test])):
                raise ValueError(
                    f"cv ignores groups: split {i} has rows of group {both.tolist()[0]!r} on both "
                    "sides. Use StratifiedGroupKFold or GroupKFold, or leave cv out."
                )
    return splits


def check_classes(
    splits: list[Split], classes: np.ndarray, codes: np.ndarray, needed: dict[str, np.ndarray]
) -> None:
    """`needed` gives, by metric, the classes that test rows must hold."""
    for i, (train, test) in enumerate(splits):
        sides = [("training", train, "the model", np.arange(len(classes)))]
        sides += [("test", test, f"the metric {name!r}", wanted) for name, wanted in needed.items()]
        for side, rows, user, wanted in sides:
            present = np.bincount(codes[rows], minlength=len(classes)) > 0
            if len(lacking := wanted[~present[wanted]]):
                raise ValueError(
                    f"The {side} rows of split {i} lack class {classes.tolist()[lacking[0]]!r}, "
                    f"which {user} needs. That class has {(codes == lacking[0]).sum()} rows in "
                    "all. Use fewer or stratified splits, or merge or drop the class."
                )


def overlap_of(splits: list[Split]) -> float:
    """Mean test size over mean training size, or 0 for a single split."""
    if len(splits) == 1:
        return 0.0
    return sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits)
