"""Choose the splits, and refuse those that would leak or leave a class out."""

import copy
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    check_cv,
)
from sklearn.utils.metadata_routing import get_routing_for_object

from imbalance_sk._rows import count_rows
from imbalance_sk._types import Rows, Splitter
from imbalance_sk.analysis import perfect_score
from imbalance_sk.exceptions import SamplingWarning
from imbalance_sk.execution import Split
from imbalance_sk.metrics import Metric, Truth
from imbalance_sk.model_selection._arguments import CvArgument
from imbalance_sk.model_selection._copies import oversampled_copies
from imbalance_sk.trials import Setup

_DEFAULT_SPLITS = 5


@dataclass(frozen=True)
class Splitting:
    splits: list[Split]
    units: np.ndarray | None = None
    """Each row's group, where rows are not independent."""
    notes: tuple[str, ...] = ()

    @property
    def overlap(self) -> float:
        """Test size over training size."""
        return sum(len(s.test) for s in self.splits) / sum(len(s.train) for s in self.splits)


def is_default(cv: CvArgument) -> bool:
    return cv is None or isinstance(cv, Integral)


def least_splits(cv: CvArgument) -> int:
    """Return a lower bound on the number of splits that needs no data."""
    if cv is None or isinstance(cv, int):
        return cv or _DEFAULT_SPLITS
    return getattr(cv, "n_splits", 1) * getattr(cv, "n_repeats", 1)


def split_rows(
    cv: CvArgument,
    X: Rows,
    y: Rows,
    params: Mapping[str, Rows],
    *,
    labels: Truth | None,
    hashes: np.ndarray | None,
    seed: int,
    check_count: Callable[[int], None],
) -> Splitting:
    """`labels` is given for a classifier, and `check_count` may refuse the number of splits."""
    groups = params.get("groups")
    splitter = _choose_splitter(cv, y, groups, stratify=labels is not None, seed=seed)
    if isinstance(splitter, PredefinedSplit) or groups is None:
        params = {name: value for name, value in params.items() if name != "groups"}
    copies = None
    if labels is not None and hashes is not None and groups is None:
        copies = oversampled_copies(hashes, labels)
    with warnings.catch_warnings():
        # Where a class is too small for the folds and it matters, a later error says so.
        warnings.filterwarnings("ignore", "The least populated class", UserWarning)
        warnings.filterwarnings("ignore", "The groups parameter is ignored", UserWarning)
        if hasattr(splitter, "get_n_splits"):
            check_count(splitter.get_n_splits(X, y, **params))
        if copies and labels is not None and is_default(cv):
            splits = copies.splits(labels, least_splits(cv))
        else:
            everything = np.arange(count_rows(X))
            splits = [
                Split(everything[a], everything[b]) for a, b in splitter.split(X, y, **params)
            ]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError(f"cv={splitter!r} gave no splits, or one with an empty side.")
    if groups is not None:
        units = pd.factorize(np.asarray(groups).ravel(), use_na_sentinel=False)[0]
        if not _uses_groups(splitter):
            _check_groups_are_apart(splits, units, groups)
        return Splitting(splits, units)
    if copies:
        consequence = "Copies are kept on one side of each split, but count in the test rows."
        if _first_leak(splits, copies.groups):
            consequence = "cv puts copies on both sides of a split, so the scores are too high."
        note = (
            f"{copies.finding} {consequence} Pass the original rows, and resample in the pipeline."
        )
        warnings.warn(note, SamplingWarning, stacklevel=4)
        return Splitting(splits, copies.groups, (note,))
    if len(splits) > 1 and _follow_time(splits):
        # Neighbouring rows err together, so the units are stretches.
        return Splitting(splits, np.arange(count_rows(X)) // math.isqrt(len(splits[0].test)))
    return Splitting(splits)


def _choose_splitter(
    cv: CvArgument, y: Rows, groups: Rows, *, stratify: bool, seed: int
) -> Splitter:
    if groups is not None and is_default(cv):
        return (StratifiedGroupKFold if stratify else GroupKFold)(
            _DEFAULT_SPLITS if cv is None else cv
        )
    splitter = check_cv(cv, y, classifier=stratify)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return splitter


def _uses_groups(splitter: Splitter) -> bool:
    request = get_routing_for_object(splitter)
    return bool(getattr(getattr(request, "split", None), "requests", {}).get("groups"))


def _follow_time(splits: list[Split]) -> bool:
    return all(train.max() < test.min() for train, test in splits)


def _check_groups_are_apart(splits: list[Split], units: np.ndarray, groups: Rows) -> None:
    leak = _first_leak(splits, units)
    if leak is None:
        return
    split, row = leak
    fix = "Use StratifiedGroupKFold or GroupKFold, or leave cv out."
    if _follow_time(splits):
        first_rows = np.unique(units, return_index=True)[1]
        longest = int((np.arange(len(units)) - first_rows[units]).max())
        fix = (
            f"To keep the order in time, leave a gap of {longest:,} rows before each test set, as "
            f"in TimeSeriesSplit(gap={longest}), or end the training rows where a group ends."
        )
    raise ValueError(
        f"cv ignores groups: split {split} has rows of group "
        f"{np.asarray(groups).ravel().tolist()[row]!r} on both sides. {fix}"
    )


def _first_leak(splits: list[Split], units: np.ndarray) -> tuple[int, int] | None:
    """Return a split, and a test row of it whose unit is also trained on."""
    for i, (train, test) in enumerate(splits):
        if (leaked := np.isin(units[test], units[train])).any():
            return i, int(test[leaked.argmax()])
    return None


def check_training_classes(splits: list[Split], truth: Truth) -> None:
    for i, (train, _) in enumerate(splits):
        if len(lacking := np.flatnonzero(truth.class_sizes(train) == 0)):
            raise _lacking_class_error("training", i, lacking[0], "the model", truth)


def check_test_classes(setup: Setup, metrics: list[Metric]) -> None:
    """Refuse a split on which a metric would be undefined, or unfair to a perfect model."""
    truth = setup.truth
    assert truth is not None
    for i, test in enumerate(setup.tests):
        absent = np.flatnonzero(truth.class_sizes(test) == 0)
        if not len(absent):
            continue
        for metric in metrics:
            lacking = np.intersect1d(absent, metric.needed_classes(truth.n_classes))
            if not metric.has_gradients:
                whole = perfect_score(setup, metric, setup.tested)
                if np.isfinite(whole) and not perfect_score(setup, metric, test) >= whole - 1e-9:
                    lacking = absent
            if len(lacking):
                user = f"the metric {metric.name!r}"
                raise _lacking_class_error("test", i, int(lacking[0]), user, truth)


def _lacking_class_error(
    side: str, split: int, position: int, user: str, truth: Truth
) -> ValueError:
    return ValueError(
        f"The {side} rows of split {split} lack class "
        f"{np.asarray(truth.classes).tolist()[position]!r}, which {user} needs. That class has "
        f"{(truth.values == position).sum()} rows in all. Use fewer or stratified splits, or merge "
        "or drop the class."
    )
