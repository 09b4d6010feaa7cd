"""Subsampling to a ratio or to exact counts."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from imbalance_sk._arguments import check_integer, check_number, check_option, make_rng
from imbalance_sk._labels import encode_labels, locate_labels
from imbalance_sk._rows import check_row_counts, take_rows
from imbalance_sk._types import RandomState, Rows
from imbalance_sk.exceptions import SamplingWarning

Label: TypeAlias = Any  # a mapping's key type must match exactly, so `Hashable` will not do

# Keeps 100 * 0.29 from being floored to 28.
_ROUNDING_SLACK = 1e-9


class RatioSubsampler(BaseEstimator):
    """Drop rows at random, to reduce or to create class imbalance.

    Rows are picked by `y` alone and keep their order, container and dtype.

    Parameters
    ----------
    ratio : float or str, default=1.0
        Largest class over smallest, such as `25` or `"25:1"`.
    profile : {"cap", "exponential", "step"}, default="cap"
        "cap" cuts large classes to `ratio` times the smallest, and never drops a rare row.
        "exponential" lets sizes fall geometrically from the largest class to 1 / `ratio` of
        it. "step" cuts the lower half of the classes to that size.
    counts : dict, default=None
        Exact sizes by label, in place of `ratio`. Classes left out stay whole.
    class_order : sequence, default=None
        All labels, from the one to keep largest. By default, by size and then by label.
    random_state : int, RandomState or Generator, default=None

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions of the kept rows, ascending.

    Examples
    --------
    >>> RatioSubsampler("2:1", random_state=0).fit_resample(list("abcdef"), [0, 0, 0, 0, 0, 1])[1]
    [0, 0, 1]
    """

    def __init__(
        self,
        ratio: float | str = 1.0,
        *,
        profile: str = "cap",
        counts: Mapping[Label, int] | None = None,
        class_order: Sequence[Label] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.ratio = ratio
        self.profile = profile
        self.counts = counts
        self.class_order = class_order
        self.random_state = random_state

    def fit(self, X: Rows, y: Rows) -> Self:
        """Choose the rows, as `sample_indices_`, without copying them.

        Parameters
        ----------
        X : any container of rows
        y : array-like of shape (n_rows,)

        Returns
        -------
        self
        """
        check_option("profile", self.profile, ("cap", "exponential", "step"))
        ratio = _parse_ratio(self.ratio)
        classes, codes = encode_labels(y)
        check_row_counts(X, len(codes))
        sizes = np.bincount(codes)
        if self.counts is not None:
            if ratio != 1 or self.profile != "cap":
                raise ValueError(
                    f"counts gives exact sizes, so ratio={self.ratio!r} and "
                    f"profile={self.profile!r} would be ignored. Pass counts or those, not both."
                )
            targets = _exact_sizes(self.counts, classes, sizes)
        elif self.profile == "cap":
            targets = _capped_sizes(ratio, sizes)
        else:
            targets = self._skewed_sizes(ratio, classes, sizes)

        rng = make_rng(self.random_state)
        # A stable sort of narrow integers is a radix sort.
        by_class = np.argsort(codes.astype(np.min_scalar_type(len(classes))), kind="stable")
        keep = np.zeros(len(codes), dtype=bool)
        for end, size, target in zip(np.cumsum(sizes), sizes, targets, strict=True):
            rows = by_class[end - size : end]
            if target < size:
                rows = rows[rng.choice(size, target, replace=False, shuffle=False)]
            keep[rows] = True
        self.sample_indices_ = np.flatnonzero(keep)
        return self

    def fit_resample(self, X: Rows, y: Rows) -> tuple[Rows, Rows]:
        """Choose the rows and return them.

        Parameters
        ----------
        X : any container of rows
        y : array-like of shape (n_rows,)

        Returns
        -------
        X, y
            The kept rows and their labels, in the containers given.
        """
        rows = self.fit(X, y).sample_indices_
        return take_rows(X, rows), take_rows(y, rows)

    def _skewed_sizes(self, ratio: float, classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        if self.class_order is None:
            order = np.argsort(-sizes, kind="stable")
        else:
            order = locate_labels("class_order", self.class_order, classes)
            if sorted(order) != list(range(len(classes))):
                raise ValueError(
                    f"class_order must list each of {classes.tolist()} once, "
                    f"got {self.class_order!r}."
                )
        rank = np.argsort(order)
        if self.profile == "exponential":
            exponent = rank / max(len(classes) - 1, 1)
        else:
            exponent = (rank >= math.ceil(len(classes) / 2)).astype(float)
        targets = np.floor(sizes.max() * ratio**-exponent + _ROUNDING_SLACK).astype(int)
        if targets.min() == 0:
            raise ValueError(
                f"ratio={self.ratio!r} would empty the classes {classes[targets == 0].tolist()}. "
                f"Pass at most {sizes.max()}, the size of the largest class."
            )
        return np.minimum(sizes, targets)


def _parse_ratio(ratio: object) -> float:
    if isinstance(ratio, str):
        largest, colon, smallest = ratio.partition(":")
        try:
            ratio = float(largest) / float(smallest if colon else 1)
        except (ValueError, ZeroDivisionError):
            raise ValueError(f"ratio must look like 25 or '25:1', got {ratio!r}.") from None
    return check_number("ratio (largest class over smallest, such as 25)", ratio, 1)


def _capped_sizes(ratio: float, sizes: np.ndarray) -> np.ndarray:
    cap = math.floor(ratio * sizes.min() + _ROUNDING_SLACK)
    if sizes.max() < cap:
        warnings.warn(
            f"The data's ratio is {sizes.max() / sizes.min():.3g}:1, already below "
            f"ratio={ratio:g}, so every row is kept. To create imbalance, pass "
            "profile='exponential' or profile='step'.",
            SamplingWarning,
            stacklevel=4,
        )
    return np.minimum(sizes, min(cap, sizes.max()))


def _exact_sizes(counts: object, classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    if not hasattr(counts, "items"):
        raise TypeError(f"counts must be a dict from label to number of rows, got {counts!r}.")
    wanted = dict(counts.items())
    targets = sizes.copy()
    for i, (label, n) in zip(locate_labels("counts", wanted, classes), wanted.items(), strict=True):
        targets[i] = check_integer(f"counts[{label!r}]", n)
        if n > sizes[i]:
            raise ValueError(
                f"counts[{label!r}] is {n}, but that class has only {sizes[i]} rows. Ask for "
                "fewer; in cross-validation, the training rows of each split must suffice."
            )
    return targets
