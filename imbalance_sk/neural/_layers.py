"""Layers that compute what torch's do, but faster or more safely for short fits."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from imbalance_sk.neural._winograd import WinogradConvolution, Workspace, active_workspace, pays_off

_N_SHORTS = 2**16
# torch's default share of a new batch in the running statistics.
_MOMENTUM = 0.1
# With fewer channels, the threads' channels-last sums share a cache line and stall.
_CHANNELS_A_CACHE_LINE = 16


class Convolution(nn.Conv2d):
    """A size-preserving convolution. While a workspace is active, it uses Winograd's method."""

    def __init__(self, n_in: int, n_out: int, kernel: tuple[int, int], *, bias: bool) -> None:
        super().__init__(n_in, n_out, kernel, padding=(kernel[0] // 2, kernel[1] // 2), bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        workspace = active_workspace.get()
        if workspace is not None and input.is_cpu and pays_off(input, self.weight):
            output = WinogradConvolution.apply(input, self.weight, workspace)
            return output if self.bias is None else output + self.bias[:, None, None]
        output = super().forward(input)
        if output.shape[2:] == input.shape[2:]:
            return output
        return output[:, :, : input.shape[2], : input.shape[3]]  # an even kernel overhangs by one


class _LeanMaxPool(torch.autograd.Function):
    """Max pooling that lets its input go, and writes its gradient into reused pages."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, window: tuple[int, int], workspace: Workspace) -> Tensor:
        pooled, places = F.max_pool2d(maps, window, ceil_mode=True, return_indices=True)
        ctx.save_for_backward(places)
        ctx.plan = maps.shape, window, workspace
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (n_rows, n_channels, height, width), window, workspace = ctx.plan
        by_map = workspace.get("unpooled", n_rows, height, width, n_channels).permute(0, 3, 1, 2)
        torch.ops.aten.max_pool2d_with_indices_backward(
            gradient, by_map, window, window, 0, 1, True, *ctx.saved_tensors, grad_input=by_map
        )
        return by_map, None, None


class MaxPool(nn.MaxPool2d):
    """Halves each axis longer than 1. Prediction skips torch's search for the maxima's places."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__((min(height, 2), min(width, 2)), ceil_mode=True)

    def forward(self, input: Tensor) -> Tensor:
        workspace = active_workspace.get()
        if workspace is not None and input.is_cpu and input.requires_grad:
            return _LeanMaxPool.apply(input, self.kernel_size, workspace)
        if input.requires_grad or input.shape[2] % 2 or input.shape[3] % 2:
            return super().forward(input)
        rows = torch.maximum(input[:, :, ::2], input[:, :, 1::2])
        return torch.maximum(rows[..., ::2], rows[..., 1::2])


class AveragePool(nn.Module):
    """Adaptive average pooling as two products, since Apple's GPUs pool only sizes that divide."""

    down: Tensor
    across: Tensor

    def __init__(self, before: tuple[int, int], after: tuple[int, int]) -> None:
        super().__init__()
        for name, old, new in zip(("down", "across"), before, after, strict=True):
            shares = F.adaptive_avg_pool1d(torch.eye(old), new).T.contiguous()
            self.register_buffer(name, shares, persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        n_rows, n_channels, height, width = input.shape
        lines = self.down @ input.permute(0, 2, 3, 1).reshape(n_rows, height, -1)
        return (self.across @ lines.view(n_rows, -1, width, n_channels)).permute(0, 3, 1, 2)


class _Relayout(torch.autograd.Function):
    """Change a map's memory format, and change its gradient's back."""

    @staticmethod
    def forward(
        ctx: Any, maps: Tensor, old: torch.memory_format, new: torch.memory_format
    ) -> Tensor:
        ctx.old = old
        return maps.clone(memory_format=new)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.contiguous(memory_format=ctx.old), None, None


class BatchNorm(nn.BatchNorm2d):
    """Batch normalisation, for maps or flat rows, whose statistics are right from the first step.

    torch's running averages start at 0 and 1 and need dozens of steps to forget them.
    """

    n_updates = 0

    def forward(self, input: Tensor) -> Tensor:
        # One value a channel has no variance to learn from.
        learn = self.training and input.numel() > input.shape[1]
        if learn:
            self.n_updates += 1
        # The first batches count equally, as in a plain mean.
        momentum = max(_MOMENTUM, 1 / max(self.n_updates, 1))
        state = self.running_mean, self.running_var, self.weight, self.bias
        is_narrow_map = input.ndim == 4 and input.shape[1] < _CHANNELS_A_CACHE_LINE
        if not (learn and input.is_cpu and is_narrow_map):
            return F.batch_norm(input, *state, learn, momentum)
        planes = _Relayout.apply(input, torch.channels_last, torch.contiguous_format)
        planes = F.batch_norm(planes, *state, learn, momentum)
        return _Relayout.apply(planes, torch.contiguous_format, torch.channels_last)


class Dropout(nn.Dropout):
    """Dropout that draws from the fit's own generator."""

    generator: torch.Generator | None = None

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        # The rate is rounded to a whole number of the values that 16 bits can take.
        n_dropped = min(round(self.p * _N_SHORTS), _N_SHORTS - 1)
        n_kept = _N_SHORTS - n_dropped
        mask = torch.empty_like(input)
        if input.is_cpu:
            # Cutting each 64-bit draw in four is faster. Apple's GPUs cannot make such draws.
            words = torch.empty(math.ceil(input.numel() / 4), dtype=torch.int64)
            words.random_(torch.iinfo(torch.int64).min, None, generator=self.generator)
            shorts = words.view(torch.int16).as_strided(mask.shape, mask.stride())
            mask.copy_(shorts.ge_(torch.iinfo(torch.int16).min + n_dropped))
        else:
            mask.bernoulli_(n_kept / _N_SHORTS, generator=self.generator)
        return input * mask.mul_(_N_SHORTS / n_kept)


class Shortcut(nn.Sequential):
    """Layers whose input is added to their output."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class FlattenPixels(nn.Module):
    """Flatten pixel by pixel, which needs no copy for channels-last maps."""

    def forward(self, input: Tensor) -> Tensor:
        return input.permute(0, 2, 3, 1).flatten(1)


class CosineLinear(nn.Linear):
    """Scaled cosines as logits, so that a margin cannot be undone by larger weights."""

    def __init__(self, n_in: int, n_out: int, scale: float) -> None:
        super().__init__(n_in, n_out, bias=False)
        self.scale = scale

    def forward(self, input: Tensor) -> Tensor:
        return self.scale * F.linear(F.normalize(input), F.normalize(self.weight))
