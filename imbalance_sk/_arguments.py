"""Checks of single arguments, with messages that name the argument, the value and the fix."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np

from imbalance_sk._types import RandomState, Rows


def suggestion(value: object, known: Iterable[object]) -> str:
    """Return " Did you mean ...?" for a near miss, else an empty string."""
    close = difflib.get_close_matches(str(value), [k for k in known if isinstance(k, str)], n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def check_option(name: str, value: object, known: Iterable[object]) -> None:
    options = list(known)
    if isinstance(value, np.ndarray) or value not in options:
        raise ValueError(
            f"{name} must be one of {options}, got {value!r}.{suggestion(value, options)}"
        )


def check_integer(name: str, value: object, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}.")
    return int(value)


def check_number(
    name: str, value: object, low: float = 0, high: float = math.inf, *, ends: str = "[)"
) -> float:
    """Return `value` if it lies in the interval; `ends` holds the interval's brackets."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        on_closed_end = (number == low and ends[0] == "[") or (number == high and ends[1] == "]")
        if low < number < high or on_closed_end:
            return number
    raise ValueError(f"{name} must be a number in {ends[0]}{low}, {high}{ends[1]}, got {value!r}.")


def check_sample_weight(
    sample_weight: Rows, n_rows: int, name: str = "sample_weight"
) -> np.ndarray:
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one value a row, shape ({n_rows},), got {weights.shape}."
        )
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        row = int(np.argmin(usable))
        raise ValueError(
            f"{name} must be finite and not negative, got {weights[row]} in row {row}."
        )
    if not weights.any():
        raise ValueError(f"{name} is zero in every row; give some row a positive weight.")
    return weights


def draw_seed(random_state: RandomState) -> int:
    """Turn any scikit-learn or numpy source of randomness into one integer."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None:
        # scikit-learn's convention: None follows numpy.random.seed.
        return int(np.random.randint(2**31 - 1))  # noqa: NPY002
    return check_integer("random_state", random_state, 0)


def make_rng(random_state: RandomState) -> np.random.Generator:
    return np.random.default_rng(draw_seed(random_state))
