"""A user's skorch callbacks: their checks, and class labels for those that score."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from skorch.callbacks import Callback, Checkpoint, LRScheduler
from skorch.callbacks.scoring import ScoringBase
from torch import Tensor

NamedCallback: TypeAlias = Callback | tuple[str, Callback]
_NUMBERS = ("train_loss", "train_acc", "valid_loss", "valid_acc", "valid_score")


def prepare_callbacks(
    callbacks: Sequence[NamedCallback] | None, classes: np.ndarray, schedule: str, validates: bool
) -> list[NamedCallback]:
    if callbacks is None:
        return []
    if not isinstance(callbacks, list | tuple):
        raise TypeError(f"callbacks must be a list of skorch callbacks, got {callbacks!r}.")
    prepared: list[NamedCallback] = []
    for item in callbacks:
        name, callback = item if isinstance(item, list | tuple) else (None, item)
        _check(callback, schedule, validates)
        if isinstance(callback, ScoringBase):
            callback = copy.copy(callback)
            extract = functools.partial(_as_labels, classes, callback.target_extractor)
            callback.target_extractor = extract
        prepared.append(callback if name is None else (name, callback))
    return prepared


def _as_labels(
    classes: np.ndarray, extract: Callable[[np.ndarray], object], codes: Tensor | np.ndarray
) -> object:
    return extract(classes[codes.cpu().numpy() if isinstance(codes, Tensor) else codes])


def _check(callback: object, schedule: str, validates: bool) -> None:
    if not isinstance(callback, Callback):
        raise TypeError(f"callbacks must hold instances of skorch callbacks, got {callback!r}.")
    kind, monitor = type(callback).__name__, getattr(callback, "monitor", None)
    if isinstance(callback, LRScheduler) and schedule != "constant":
        raise ValueError(
            f"callbacks holds an LRScheduler, which schedule={schedule!r} would override. "
            "Pass schedule='constant'."
        )
    if isinstance(callback, Checkpoint) and monitor in _NUMBERS:
        raise ValueError(
            f"callbacks holds a {kind} with monitor={monitor!r}, which skorch reads as a flag, so "
            f"every epoch would count as the best. Pass monitor='{monitor}_best'."
        )
    if validates:
        return
    if str(monitor).startswith("valid_"):
        on_training_rows = "train_loss_best" if isinstance(callback, Checkpoint) else "train_loss"
        advice = f"monitor={on_training_rows!r}"
    elif not getattr(callback, "on_train", True):
        advice = "on_train=True"
    else:
        return
    raise ValueError(
        f"callbacks holds a {kind} that needs validation rows, but every row is used for "
        f"training. Pass early_stopping=True, or X_val and y_val to fit, or give it {advice}."
    )
