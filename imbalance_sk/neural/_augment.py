"""Random changes to whole batches, on the batch's own device."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

AUGMENTATIONS = (None, "shift", "flip_shift")


def _reach(side: int) -> int:
    """Return the longest shift, in pixels, along an axis of this length."""
    return 0 if side == 1 else max(1, round(side / 16))


@dataclass(frozen=True)
class Augmenter:
    """Shifts by up to a sixteenth of each side, flips, distortions and blanked rectangles."""

    augment: str | None
    cutout: float
    distort: float
    generator: torch.Generator
    device: torch.device

    def __call__(self, images: Tensor) -> Tensor:
        if self.augment:
            images = self._shift(images)
        if self.augment == "flip_shift":
            self._flip(images)
        if self.distort:
            self._distort(images)
        if self.cutout:
            rows, columns = (self._span(side, len(images)) for side in images.shape[2:])
            images *= 1 - rows[:, None, :, None] * columns[:, None, None, :]
        return images

    def _flip(self, images: Tensor) -> None:
        # Batches are shuffled, so their first half is a random half.
        half = len(images) // 2
        if len(images) % 2:
            images[half] = torch.where(self._draw(2, 1) == 1, images[half].flip(2), images[half])
        images[:half] = images[:half].flip(3)

    def _draw(self, bound: int, n: int) -> Tensor:
        return torch.randint(bound, (n, 1), generator=self.generator, device=self.device)

    def _distort(self, images: Tensor) -> None:
        # Three amounts for the colours, and six for the affine map.
        draws = torch.rand(9, len(images), generator=self.generator, device=images.device)
        amounts = self.distort * (2 * draws - 1)
        contrast, brightness, saturation = amounts[:3, :, None, None, None]
        if images.shape[1] == 3:
            images.lerp_(images.mean(dim=1, keepdim=True), saturation)
        images.mul_(1 + contrast).add_(brightness)
        # Warping blurs, so every second image stays sharp, as those to be predicted are.
        warps = amounts[3:, ::2].T.reshape(-1, 2, 3) / 2 + torch.eye(2, 3, device=images.device)
        grid = F.affine_grid(warps, list(images[::2].shape), align_corners=False)
        images[::2] = F.grid_sample(images[::2], grid, padding_mode="border", align_corners=False)

    def _span(self, side: int, n: int) -> Tensor:
        """Return, for each of `n` images, 1 where the blanked rectangle covers this axis."""
        length = max(1, round(self.cutout * side))
        offsets = torch.arange(side, device=self.device) - self._draw(side, n)
        return ((offsets >= -(length // 2)) & (offsets < length - length // 2)).float()

    def _shift(self, images: Tensor) -> Tensor:
        n, channels, height, width = images.shape
        up, left = _reach(height), _reach(width)
        pixels = images.permute(0, 2, 3, 1).reshape(n * height, width * channels)
        first_column, last_column = pixels[:, :channels], pixels[:, -channels:]
        padded = torch.cat([first_column] * left + [pixels] + [last_column] * left, dim=1)
        # Each output line is one contiguous window of the padded batch, so it is copied whole.
        windows = padded.flatten().unfold(0, width * channels, channels)
        lines = torch.arange(-up, height - up, device=images.device) + self._draw(2 * up + 1, n)
        lines.clamp_(0, height - 1)
        lines += torch.arange(0, n * height, height, device=images.device)[:, None]
        starts = lines * (width + 2 * left) + self._draw(2 * left + 1, n)
        shifted = windows.index_select(0, starts.flatten())
        return shifted.view(n, height, width, channels).permute(0, 3, 1, 2)
