"""The caller's rows as standardised images on a device."""

import numpy as np
import torch
from torch import Tensor

from imbalance_sk.neural._devices import bytes_for_data
from imbalance_sk.neural._inputs import Rows, Standardizer

# torch computes in these dtypes, and float32 holds all values of the first five exactly.
_NARROW = tuple(map(np.dtype, ("uint8", "int8", "int16", "float16", "float32")))
_WIDE = tuple(map(np.dtype, ("int32", "int64", "float64")))


class Images:
    """Converts one batch at a time, and never `X` as a whole.

    With `keep`, an array that fits goes to the device once, in its own dtype. Otherwise each
    batch is sent there.
    """

    def __init__(
        self, X: Rows, standardizer: Standardizer, device: torch.device, *, keep: bool = False
    ) -> None:
        self.X, self.layout, self.device = X, standardizer.layout, device
        wide = X.dtype not in _NARROW or not standardizer.suits_float32
        # Apple's GPUs have no float64.
        self._workplace = torch.device("cpu") if wide and device.type == "mps" else device
        dtype = torch.float64 if wide else torch.float32
        self._mean = torch.from_numpy(standardizer.mean).to(self._workplace, dtype)
        # Scaling in float32 where it can be gives equal values one result, whatever their dtype.
        dtype = torch.float32 if standardizer.suits_float32 else torch.float64
        inverse_scale = torch.from_numpy(standardizer.inverse_scale)
        self._inverse_scale = inverse_scale.to(self._workplace, dtype)
        self._kept: Tensor | None = None
        if keep and _is_like_a_tensor(X) and X.nbytes <= bytes_for_data(self._workplace):
            self._kept = torch.from_numpy(X).to(self._workplace)

    def index(self, rows: np.ndarray) -> Tensor:
        """Put row numbers where `take` needs them."""
        numbers = torch.from_numpy(rows)
        return numbers if self._kept is None else numbers.to(self._workplace)

    def take(self, index: Tensor) -> Tensor:
        """Return a float32, channels-last tensor of shape (n, channels, height, width)."""
        if self._kept is None:
            chosen = self.layout.pixels(self.X, index.numpy())
            dtype = chosen.dtype if chosen.dtype in _NARROW + _WIDE else np.float64
            pixels = torch.from_numpy(np.ascontiguousarray(chosen, dtype)).to(self._workplace)
        else:
            pixels = self.layout.as_pixels(self._kept.index_select(0, index))
        values = pixels.to(self._mean.dtype, memory_format=torch.contiguous_format)
        values = values.sub_(self._mean).to(self._inverse_scale.dtype).mul_(self._inverse_scale)
        return values.float().to(self.device).permute(0, 3, 1, 2)


def _is_like_a_tensor(X: Rows) -> bool:
    dense = isinstance(X, np.ndarray)
    return dense and X.dtype in _NARROW + _WIDE and X.flags.c_contiguous and X.flags.writeable
