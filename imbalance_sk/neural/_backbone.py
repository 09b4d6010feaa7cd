"""A frozen image network from `transformers`, with the normalisation that it was trained with."""

import inspect
import os

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Backbone(nn.Module):
    """Maps (n, 1 or 3, H, W) images with values from 0 to 1 to one row of features each."""

    mean: Tensor
    scale: Tensor

    def __init__(self, model: str | os.PathLike[str], size: int) -> None:
        super().__init__()
        try:
            from transformers import AutoImageProcessor, AutoModel
        except ImportError as error:
            raise ImportError(
                'PretrainedFeatures needs transformers: pip install "imbalance-sk[pretrained]".'
            ) from error
        try:
            processor = AutoImageProcessor.from_pretrained(model)
            self.network = AutoModel.from_pretrained(model, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise ValueError(
                f"model={model!r} could not be loaded. Pass the hub name of an image network, or "
                f"a folder with its configuration, weights and preprocessor_config.json. {error}"
            ) from error
        self.size = size
        # A plain vision transformer takes other sizes than its own only when told to.
        option = "interpolate_pos_encoding"
        takes_option = option in inspect.signature(self.network.forward).parameters
        self.options = {option: True} if takes_option else {}
        normalises = getattr(processor, "do_normalize", False)
        mean, scale = (processor.image_mean, processor.image_std) if normalises else (0.0, 1.0)
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("scale", torch.tensor(scale).view(-1, 1, 1))
        self.eval().requires_grad_(False)
        try:
            self.n_features = self(torch.zeros(1, 1, size, size)).shape[1]
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(
                f"model={model!r} gives no features for an image of size={size}. Pass a network "
                f"that takes images alone, and a size that it accepts. {error}"
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        resized = F.interpolate(images, self.size, mode="bicubic", antialias=True).clamp(0, 1)
        states = self.network((resized - self.mean) / self.scale, **self.options).last_hidden_state
        if states.ndim == 4:
            return states.mean(dim=(2, 3))
        # The first token sums the image up; the mean over the patches adds its texture.
        return torch.cat([states[:, 0], states[:, 1:].mean(dim=1)], dim=1)
