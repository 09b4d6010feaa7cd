"""Rows in any layout and dtype read as images, and the statistics that standardise them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from imbalance_sk._arguments import check_integer

_MOST_COLOUR_CHANNELS = 4
_SMALLEST_FLAT_IMAGE = 8
_VALUES_A_CHUNK = 2**17
# Well inside float32's limits, so that sums of such values do not overflow.
_FLOAT32_RANGE = 1e30
# A spread below this share of the mean is rounding error.
_FLOAT64_NOISE = 1e-14
# The share of a standard deviation by which rounding may move the mean.
_CENTRING_ERROR = 1e-4

Rows: TypeAlias = np.ndarray | sparse.csr_array | sparse.csr_matrix
_Array = TypeVar("_Array", np.ndarray, torch.Tensor)


def as_rows(X: ArrayLike, name: str = "X") -> Rows:
    return check_array(X, accept_sparse="csr", allow_nd=True, input_name=name)


def _read_flat(width: int) -> tuple[int, ...]:
    side, colour_side = math.isqrt(width), math.isqrt(width // 3)
    if side >= _SMALLEST_FLAT_IMAGE and side**2 == width:
        return side, side
    if colour_side >= _SMALLEST_FLAT_IMAGE and 3 * colour_side**2 == width:
        s = colour_side
        raise ValueError(
            f"X has flat rows of {width} values, whose channel order is ambiguous. Pass "
            f"image_shape=({s}, {s}, 3) or (3, {s}, {s}) for colour images, "
            f"image_shape=(1, {width}) for a signal, or filters=() for a table."
        )
    return (width,)


def _checked_shape(image_shape: Sequence[int]) -> tuple[int, ...]:
    if np.ndim(image_shape) != 1:
        raise ValueError(f"image_shape must be a tuple such as (28, 28), got {image_shape!r}.")
    return tuple(check_integer("each axis of image_shape", n) for n in image_shape)


def _has_channels_last(shape: tuple[int, ...], channel_axis: int | None) -> bool:
    if len(shape) < 3:
        return True  # with one channel, either order is the same
    if channel_axis is not None:
        return channel_axis == -1
    first, second, last = shape
    is_square_with_bands = first == second != last and first > _MOST_COLOUR_CHANNELS
    return last <= _MOST_COLOUR_CHANNELS or is_square_with_bands


def _without_unit_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(n for n in shape if n != 1)


@dataclass(frozen=True)
class Layout:
    """How to read one row."""

    row_shape: tuple[int, ...]
    channels_last: bool

    @classmethod
    def infer(
        cls,
        given: tuple[int, ...],
        image_shape: Sequence[int] | None,
        channel_axis: int | None,
        *,
        table: bool,
    ) -> Self:
        if image_shape is not None:
            shape = _checked_shape(image_shape)
        elif len(given) == 1 and not table:
            shape = _read_flat(given[0])
        else:
            shape = given
        if not 1 <= len(shape) <= 3 or 0 in shape:
            raise ValueError(
                f"A row of X (or image_shape) has shape {shape}; it must be flat, (H, W), "
                "(H, W, C) or (C, H, W)."
            )
        layout = cls(shape, _has_channels_last(shape, channel_axis))
        if not layout.reads(given):
            raise ValueError(
                f"image_shape={image_shape!r} does not describe rows of shape {given}. Give the "
                "axes in the order in which X holds them, or leave image_shape out."
            )
        return layout

    def reads(self, given: tuple[int, ...]) -> bool:
        return _without_unit_axes(given) in (
            _without_unit_axes(self.row_shape),
            _without_unit_axes((math.prod(self.row_shape),)),
        )

    def check_rows(self, X: Rows, name: str) -> None:
        if not self.reads(X.shape[1:]):
            raise ValueError(
                f"{name} has rows of shape {X.shape[1:]}, but the training rows have "
                f"{self.row_shape}. Resize or transpose them to match."
            )

    @property
    def shape(self) -> tuple[int, int, int]:
        """Channels, height and width."""
        if self.channels_last and len(self.row_shape) == 3:
            height, width, channels = self.row_shape
        else:
            channels, height, width = (1, 1, *self.row_shape)[-3:]
        return channels, height, width

    def pixels(self, X: Rows, rows: np.ndarray | slice) -> np.ndarray:
        """Return the chosen rows, dense, as (n, height, width, channels) in their own dtype."""
        return self.as_pixels(X[rows] if isinstance(X, np.ndarray) else X[rows].toarray())

    def as_pixels(self, rows: _Array) -> _Array:
        channels, height, width = self.shape
        if self.channels_last:
            return rows.reshape(-1, height, width, channels)
        return rows.reshape(-1, channels, height, width).swapaxes(1, 2).swapaxes(2, 3)

    def chunks(self, rows: np.ndarray, n_values: int) -> Iterator[np.ndarray]:
        step = max(1, n_values // math.prod(self.row_shape))
        return (rows[start : start + step] for start in range(0, len(rows), step))


@dataclass(frozen=True)
class Standardizer:
    """Centres and scales images by channel, and one-row inputs by column."""

    layout: Layout
    mean: np.ndarray
    inverse_scale: np.ndarray
    suits_float32: bool

    @classmethod
    def fit(cls, layout: Layout, X: Rows, rows: np.ndarray) -> Self:
        # Sums about one row stay exact for constant columns and accurate under a large offset.
        origin = layout.pixels(X, rows[:1])[0].astype(np.float64, order="C")
        total, squares = np.zeros_like(origin), np.zeros_like(origin)
        for chunk in layout.chunks(rows, _VALUES_A_CHUNK):
            centred = np.subtract(layout.pixels(X, chunk), origin, order="C")
            total += centred.sum(axis=0)
            squares += np.einsum("i...,i...->...", centred, centred)
        mean = origin + total / len(rows)
        variance = np.maximum(squares / len(rows) - (total / len(rows)) ** 2, 0)
        if layout.shape[1] > 1:
            variance = variance.mean(axis=(0, 1)) + mean.var(axis=(0, 1))
            mean = mean.mean(axis=(0, 1))
        scale = np.sqrt(variance)
        scale[scale <= _FLOAT64_NOISE * np.abs(mean)] = 1  # a constant stays as it is
        rounded = np.clip(mean, -_FLOAT32_RANGE, _FLOAT32_RANGE).astype(np.float32)
        suits_float32 = bool(
            (np.abs(rounded - mean) < _CENTRING_ERROR * scale).all()
            and (np.abs(np.log(scale)) < np.log(_FLOAT32_RANGE)).all()
        )
        # Full-size copies give one long inner loop instead of one of three channels.
        full = np.ones_like(origin)
        return cls(layout, (rounded if suits_float32 else mean) * full, full / scale, suits_float32)
