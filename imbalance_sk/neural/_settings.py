"""Checks of the classifier's arguments, made before any training."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from imbalance_sk._arguments import check_integer, check_number, check_option
from imbalance_sk.neural._augment import AUGMENTATIONS
from imbalance_sk.neural._devices import PRECISIONS
from imbalance_sk.neural._losses import LOSSES
from imbalance_sk.neural._optimizers import OPTIMIZERS, SCHEDULES
from imbalance_sk.neural._user_module import MODULE_PREFIX

_OPTIONS: dict[str, Iterable[object]] = {
    "loss": LOSSES,
    "optimizer": OPTIMIZERS,
    "schedule": SCHEDULES,
    "augment": AUGMENTATIONS,
    "precision": PRECISIONS,
    "channel_axis": (None, 0, -1),
    "early_stopping": (True, False),
    "pool_first": (True, False),
    "residual": (True, False),
    "global_pool": (True, False),
}


def check_settings(settings: dict[str, Any]) -> None:
    for name, options in _OPTIONS.items():
        check_option(name, settings[name], options)
    for name in ("kernel_size", "batch_size", "max_epochs", "n_iter_no_change"):
        check_integer(name, settings[name])
    for name in ("conv_dropout", "dense_dropout", "cutout", "distort", "label_smoothing"):
        check_number(name, settings[name], 0, 1)
    if settings["lr"] != "auto":
        check_number("lr", settings["lr"], ends="()")
    if settings["weight_decay"] != "auto":
        check_number("weight_decay", settings["weight_decay"])
    for name in ("max_steps", "hidden_units"):
        if settings[name] is not None:
            check_integer(name, settings[name])
    check_number("validation_fraction", settings["validation_fraction"], 0, 1, ends="()")
    if settings["batch_memory"] is not None:
        check_number("batch_memory", settings["batch_memory"], ends="()")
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
    positions = np.asarray(settings["pool_after"])
    if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
        raise ValueError(
            "pool_after must list positions of convolutions, such as (0, 1, -1), got "
            f"{settings['pool_after']!r}."
        )
    module = settings["module"]
    if module is not None and (isinstance(module, torch.nn.Module) or not callable(module)):
        raise TypeError(
            "module must be a callable (in_channels, n_classes) that builds a fresh network, got "
            f"an instance of {type(module).__name__}, whose weights would carry over between fits."
        )
    for_module = [name for name in settings if name.startswith(MODULE_PREFIX)]
    if module is None and for_module:
        raise ValueError(
            f"{for_module} would reach no network, since module is None. Pass a module."
        )


def normalised_layers(batch_norm: bool | Sequence[int], n_convolutions: int) -> list[int]:
    """Return the positions of the layers that `batch_norm` names, the hidden layer's last."""
    positions = list(range(n_convolutions + 1))
    if not isinstance(batch_norm, list | tuple | np.ndarray | range):
        check_option("batch_norm", batch_norm, (True, False))
        return positions if batch_norm else []
    if any(isinstance(i, bool | np.bool_) or i not in positions for i in batch_norm):
        raise ValueError(
            f"batch_norm must be True, False or positions of layers from 0 to {n_convolutions}, "
            f"such as (0, 1), got {batch_norm!r}."
        )
    return list(batch_norm)
