"""A frozen image network from `transformers`, with the colours that it was trained with."""

import inspect
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from imbalance_sk.neural._families import FAMILIES, IMAGE_HALVES, features_of, fitting_size

if TYPE_CHECKING:
    from transformers import BaseImageProcessor, PreTrainedModel

Source: TypeAlias = str | os.PathLike[str]
# Checkpoints often lack these parts, which have no bearing on the features.
_UNUSED_WEIGHTS = re.compile(r"^pooler\.|mask_token|num_batches_tracked")


class Backbone(nn.Module):
    """Maps (n, 1 or 3, H, W) images with values from 0 to 1 to one row of features each."""

    black: Tensor
    primaries: Tensor

    def __init__(self, model: Source, size: int) -> None:
        super().__init__()
        self.network, processor = _load(model)
        self.size = fitting_size(self.network.config, size)
        # A plain vision transformer takes other sizes than its own only when told to.
        option = "interpolate_pos_encoding"
        takes_option = option in inspect.signature(self.network.forward).parameters
        self.options = {option: True} if takes_option else {}
        black, primaries = _colours_of(processor)
        self.register_buffer("black", black)
        self.register_buffer("primaries", primaries)
        self.eval().requires_grad_(False)
        try:
            self.n_features = self(torch.zeros(1, 1, size, size)).shape[1]
        except (RuntimeError, ValueError) as error:
            raise ValueError(
                f"model={model!r} gives no features for an RGB image of size={size}. Pass a "
                f"network for colour images, and a size that it accepts. {error}"
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        resized = F.interpolate(images, self.size, mode="bicubic", antialias=True).clamp(0, 1)
        rgb = resized.expand(-1, 3, -1, -1).permute(0, 2, 3, 1)
        inputs = (self.black + rgb @ self.primaries).permute(0, 3, 1, 2)
        config, options = self.network.config, {}
        if config.model_type == "vit_mae":
            # It shuffles the patches by sorting random noise, unless it is given noise.
            order = torch.arange((self.size // config.patch_size) ** 2, device=images.device)
            options["noise"] = order.float().expand(len(images), -1)
        return features_of(config, self.network(inputs, **self.options, **options), self.size)


def _load(model: Source) -> tuple["PreTrainedModel", "BaseImageProcessor"]:
    try:
        import transformers
    except ImportError as error:
        raise ImportError(
            'PretrainedFeatures needs transformers: pip install "imbalance-sk[pretrained]".'
        ) from error
    with _naming(model):
        settings, _ = transformers.PreTrainedConfig.get_config_dict(model)
        family = settings["model_type"]
    if family not in FAMILIES:
        raise ValueError(
            f"model={model!r} is of the family {family!r}, which PretrainedFeatures does not "
            "support. Pass a network in the format of transformers, such as "
            f"'facebook/dinov2-small' or 'microsoft/resnet-50', of one of these: {FAMILIES}."
        )
    loader = getattr(transformers, IMAGE_HALVES.get(family, "AutoModel"))
    # A masked autoencoder would hide three quarters of each image, at random.
    changes = {"mask_ratio": 0.0} if family == "vit_mae" else {}
    with _naming(model):
        processor = transformers.AutoImageProcessor.from_pretrained(model)
        network, report = loader.from_pretrained(
            model, dtype=torch.float32, output_loading_info=True, **changes
        )
    missing = sorted(name for name in report["missing_keys"] if not _UNUSED_WEIGHTS.search(name))
    if missing:
        raise ValueError(
            f"model={model!r} lacks {len(missing)} of its weights, such as {missing[0]!r}, so its "
            "features would be random. Pass a network that was saved whole."
        )
    return network, processor


@contextmanager
def _naming(model: Source) -> Iterator[None]:
    try:
        yield
    except (KeyError, OSError, ValueError) as error:
        raise ValueError(
            f"model={model!r} could not be loaded. Pass the hub name of an image network, or "
            f"a folder with its configuration, weights and preprocessor_config.json. {error}"
        ) from error


def _colours_of(processor: "BaseImageProcessor") -> tuple[Tensor, Tensor]:
    """Return the network's input for a black pixel, and what full red, green and blue add to it.

    Processors rescale, normalise once or twice, or swap channels. All of that is linear, so their
    output for four plain images tells it, for images of any size and bit depth.
    """
    colours = [(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
    images = [Image.new("RGB", (8, 8), colour) for colour in colours]
    inputs = processor(images, return_tensors="pt")["pixel_values"].float()
    _, _, height, width = inputs.shape
    centres = inputs[:, :, height // 2, width // 2]  # the edges may be padding
    return centres[0].clone(), centres[1:] - centres[0]
