"""The built-in network."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import nn

from imbalance_sk.neural._layers import (
    BatchNorm,
    Convolution,
    CosineLinear,
    Dropout,
    FlattenPixels,
    MaxPool,
    Shortcut,
)
from imbalance_sk.neural._winograd import Workspace

# Larger maps are averaged down to this many positions, so that the dense layer stays small.
_MOST_POSITIONS = 16


def build_network(
    shape: tuple[int, int, int],
    n_classes: int,
    *,
    filters: Sequence[int],
    kernel_size: int,
    conv_dropout: float,
    dense_dropout: float,
    hidden_units: int,
    batch_norm: bool,
    residual: bool,
    global_pool: bool,
    cosine_scale: float | None,
) -> nn.Sequential:
    """Stack the layers for inputs of `shape` (channels, height, width)."""
    channels, height, width = shape

    def activation(n_units: int) -> list[nn.Module]:
        return [BatchNorm(n_units), nn.ReLU(inplace=True)] if batch_norm else [nn.ReLU()]

    def dropout(rate: float) -> list[nn.Module]:
        return [Dropout(rate)] if rate else []

    layers: list[nn.Module] = []
    for i, n_filters in enumerate(filters):
        kernel = (kernel_size if height > 1 else 1, kernel_size if width > 1 else 1)
        block: list[nn.Module] = [Convolution(channels, n_filters, kernel, bias=not batch_norm)]
        if i in (0, 1, len(filters) - 1):
            if height > 1 or width > 1:
                # Pooling first leaves a quarter of the values to normalise and rectify.
                block.append(MaxPool(height, width))
                height, width = math.ceil(height / 2), math.ceil(width / 2)
            layers += [*block, *activation(n_filters), *dropout(conv_dropout)]
        elif residual and n_filters == channels:
            layers.append(Shortcut(*block, *activation(n_filters)))
        else:
            layers += [*block, *activation(n_filters)]
        channels = n_filters

    if len(filters) and height * width > (1 if global_pool else _MOST_POSITIONS):
        side = 1 if global_pool else 4 if min(height, width) > 1 else _MOST_POSITIONS
        height, width = min(height, side), min(width, side)
        layers.append(nn.AdaptiveAvgPool2d((height, width)))
    layers += [
        FlattenPixels(),
        nn.Linear(channels * height * width, hidden_units, bias=not batch_norm),
        *activation(hidden_units),
        *dropout(dense_dropout),
        CosineLinear(hidden_units, n_classes, cosine_scale)
        if cosine_scale
        else nn.Linear(hidden_units, n_classes),
    ]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


@contextmanager
def lend_training_state(
    network: nn.Module, generator: torch.Generator, *, winograd: bool
) -> Iterator[None]:
    """Give the layers their generator and buffers for one fit; a fitted model keeps neither."""

    def lend(generator: torch.Generator | None, workspace: Workspace | None) -> None:
        for layer in network.modules():
            if isinstance(layer, Dropout):
                layer.generator = generator
            elif isinstance(layer, Convolution):
                layer.workspace = workspace

    lend(generator, Workspace() if winograd else None)
    try:
        yield
    finally:
        lend(None, None)
