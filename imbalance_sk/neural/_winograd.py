"""Convolution with fewer multiplications, in float32 on a CPU.

torch's direct convolution already runs at the processor's peak rate, so only less arithmetic
is faster. Toom-Cook (Winograd) convolution evaluates each tile and each kernel as a polynomial
at a few points, multiplies there, and interpolates back: for an 8 x 8 map and a 3 x 3 kernel,
100 products a channel pair instead of 576.
"""

import functools
import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

# With the point at infinity these make ten. More real ones would push the relative error past 1e-4.
_POINTS = (0, 1, -1, 2, -1 / 2, -2, 1 / 2, 4 / 3, -3 / 4)
_MOST_REAL_POINTS = len(_POINTS) + 1
# Measured: transforming one value costs about as much as this many multiply-adds.
_TRANSFORM_COST = 45
# Multiply-adds below which the extra calls cost more than they save.
_LEAST_WORK = 3e7
# The transform matrices are dense, so their cost grows with the side of the map.
_LONGEST_SIDE = 32


class Workspace:
    """Buffers reused from step to step: fresh pages cost more than the products written there.

    With `frozen`, the weights do not change, so each kernel is transformed once.
    """

    def __init__(self, *, frozen: bool = False) -> None:
        self._frozen = frozen
        self._buffers: dict[Hashable, Tensor] = {}

    def get(self, key: Hashable, *shape: int) -> Tensor:
        size = math.prod(shape)
        if key not in self._buffers or len(self._buffers[key]) < size:
            self._buffers[key] = torch.empty(size, dtype=torch.float32)
        return self._buffers[key][:size].view(shape)

    def kernels(self, weight: Tensor, evaluate: Tensor) -> Tensor:
        """Return the kernels' values at the points, as (points, inputs, outputs)."""
        n_out, n_in, size, _ = weight.shape
        key = "kernels", id(weight), len(evaluate)
        if not (self._frozen and key in self._buffers):
            taps = weight.permute(2, 3, 1, 0).reshape(size * size, -1)
            torch.mm(evaluate, taps, out=self.get(key, len(evaluate), n_in * n_out))
        return self.get(key, len(evaluate), n_in, n_out)


active_workspace: ContextVar[Workspace | None] = ContextVar("active_workspace", default=None)


@contextmanager
def working_in(workspace: Workspace) -> Iterator[None]:
    """Let this thread's convolutions use Winograd's method on a CPU."""
    token = active_workspace.set(workspace)
    try:
        yield
    finally:
        active_workspace.reset(token)


@dataclass(frozen=True)
class _Axis:
    """The transforms of one image axis, with padding and tiling folded in."""

    n_tiles: int
    n_points: int
    data: Tensor
    output: Tensor
    kernel: Tensor


def _evaluation(n_inputs: int, n_coefficients: int) -> np.ndarray:
    """Return the matrix that evaluates a polynomial at enough points for a tile of `n_inputs`."""
    n_real = n_inputs if n_inputs <= _MOST_REAL_POINTS else n_inputs - 2
    finite = np.vander(np.array(_POINTS[: n_real - 1]), n_coefficients, increasing=True)
    rows = [*finite, np.eye(n_coefficients)[-1]]
    if n_real < n_inputs:
        # The points i and -i take three real products between them, by Karatsuba's method.
        powers = 1j ** np.arange(n_coefficients)
        rows += [powers.real, powers.imag, powers.real + powers.imag]
    return np.array(rows)


@functools.cache
def _tiling(length: int, kernel: int) -> tuple[int, int]:
    """Return the number of tiles and of products a tile that need the fewest products."""
    options = []
    for most_inputs in (_MOST_REAL_POINTS, _MOST_REAL_POINTS + 2):
        n_tiles = math.ceil(length / (most_inputs + 1 - kernel))
        n_inputs = math.ceil(length / n_tiles) + kernel - 1
        options.append((n_tiles, len(_evaluation(n_inputs, kernel))))
    return min(options, key=math.prod)


