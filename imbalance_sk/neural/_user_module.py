"""A user's own network."""

import inspect
from collections.abc import Callable

import torch

MODULE_PREFIX = "module__"
NO_DEFAULT = inspect.Parameter.empty


def module_defaults(module: Callable[..., torch.nn.Module]) -> dict[str, object]:
    """Return the defaults of the arguments after the first two, or `NO_DEFAULT`."""
    further = list(inspect.signature(module).parameters.values())[2:]
    return {p.name: p.default for p in further if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def adopt_module(module: object, images: torch.Tensor, n_classes: int) -> torch.nn.Module:
    """Prepare the network, and check on a few rows that it gives one logit a class."""
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"module must return a torch.nn.Module, got {type(module).__name__}.")
    module.register_forward_pre_hook(_standard_strides)
    with torch.no_grad():
        output = module.to(images.device).eval()(images)
    if not isinstance(output, torch.Tensor):
        raise TypeError(
            f"module's network must return a tensor of logits, got {type(output).__name__}."
        )
    if output.shape != (len(images), n_classes):
        raise ValueError(
            f"module's network gave shape {tuple(output.shape)} for {len(images)} rows, but y has "
            f"{n_classes} classes. Make its last layer n_classes={n_classes} wide."
        )
    return module


def _standard_strides(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    """Users' modules often call `view`, which fails on channels-last tensors."""
    return inputs[0].clone(memory_format=torch.contiguous_format)
