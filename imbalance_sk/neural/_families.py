"""The families of pretrained networks that give features, and what each of them needs."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from transformers import PreTrainedConfig
    from transformers.utils import ModelOutput

# All names are values of `model_type` in a network's config.json.
_CONVOLUTIONAL = (
    "bit",
    "convnext",
    "convnextv2",
    "efficientnet",
    "mobilenet_v1",
    "mobilenet_v2",
    "mobilevit",
    "mobilevitv2",
    "poolformer",
    "regnet",
    "resnet",
)
_WITH_CLASS_TOKEN = (
    "beit",
    "data2vec-vision",
    "deit",
    "dinov2",
    "dinov2_with_registers",
    "dinov3_vit",
    "vit",
    "vit_mae",
    "vit_msn",
)
_WITH_WINDOWS = ("swin", "swinv2")
IMAGE_HALVES = {
    "clip": "CLIPVisionModel",
    "clip_vision_model": "CLIPVisionModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
}
"""For networks of images and text, the class that loads the image half alone."""
FAMILIES = sorted([*_CONVOLUTIONAL, *_WITH_CLASS_TOKEN, *_WITH_WINDOWS, *IMAGE_HALVES, "ijepa"])


def fitting_size(config: "PreTrainedConfig", size: int) -> int:
    """Round `size` up until the network sees all of the image."""
    step = _size_step(config)
    return math.ceil(size / step) * step


def _size_step(config: "PreTrainedConfig") -> int:
    family = config.model_type
    if family in _WITH_WINDOWS:
        return config.image_size  # a smaller last map would not fill one window
    if family in ("convnext", "convnextv2"):
        return config.patch_size * 2 ** (config.num_stages - 1)  # each stage drops an odd edge
    if family == "mobilevitv2":
        return config.patch_size * config.output_stride  # it cuts its last map into patches
    if family in _CONVOLUTIONAL:
        return 1
    return config.patch_size


def features_of(config: "PreTrainedConfig", output: "ModelOutput", size: int) -> Tensor:
    """Return one row an image, from the network's output for images of that `size`."""
    family, states = config.model_type, output["last_hidden_state"]
    if family in _CONVOLUTIONAL:
        return states.mean(dim=(2, 3))
    if family in IMAGE_HALVES:
        summary = output["pooler_output"]
    elif family in _WITH_CLASS_TOKEN:
        summary = states[:, 0]
    else:
        return states.mean(dim=1)
    # The mean over the patches adds the image's texture. Any other tokens come before them.
    n_patches = (size // config.patch_size) ** 2
    return torch.cat([summary, states[:, -n_patches:].mean(dim=1)], dim=1)