@functools.cache
def _axis(length: int, kernel: int, tile_major: bool) -> _Axis:
    n_tiles, n_points = _tiling(length, kernel)
    tile = math.ceil(length / n_tiles)
    n_inputs = tile + kernel - 1
    outputs, taps = _evaluation(n_inputs, tile), _evaluation(n_inputs, kernel)
    # Output i must pair tap j with input i + j alone, which fixes the inputs' transform.
    pairs = np.einsum("pi,pj->ijp", outputs, taps).reshape(-1, n_points)
    wanted = np.eye(n_inputs)[np.add.outer(np.arange(tile), np.arange(kernel)).ravel()]
    inputs = np.linalg.lstsq(pairs, wanted)[0]

    def tiled(block: np.ndarray, padding: int) -> Tensor:
        matrix = np.zeros((n_tiles, n_points, n_tiles * tile + kernel))
        for i in range(n_tiles):
            matrix[i, :, i * tile : i * tile + block.shape[1]] = block
        matrix = matrix[:, :, padding : padding + length]
        ordered = matrix if tile_major else matrix.swapaxes(0, 1)
        return torch.tensor(ordered.reshape(-1, length), dtype=torch.float32)

    return _Axis(
        n_tiles,
        n_points,
        data=tiled(inputs, kernel // 2),
        output=tiled(outputs, 0),
        kernel=torch.tensor(taps, dtype=torch.float32),
    )


@functools.cache
def _product_cost() -> float:
    """Return the cost of a multiply-add in a matrix product, against one in a convolution."""
    features = torch.cpu.get_capabilities()
    # Measured: on AMD's processors MKL's products have a third of AVX-512 convolutions' rate.
    is_held_back = "AMD" in features.get("cpu_name", "") and features.get("avx512_f")
    return 3.0 if is_held_back and torch.backends.mkl.is_available() else 1.0


def pays_off(images: Tensor, weight: Tensor) -> bool:
    """Decide from the shapes and the kind of processor, never by timing, so that seeds repeat."""
    n_rows, n_in, height, width = images.shape
    n_out, _, kernel_height, kernel_width = weight.shape
    direct = height * width * kernel_height * kernel_width * n_in * n_out
    if kernel_height != kernel_width or kernel_width not in (3, 5, 7):
        return False
    if n_rows * direct < _LEAST_WORK or max(height, width) > _LONGEST_SIDE:
        return False
    tiles_high, points_high = _tiling(height, kernel_height)
    tiles_wide, points_wide = _tiling(width, kernel_width)
    per_tile = n_in * n_out + _TRANSFORM_COST * (n_in + n_out)
    kernels = _TRANSFORM_COST * n_in * n_out / n_rows
    work = points_high * points_wide * (tiles_high * tiles_wide * per_tile + kernels)
    return work * _product_cost() < direct


def _to_points(
    images: Tensor, down: Tensor, across: Tensor, space: Workspace, key: Hashable
) -> Tensor:
    n_rows, n_channels, height, width = images.shape
    pixels = space.get("pixels", height, width, n_rows, n_channels)
    pixels.copy_(images.permute(2, 3, 0, 1))
    half = space.get("half", len(down), width, n_rows * n_channels)
    torch.mm(down, pixels.view(height, -1), out=half.view(len(down), -1))
    points = space.get(key, len(down), len(across), n_rows * n_channels)
    return torch.bmm(across.expand(len(down), -1, -1), half, out=points)


def _to_images(
    points: Tensor, down: Tensor, across: Tensor, space: Workspace, n_rows: int
) -> Tensor:
    height, width, n_channels = down.shape[1], across.shape[1], points.shape[-1]
    half = space.get("half", len(down), width, n_rows * n_channels)
    torch.bmm(across.T.expand(len(down), -1, -1), points.view(len(down), len(across), -1), out=half)
    pixels = space.get("pixels", height, width, n_rows, n_channels)
    torch.mm(down.T, half.view(len(down), -1), out=pixels.view(height, -1))
    return pixels.permute(2, 3, 0, 1).clone(memory_format=torch.channels_last)


class WinogradConvolution(torch.autograd.Function):
    """`conv2d(images, weight, padding="same")` for an odd, square kernel."""

    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, space: Workspace) -> Tensor:
        n_rows, n_in, height, width = images.shape
        n_out, _, size, _ = weight.shape
        down, across = _axis(height, size, True), _axis(width, size, False)
        n_points = down.n_points * across.n_points
        evaluate = torch.kron(down.kernel, across.kernel)

        kernels = space.kernels(weight, evaluate)
        tiles = _to_points(images, down.data, across.data, space, ("tiles", id(weight)))
        tiles = tiles.view(down.n_tiles, n_points, -1, n_in)
        products = space.get("products", *tiles.shape[:3], n_out)
        for band, out in zip(tiles, products, strict=True):
            torch.bmm(band, kernels, out=out)

        ctx.save_for_backward(tiles, kernels)
        ctx.plan = down, across, evaluate, space, size
        return _to_images(products, down.output, across.output, space, n_rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        tiles, kernels = ctx.saved_tensors
        down, across, evaluate, space, size = ctx.plan
        n_points, n_in, n_out = kernels.shape
        products = _to_points(gradient, down.output, across.output, space, "products")
        products = products.view(down.n_tiles, n_points, -1, n_out)

        by_kernel = space.get("gradient", *kernels.shape)
        torch.bmm(tiles[0].mT, products[0], out=by_kernel)
        for band, product in zip(tiles[1:], products[1:], strict=True):
            by_kernel.baddbmm_(band.mT, product)
        by_tap = evaluate.T @ by_kernel.view(n_points, -1)
        by_weight = by_tap.view(size, size, n_in, n_out).permute(3, 2, 0, 1)
        if not ctx.needs_input_grad[0]:
            return None, by_weight, None

        by_tile = space.get("gradient", *tiles.shape)
        for product, out in zip(products, by_tile, strict=True):
            torch.bmm(product, kernels.mT, out=out)
        return _to_images(by_tile, down.data, across.data, space, len(gradient)), by_weight, None
