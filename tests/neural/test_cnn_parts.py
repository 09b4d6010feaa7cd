"""Layers, losses and augmentation against torch's own operations and the formulas."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch import nn
from torch.nn import functional as F

from imbalance_sk import CNNClassifier, allocate_filters, paper
from imbalance_sk.neural import _layers, _winograd
from imbalance_sk.neural._augment import Augmenter
from imbalance_sk.neural._losses import LOSSES, ImbalanceLoss
from imbalance_sk.neural._winograd import WinogradConvolution, Workspace, working_in

CPU = torch.device("cpu")


def generator():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize("kernel", [3, 5, 7])
@pytest.mark.parametrize("size", [(8, 8), (7, 14), (16, 5), (2, 31)])
def test_winograd_equals_direct_convolution(kernel, size):
    space, draw = Workspace(), generator()
    for n in (5, 4, 6):  # the buffers are reused, and then grown
        images = torch.randn(n, 6, *size, generator=draw, requires_grad=True)
        weight = torch.randn(9, 6, kernel, kernel, generator=draw, requires_grad=True)
        gradient = torch.randn(n, 9, *size, generator=draw)
        fast = WinogradConvolution.apply(images, weight, space)
        direct = F.conv2d(images, weight, padding="same")
        results = [(o, *torch.autograd.grad(o, (images, weight), gradient)) for o in (fast, direct)]
        for ours, theirs in zip(*results, strict=True):
            assert (ours - theirs).norm() < 1e-4 * theirs.norm()


def test_a_network_trains_and_predicts_alike_with_and_without_winograd(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(64, 28, 28)), np.arange(64) % 4
    cnn = CNNClassifier(
        filters=(32, 64, 64, 64), max_steps=3, optimizer="sgd", precision="float32", random_state=0
    )
    monkeypatch.setattr(_winograd, "_product_cost", lambda: 1.0)  # the same on every processor
    fast = cnn.fit(X, y).history_[:, "train_loss"]
    fast_proba = cnn.predict_proba(X)
    monkeypatch.setattr(_layers, "pays_off", lambda *_: False)
    assert 0 < np.abs(cnn.predict_proba(X) - fast_proba).max() < 1e-4
    direct = cnn.fit(X, y).history_[:, "train_loss"]
    assert fast != direct
    np.testing.assert_allclose(fast, direct, rtol=2e-3)


@pytest.mark.parametrize("size", [(8, 6), (7, 6), (2, 5), (1, 8), (4, 1)])
def test_pooling_equals_torchs(size):
    draw = generator()
    maps = torch.randn(3, 4, *size, generator=draw)
    expected = F.max_pool2d(maps.requires_grad_(), [min(n, 2) for n in size], ceil_mode=True)
    assert torch.equal(_layers.MaxPool(*size)(maps.detach()), expected)
    with working_in(Workspace()):
        for _ in range(2):  # the second gradient overwrites the first
            gradient = torch.randn(expected.shape, generator=draw)
            outputs = _layers.MaxPool(*size)(maps), expected
            ours, theirs = (torch.autograd.grad(o, maps, gradient, True)[0] for o in outputs)
            assert torch.equal(*outputs)
            assert torch.equal(ours, theirs)


@pytest.mark.parametrize(
    ("before", "after"), [((7, 9), (4, 4)), ((4, 4), (1, 1)), ((1, 37), (1, 16))]
)
def test_averaging_equals_torchs_adaptive_pooling(before, after):
    maps = torch.randn(3, 5, *before, generator=generator())
    pooled = _layers.AveragePool(before, after)(maps)
    torch.testing.assert_close(pooled, F.adaptive_avg_pool2d(maps, after))


@pytest.mark.parametrize("channels", [4, 16])
def test_batch_norm_equals_torchs_cumulative_one_at_first(channels):
    ours, theirs, draw = (
        _layers.BatchNorm(channels),
        nn.BatchNorm2d(channels, momentum=None),
        generator(),
    )
    for _ in range(3):
        x = torch.randn(8, 5, 5, channels, generator=draw).permute(0, 3, 1, 2).requires_grad_()
        a, b = (torch.autograd.grad(layer(x).relu().sum(), x)[0] for layer in (ours, theirs))
        torch.testing.assert_close(a, b)
    torch.testing.assert_close(ours.eval()(x), theirs.eval()(x))


@pytest.mark.parametrize("rate", [0.01, 0.25, 0.9])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate):
    layer = _layers.Dropout(rate)
    layer.generator = generator()
    output = layer(torch.ones(101, 33, 33, 5).permute(0, 3, 1, 2))
    np.testing.assert_allclose((output == 0).float().mean(dim=(0, 2, 3)), rate, atol=0.004)
    assert output.mean() == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize("kind", LOSSES)
def test_losses_equal_their_formulas(kind):
    rng = np.random.default_rng(0)
    y, z = np.repeat([0, 1, 2], [30, 8, 2]), rng.normal(size=(40, 3))
    rows, classes = rng.uniform(0.5, 2, 40), np.array([1.0, 2, 0.5])
    counts = np.bincount(y, rows)
    shifted = z.copy()
    if kind == "balanced_softmax":
        shifted += np.log(counts * classes)
    if kind == "ldam":
        margins = counts**-0.25 * 0.5 / (counts**-0.25).max()
        shifted = 30 * (z / 30 - margins * np.eye(3)[y])
    p = softmax(shifted, axis=1)[np.arange(40), y]
    losses = -np.log(p) * ((1 - p) ** 2 if kind == "focal" else 1)
    loss = ImbalanceLoss(kind, counts, 40, label_smoothing=0)
    loss.weigh_classes(classes)
    ours = loss(torch.tensor(z), torch.tensor(y), torch.tensor(rows))
    assert ours.item() == pytest.approx(np.average(losses, weights=rows * classes[y]), rel=1e-5)


def test_label_smoothing_equals_torchs():
    z, y = torch.randn(9, 3, generator=generator()), torch.arange(9) % 3
    loss = ImbalanceLoss("cross_entropy", np.full(3, 3.0), 9, label_smoothing=0.2)
    torch.testing.assert_close(loss(z, y), F.cross_entropy(z, y, label_smoothing=0.2))


@pytest.mark.parametrize(("augment", "n_kinds"), [("shift", 15), ("flip_shift", 30)])
def test_augmentation_gives_exactly_the_shifts_and_flips(augment, n_kinds):
    images = torch.randn(601, 16, 32, 3, generator=generator()).permute(0, 3, 1, 2)
    changed = Augmenter(augment, 0, 0, generator(), CPU)(images)
    padded = F.pad(images, (2, 2, 1, 1), mode="replicate")
    crops = [padded[:, :, i : i + 16, j : j + 32] for i in range(3) for j in range(5)]
    options = crops + [crop.flip(3) for crop in crops]
    matches = torch.stack([(changed == option).flatten(1).all(dim=1) for option in options])
    assert (matches.sum(dim=0) == 1).all()
    assert matches.any(dim=1).sum() == n_kinds


def test_cutout_blanks_one_rectangle():
    blank = Augmenter(None, 0.25, 0, generator(), CPU)(torch.ones(200, 2, 16, 20)) == 0
    areas = blank[:, 0].sum(dim=(1, 2))
    assert (areas == blank[:, 1].any(dim=1).sum(1) * blank[:, 1].any(dim=2).sum(1)).all()
    assert areas.min() > 0
    assert areas.max() == 20


def test_distortion_grows_from_nothing_and_warps_every_second_image():
    images = torch.randn(50, 1, 12, 16, generator=generator())
    faint, strong = (Augmenter(None, 0, d, generator(), CPU)(images.clone()) for d in (1e-6, 0.5))
    torch.testing.assert_close(faint, images, atol=1e-3, rtol=0)
    likeness = np.array(
        [
            np.corrcoef(a.flatten(), b.flatten())[0, 1]
            for a, b in zip(images.numpy(), strong.numpy(), strict=True)
        ]
    )
    np.testing.assert_allclose(likeness[1::2], 1, atol=1e-5)
    assert likeness[::2].max() < 0.9


def test_filters_are_solved_for_any_budget():
    assert allocate_filters(53_424) == (103, 105, 107, 109, 179)
    assert allocate_filters(300, n_layers=1) == (100,)
    first = np.arange(3, 300, 0.01)
    second = 20_000 / first - 1
    product = np.where(second >= first + 2, np.log(first) * np.log(second), 0)
    best = product.argmax()
    expected = round(first[best]), round(second[best])
    assert allocate_filters(20_000, n_layers=2, in_channels=1) == pytest.approx(expected, abs=2)
    with pytest.raises(ValueError, match="at least 355"):
        allocate_filters(100)


def test_the_papers_models_and_grid(digits):
    assert np.prod([len(levels) for levels in paper.PARAM_GRID.values()]) == 250
    assert [sum(counts.values()) for counts in paper.CLASS_COUNTS.values()] == [12950, 13380, 50000]
    models = [paper.make_model(n, lr=0.013 if n > 3 else None) for n in range(1, 6)]
    assert [(m.filters[0], m.kernel_size, m.lr) for m in models] == [
        *[(32, 3, 0.001), (103, 3, 0.001), (103, 5, 0.001), (103, 3, 0.013), (103, 5, 0.013)]
    ]
    layers = [
        type(layer).__name__
        for layer in models[0].set_params(max_steps=1).fit(*digits).net_.module_
    ]
    assert layers == [
        *["Convolution", "ReLU", "BatchNorm", "MaxPool", "Dropout"] * 2,
        *["Convolution", "ReLU"] * 3,
        *["AveragePool", "FlattenPixels", "Dropout", "Linear"],
    ]
    with pytest.raises(ValueError, match="pass lr"):
        paper.make_model(4)
