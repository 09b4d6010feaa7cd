"""Checks of the classifier's arguments, made before any training."""

from typing import Any

import numpy as np
import torch
from skorch.callbacks import Callback, LRScheduler

from imbalance_sk._arguments import check_integer, check_number, check_option
from imbalance_sk.neural._augment import AUGMENTATIONS
from imbalance_sk.neural._losses import LOSSES
from imbalance_sk.neural._optimizers import OPTIMIZERS, SCHEDULES
from imbalance_sk.neural._runtime import PRECISIONS

_OPTIONS: dict[str, Any] = {
    "loss": LOSSES,
    "optimizer": OPTIMIZERS,
    "schedule": SCHEDULES,
    "augment": AUGMENTATIONS,
    "precision": PRECISIONS,
    "channel_axis": (None, 0, -1),
    "batch_norm": (True, False),
    "residual": (True, False),
    "global_pool": (True, False),
}


def check_settings(settings: dict[str, Any]) -> None:
    for name, options in _OPTIONS.items():
        check_option(name, settings[name], options)
    for name in ("kernel_size", "hidden_units", "batch_size", "max_epochs"):
        check_integer(name, settings[name])
    for name in ("conv_dropout", "dense_dropout", "cutout", "distort", "label_smoothing"):
        check_number(name, settings[name], 0, 1)
    if settings["lr"] != "auto":
        check_number("lr", settings["lr"], ends="()")
    if settings["weight_decay"] != "auto":
        check_number("weight_decay", settings["weight_decay"])
    if settings["max_steps"] is not None:
        check_integer("max_steps", settings["max_steps"])
    if settings["tol"] is not None:
        check_number("tol", settings["tol"])
    if settings["reweight_after"] is not None:
        check_number("reweight_after", settings["reweight_after"], 0, 1)
    if np.ndim(settings["filters"]) != 1:
        raise ValueError(
            f"filters must list one width a layer, such as (32, 64), got {settings['filters']!r}."
        )
    for width in settings["filters"]:
        check_integer("each of filters", width)
    module = settings["module"]
    if module is not None and (isinstance(module, torch.nn.Module) or not callable(module)):
        raise TypeError(
            "module must be a callable (in_channels, n_classes) that builds a fresh network, got "
            f"an instance of {type(module).__name__}, whose weights would carry over between fits."
        )
    if settings["callbacks"] is not None:
        _check_callbacks(settings["callbacks"], settings["schedule"])


def _check_callbacks(callbacks: Any, schedule: str) -> None:
    if not isinstance(callbacks, list | tuple):
        raise TypeError(f"callbacks must be a list of skorch callbacks, got {callbacks!r}.")
    for item in callbacks:
        callback = item[1] if isinstance(item, list | tuple) else item
        if not isinstance(callback, Callback):
            raise TypeError(f"callbacks must hold instances of skorch callbacks, got {item!r}.")
        if isinstance(callback, LRScheduler):
            if schedule != "constant":
                raise ValueError(
                    f"callbacks holds an LRScheduler, which schedule={schedule!r} would override. "
                    "Pass schedule='constant'."
                )
        elif str(getattr(callback, "monitor", "")).startswith("valid_") or not getattr(
            callback, "on_train", True
        ):
            raise ValueError(
                f"callbacks holds a {type(callback).__name__} that needs validation rows, but "
                "every row is used for training. Give it monitor='train_loss' or on_train=True."
            )
