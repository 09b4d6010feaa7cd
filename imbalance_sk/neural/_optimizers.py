"""Optimisers, their defaults and the learning-rate schedules."""

import math

import torch

_WARM_UP_SHARE = 0.2
# Each optimiser's class, and its default settings.
OPTIMIZERS = {
    "adamw": (torch.optim.AdamW, {"lr": 0.005, "weight_decay": 0.1}),
    "adam": (torch.optim.Adam, {"lr": 0.003, "weight_decay": 0.0}),
    "sgd": (torch.optim.SGD, {"lr": 0.05, "weight_decay": 5e-4, "momentum": 0.9}),
}


def optimizer_arguments(
    name: str, device: torch.device, **settings: float | str
) -> dict[str, object]:
    """Return skorch's arguments for an optimiser; a setting of "auto" takes its default."""
    kind, defaults = OPTIMIZERS[name]
    chosen = defaults | {key: float(value) for key, value in settings.items() if value != "auto"}
    return {
        "optimizer": kind,
        "lr": chosen.pop("lr"),
        # None leaves the choice to torch, whose own on a CPU is the slow loop over tensors.
        "optimizer__fused": True if device.type == "cpu" else None,
        **{f"optimizer__{key}": value for key, value in chosen.items()},
    }


def one_cycle(step: int, n_steps: int) -> float:
    """A linear rise, then half a cosine down to zero."""
    progress = (step + 0.5) / n_steps
    if progress < _WARM_UP_SHARE:
        return progress / _WARM_UP_SHARE
    return (1 + math.cos(math.pi * (progress - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2


def tenfold_cuts(step: int, n_steps: int) -> float:
    """A tenfold cut after each quarter of the updates."""
    return 0.1 ** (4 * step // n_steps)


# Each gives an update's share of the peak rate. "constant" leaves the rate to the callbacks.
SCHEDULES = {"one_cycle": one_cycle, "step": tenfold_cuts, "constant": None}
