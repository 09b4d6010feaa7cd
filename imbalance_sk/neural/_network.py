"""The built-in network."""

import math
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import nn

from imbalance_sk.neural._layers import (
    AveragePool,
    BatchNorm,
    Convolution,
    CosineLinear,
    Dropout,
    FlattenPixels,
    MaxPool,
    Shortcut,
)

# Larger maps are averaged down to this many positions, so that the dense layer stays small.
_MOST_POSITIONS = 16


def build_network(
    shape: tuple[int, int, int],
    n_classes: int,
    *,
    filters: Sequence[int],
    kernel_size: int,
    pool_after: Container[int],
    pool_first: bool,
    conv_dropout: float,
    dense_dropout: float,
    hidden_units: int | None,
    normalised: Container[int],
    residual: bool,
    global_pool: bool,
    cosine_scale: float | None,
) -> nn.Sequential:
    """Stack the layers for inputs of `shape` (channels, height, width).

    `normalised` holds the positions of the layers with batch normalisation, the hidden one last.
    """
    channels, height, width = shape

    def activation(n_units: int, normalise: bool) -> list[nn.Module]:
        return [BatchNorm(n_units), nn.ReLU(inplace=True)] if normalise else [nn.ReLU()]

    def dropout(rate: float) -> list[nn.Module]:
        return [Dropout(rate)] if rate else []

    layers: list[nn.Module] = []
    for i, n_filters in enumerate(filters):
        normalise = i in normalised
        kernel = (kernel_size if height > 1 else 1, kernel_size if width > 1 else 1)
        # Normalising straight after the convolution would cancel its bias.
        bias = not (normalise and pool_first)
        convolution = Convolution(channels, n_filters, kernel, bias=bias)
        pooled = i in pool_after or i - len(filters) in pool_after
        pool = []
        if pooled and (height > 1 or width > 1):
            pool.append(MaxPool(height, width))
            height, width = math.ceil(height / 2), math.ceil(width / 2)
        if pool_first:
            # This leaves a quarter of the values to normalise and rectify.
            block = [convolution, *pool, *activation(n_filters, normalise)]
        else:
            norm = [BatchNorm(n_filters)] if normalise else []
            block = [convolution, nn.ReLU(inplace=True), *norm, *pool]
        if pooled:
            layers += [*block, *dropout(conv_dropout)]
        elif residual and n_filters == channels:
            layers.append(Shortcut(*block))
        else:
            layers += block
        channels = n_filters

    averaged = (1, 1) if global_pool else _reduced_shape(height, width)
    if len(filters) and averaged != (height, width):
        layers.append(AveragePool((height, width), averaged))
        height, width = averaged
    layers.append(FlattenPixels())
    n_units = channels * height * width
    if hidden_units is not None:
        normalise = len(filters) in normalised
        layers.append(nn.Linear(n_units, hidden_units, bias=not normalise))
        layers += activation(hidden_units, normalise)
        n_units = hidden_units
    layers += dropout(dense_dropout)
    if cosine_scale:
        layers.append(CosineLinear(n_units, n_classes, cosine_scale))
    else:
        layers.append(nn.Linear(n_units, n_classes))
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _reduced_shape(height: int, width: int) -> tuple[int, int]:
    if height * width <= _MOST_POSITIONS:
        return height, width
    is_signal = min(height, width) == 1
    longest_side = _MOST_POSITIONS if is_signal else math.isqrt(_MOST_POSITIONS)
    return min(height, longest_side), min(width, longest_side)


@contextmanager
def lend_generator(network: nn.Module, generator: torch.Generator) -> Iterator[None]:
    """Give the dropout layers the fit's generator, which a fitted model does not keep."""
    layers = [layer for layer in network.modules() if isinstance(layer, Dropout)]
    for layer in layers:
        layer.generator = generator
    try:
        yield
    finally:
        for layer in layers:
            layer.generator = None
