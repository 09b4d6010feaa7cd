"""Each family of networks, tiny and untrained, against its own processor and output."""

import json

import numpy as np
import pytest
import torch

from imbalance_sk import PretrainedFeatures
from imbalance_sk.neural._families import FAMILIES

transformers = pytest.importorskip("transformers")

SIDE = 64
IMAGES = np.random.default_rng(0).integers(256, size=(3, SIDE, SIDE, 3), dtype="uint8")
NORMALISATION = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}

VIT = {
    "image_size": SIDE,
    "patch_size": 16,
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
TEXT = {name: VIT[name] for name in VIT if not name.endswith(("image_size", "patch_size"))}
BOTH = {"vision_config": VIT, "text_config": TEXT}
SWIN = {"image_size": SIDE, "embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 8}
STAGES = {"hidden_sizes": [8] * 4, "depths": [1] * 4}
ONE_STAGE = {"embedding_size": 8, "hidden_sizes": [32], "depths": [1]}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}


def pooled(output):
    return output.pooler_output.flatten(1)


def mean_of_tokens(output):
    return output.last_hidden_state.mean(dim=1)


def mean_of_map(output):
    return output.last_hidden_state.mean(dim=(2, 3))


def first_token_and_patches(n_other_tokens):
    def read(output):
        tokens = output.last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, n_other_tokens:].mean(dim=1)], dim=1)

    return read


def pooled_and_patches(n_other_tokens):
    def read(output):
        patches = output.last_hidden_state[:, n_other_tokens:]
        return torch.cat([output.pooler_output, patches.mean(dim=1)], dim=1)

    return read


# By family: the configuration, the processor's name, and how to read the network's output.
CASES = {
    "vit": (VIT, "ViT", first_token_and_patches(1)),
    "vit_mae": (VIT, "ViT", first_token_and_patches(1)),
    "vit_msn": (VIT, "ViT", first_token_and_patches(1)),
    "deit": (VIT, "DeiT", first_token_and_patches(2)),
    "beit": (VIT | {"use_relative_position_bias": True}, "Beit", first_token_and_patches(1)),
    "data2vec-vision": (VIT, "Beit", first_token_and_patches(1)),
    "dinov2": (VIT, "Bit", first_token_and_patches(1)),
    "dinov2_with_registers": (VIT, "Bit", first_token_and_patches(5)),
    # Its own processor needs torchvision.
    "dinov3_vit": (VIT | {"num_register_tokens": 4}, "ViT", first_token_and_patches(5)),
    "ijepa": (VIT, "ViT", mean_of_tokens),
    "swin": (SWIN, "ViT", pooled),
    "swinv2": (SWIN, "ViT", pooled),
    "clip": (BOTH, "CLIP", pooled_and_patches(1)),
    "clip_vision_model": (VIT, "CLIP", pooled_and_patches(1)),
    "siglip": (BOTH, "Siglip", pooled_and_patches(0)),
    "siglip_vision_model": (VIT, "Siglip", pooled_and_patches(0)),
    "resnet": (ONE_STAGE, "ConvNext", pooled),
    "regnet": (ONE_STAGE, "ConvNext", pooled),
    "bit": (ONE_STAGE | {"num_groups": 2}, "Bit", pooled),
    "convnext": (STAGES, "ConvNext", mean_of_map),
    "convnextv2": (STAGES, "ConvNext", mean_of_map),
    "poolformer": (STAGES, "PoolFormer", mean_of_map),
    "efficientnet": (EFFICIENT, "EfficientNet", pooled),
    "mobilenet_v1": ({"depth_multiplier": 0.1}, "MobileNetV1", pooled),
    "mobilenet_v2": ({"depth_multiplier": 0.1}, "MobileNetV2", pooled),
    "mobilevit": ({"hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7}, "MobileViT", pooled),
    "mobilevitv2": ({"width_multiplier": 0.1}, "MobileViT", pooled),
}


def save(family, folder):
    """Save a network whose features depend strongly on the image. Return it and its processor."""
    settings, processor_name, _ = CASES[family]
    processor = getattr(transformers, f"{processor_name}ImageProcessorPil")(**NORMALISATION)
    config = transformers.AutoConfig.for_model(family, **settings)
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        network = transformers.AutoModel.from_config(config)
        for name, weight in network.named_parameters():
            if weight.ndim > 1:
                weight.normal_(std=weight[0].numel() ** -0.5)
            elif "bias" not in name:
                weight.fill_(1)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return network.eval(), processor


def test_every_supported_family_has_a_case():
    assert sorted(CASES) == FAMILIES


@pytest.mark.parametrize("family", CASES)
def test_features_are_the_networks_own_and_cover_the_whole_image(family, tmp_path):
    network, processor = save(family, tmp_path)
    if family == "vit_mae":
        network.config.mask_ratio = 0.0
    inputs = processor(list(IMAGES), do_resize=False, do_center_crop=False, return_tensors="pt")
    with torch.no_grad():
        output = getattr(network, "vision_model", network)(inputs["pixel_values"])
    expected = CASES[family][2](output).numpy()
    features = PretrainedFeatures(tmp_path, size=SIDE).fit_transform(IMAGES)
    between_images = np.abs(expected[0] - expected[1]).max()
    assert np.abs(features - expected).max() < between_images / 100

    at_default_size = PretrainedFeatures(tmp_path).fit(IMAGES)
    side = at_default_size.size_
    plain = np.random.default_rng(0).random((1, side, side, 3))
    marked = plain.copy()
    marked[:, -2:, -2:] = 1 - marked[:, -2:, -2:]
    first, again, with_corner = map(at_default_size.transform, (plain, plain, marked))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, with_corner)


@pytest.mark.parametrize(
    ("family", "side"), [("vit", 144), ("convnext", 160), ("swin", 192), ("resnet", 140)]
)
def test_the_size_is_rounded_up_to_what_the_network_needs(family, side, tmp_path):
    save(family, tmp_path)
    assert PretrainedFeatures(tmp_path).fit(IMAGES).size_ == side


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"architecture": "resnet18", "pretrained_cfg": {}}, "timm"),
        ({"model_type": "detr"}, "detr"),
        ({"model_type": "bert"}, "bert"),
    ],
)
def test_other_families_are_refused_by_name(settings, name, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(settings))
    with pytest.raises(ValueError, match=f"family '{name}.*does not support.*convnext"):
        PretrainedFeatures(tmp_path).fit(IMAGES)


def test_weights_that_would_be_random_are_refused(tmp_path):
    network, _ = save("vit", tmp_path)
    transformers.ViTForImageClassification(network.config).save_pretrained(tmp_path)
    PretrainedFeatures(tmp_path).fit(IMAGES)  # it lacks only the pooler, which is not used
    network.config.num_hidden_layers = 2
    network.config.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"lacks \d+ of its weights.*random"):
        PretrainedFeatures(tmp_path).fit(IMAGES)


def test_a_network_that_takes_no_colour_images_is_named(tmp_path):
    network, _ = save("vit", tmp_path)
    network.config.num_channels = 1
    transformers.AutoModel.from_config(network.config).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no features for an RGB image of size=140"):
        PretrainedFeatures(tmp_path).fit(IMAGES)
