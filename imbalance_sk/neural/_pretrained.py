"""Images to the features of a frozen, pretrained network."""

import copy
import math
import os
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from imbalance_sk._arguments import check_integer, check_number, check_option
from imbalance_sk.neural._backbone import Backbone
from imbalance_sk.neural._devices import note_hardware, resolve_device
from imbalance_sk.neural._inputs import Layout, Rows, as_rows
from imbalance_sk.neural._process import keep_freed_pages, within_thread_budget

# Resizing in floats leaves values a little outside their range.
_OVERSHOOT = 0.01


class PretrainedFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn images into the features of a frozen, pretrained network.

    It learns nothing from the images and treats each alone, so as a pipeline's first step it
    runs once a study. It needs `pip install "imbalance-sk[pretrained]"`.

    Parameters
    ----------
    model : str or path, default="facebook/dinov2-small"
        A name on the Hugging Face hub, or a folder that holds a network and its image processor
        from `save_pretrained`. It may be a ViT, DINO, DeiT, BEiT, I-JEPA, Swin, CLIP, SigLIP,
        ResNet, RegNet, BiT, ConvNeXt, EfficientNet, MobileNet, MobileViT or PoolFormer.
    size : int, default=140
        The side of the square to which images are resized. Time grows with its square. It is
        rounded up where the network needs that, as to a whole number of patches.
    max_value : float or "auto", default="auto"
        The value of white. "auto" is 255 for integers and 1 for other dtypes.
    image_shape : tuple of int, default=None
        How to read one row: (H, W), (H, W, C) or (C, H, W).
    channel_axis : {0, -1}, default=None
        Which axis of a three-axis row holds the channels, where the shape does not tell.
    batch_size : int, default=16
    device : str, default="auto"
        As in `CNNClassifier`.

    Attributes
    ----------
    network_ : torch.nn.Module
        The frozen network. A pickle holds it, and so loads without the hub.
    size_ : int
        `size`, after any rounding.
    n_features_in_ : int
    """

    transforms_rows_alone = True

    def __init__(
        self,
        model: str | os.PathLike[str] = "facebook/dinov2-small",
        *,
        size: int = 140,
        max_value: float | str = "auto",
        image_shape: Sequence[int] | None = None,
        channel_axis: int | None = None,
        batch_size: int = 16,
        device: str = "auto",
    ) -> None:
        self.model = model
        self.size = size
        self.max_value = max_value
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.batch_size = batch_size
        self.device = device

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Check the images and load the network.

        Parameters
        ----------
        X : array of shape (n, H, W), (n, H, W, C), (n, C, H, W) or (n, n_features)
            Grey or RGB images, with values from 0 to `max_value`.
        y : ignored

        Returns
        -------
        self : PretrainedFeatures
        """
        _, layout, _ = self._read(X)
        self.network_ = Backbone(self.model, self.size)
        self.size_ = self.network_.size
        self.n_features_in_ = math.prod(layout.row_shape)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the features of each image.

        Parameters
        ----------
        X : array of shape (n, H, W), (n, H, W, C), (n, C, H, W) or (n, n_features)
            As in `fit`, though the images may have another size.

        Returns
        -------
        features : float32 array of shape (n, n_features_out)
        """
        array, layout, white = self._read(X)
        device = resolve_device(self.device)
        network = self.network_ if hasattr(self, "network_") else Backbone(self.model, self.size)
        network.to(device)
        keep_freed_pages()
        # Small results kept between large maps would stop the heap from reusing their memory.
        features = np.empty((array.shape[0], network.n_features), np.float32)
        with within_thread_budget(), torch.inference_mode():
            note_hardware(device, "float32")
            for start in range(0, array.shape[0], self.batch_size):
                rows = slice(start, start + self.batch_size)
                pixels = layout.pixels(array, rows)
                images = torch.from_numpy(pixels.astype(np.float32, order="C")).to(device) / white
                features[rows] = network(images.permute(0, 3, 1, 2)).cpu().numpy()
        return features

    def _read(self, X: ArrayLike) -> tuple[Rows, Layout, float]:
        """Check the settings and the images. Return the rows, their layout and white's value."""
        check_integer("size", self.size)
        check_integer("batch_size", self.batch_size)
        check_option("channel_axis", self.channel_axis, (None, 0, -1))
        array = as_rows(X)
        layout = Layout.infer(array.shape[1:], self.image_shape, self.channel_axis, table=False)
        if len(layout.row_shape) == 1 or layout.shape[0] not in (1, 3):
            raise ValueError(
                f"X must hold grey or RGB images, got rows of shape {layout.row_shape}. Pass "
                "image_shape for flat rows, and drop any further channels."
            )
        if self.max_value == "auto":
            white = 255.0 if array.dtype.kind in "iu" else 1.0
        else:
            white = check_number("max_value", self.max_value, ends="()")
        low, high = array.min(), array.max()
        if low < -_OVERSHOOT * white or high > (1 + _OVERSHOOT) * white:
            raise ValueError(
                f"X has {array.dtype} values from {low:g} to {high:g}, but max_value="
                f"{self.max_value!r} expects 0 to {white:g}. Pass images that are not "
                "standardised, and the value of white as max_value, such as max_value=255."
            )
        return array, layout, white

    @property
    def _n_features_out(self) -> int:
        return self.network_.n_features

    def __getstate__(self) -> dict[str, object]:
        """Store the weights for the CPU, so that the pickle loads on any machine."""
        state = dict(super().__getstate__())
        if "network_" in state:
            state["network_"] = copy.deepcopy(self.network_).cpu()
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
