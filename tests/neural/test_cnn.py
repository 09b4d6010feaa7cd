import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from skorch import NeuralNetClassifier
from skorch.callbacks import (
    Callback,
    EarlyStopping,
    EpochScoring,
    GradientNormClipping,
    LRScheduler,
)
from torch import nn

from imbalance_sk import CNNClassifier, FactorialSearchCV, RatioSubsampler, ResampledClassifier
from imbalance_sk.exceptions import DivergenceError


def tiny(**settings):
    base = {"filters": (8, 8), "hidden_units": 16, "max_epochs": 2, "batch_size": 64}
    return CNNClassifier(**base | {"random_state": 0, "precision": "float32"} | settings)


def proba(X, y, sample_weight=None, **settings):
    return tiny(**settings).fit(X, y, sample_weight).predict_proba(X)


class Recorder(Callback):
    def __init__(self):
        self.batches, self.rates, self.weights = [], [], []

    def on_batch_end(self, net, batch, **_):
        self.batches.append(batch)
        self.rates.append(net.optimizer_.param_groups[0]["lr"])
        self.weights.append(net.criterion_.class_weight.clone())


class Viewing(nn.Module):
    def __init__(self, in_channels, n_classes):
        super().__init__()
        self.conv, self.dropout = nn.Conv2d(in_channels, 4, 3), nn.Dropout(0.1)
        self.out = nn.Linear(144, n_classes)

    def forward(self, x):
        return self.out(self.dropout(self.conv(x).relu().view(len(x), -1)))


@pytest.mark.parametrize(
    "settings",
    [
        *({"loss": loss} for loss in ("cross_entropy", "balanced_softmax", "focal", "ldam")),
        {"optimizer": "sgd", "schedule": "constant"},
        {"optimizer": "adam", "batch_norm": False, "lr": 0.02},
        {"kernel_size": 4, "conv_dropout": 0.1, "label_smoothing": 0.1},
        {"filters": (8, 16, 16, 32), "residual": True, "global_pool": True},
        {"augment": "shift", "cutout": 0.2, "distort": 0.1, "max_epochs": 30},
        {"precision": "bfloat16"},
        {"filters": ()},
        {"filters": (8, 8, 16), "pool_after": [-1], "pool_first": False, "residual": True},
        {"hidden_units": None, "batch_norm": (0,), "lr": 0.02},
        {"module": Viewing, "lr": 0.02},
    ],
    ids=str,
)
def test_every_option_learns_and_pickles(settings, digits):
    X, y = digits
    cnn = tiny(**{"filters": (8, 16), "hidden_units": 32, "max_epochs": 15} | settings)
    assert cnn.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.75
    assert isinstance(cnn.net_, NeuralNetClassifier)
    expected = cnn.predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cnn)).predict_proba(X), expected)
    np.testing.assert_allclose(cnn.predict_proba(X[7:8]), expected[7:8], atol=1e-5)


def test_layouts_and_dtypes_give_one_model(digits):
    X, y = digits
    expected, flat = proba(X, y), X.reshape(400, 64)
    for same in (
        *(X.astype(dtype) for dtype in ("float64", "float16", "int64", ">u2")),
        *(X[..., None], X[:, None], np.asfortranarray(X), X.tolist(), torch.from_numpy(X)),
        *(flat, pd.DataFrame(flat), sparse.coo_matrix(flat)),
    ):
        np.testing.assert_array_equal(proba(same, y), expected)
    np.testing.assert_allclose(proba(X / 255 + 1e6, y), expected, atol=1e-3)
    np.testing.assert_allclose(proba(X * 1e-40, y), expected, atol=1e-3)
    np.testing.assert_array_equal(proba(X, y.astype(str)), expected)
    np.testing.assert_array_equal(proba(X, (y + 1).astype("int32")), expected)


@pytest.mark.parametrize("channels", [3, 6])
def test_colour_layouts_give_one_model(channels):
    X = np.random.default_rng(0).integers(255, size=(40, 8, 8, channels), dtype="uint8")
    y, first = np.arange(40) % 2, X.transpose(0, 3, 1, 2)
    expected = proba(X, y)
    np.testing.assert_array_equal(proba(first, y), expected)
    for images in (X, first):
        flat = proba(images.reshape(40, -1), y, image_shape=images.shape[1:])
        np.testing.assert_array_equal(flat, expected)


@pytest.mark.parametrize("shape", [(1,), (50,), (1, 1), (2, 37), (3, 1, 40), (65, 33, 2)])
def test_any_size_trains(shape):
    X, y = np.random.default_rng(0).normal(size=(40, *shape)), np.arange(40) % 2
    X[y == 1] += 6
    assert tiny(filters=(4, 4, 4), max_steps=30, augment="flip_shift").fit(X, y).score(X, y) == 1


def test_tables_are_scaled_by_column(table):
    X, y = table
    np.testing.assert_allclose(
        proba(X * np.logspace(-6, 8, 8), y, filters=()), proba(X, y, filters=()), atol=1e-4
    )
    wide = sparse.random(30, 192, density=0.1, random_state=0)
    assert tiny(filters=()).fit(wide, y[:30]).image_shape_ == (192,)


def test_class_weights_in_every_form(table):
    X, y = table[0], table[1].astype(str)
    balanced = compute_class_weight("balanced", classes=np.arange(3), y=table[1])
    by_label = dict(zip("012", balanced, strict=True))
    expected = proba(X, y, class_weight="balanced")
    for form in (by_label, balanced, balanced.tolist(), pd.Series(by_label)[::-1]):
        np.testing.assert_array_equal(proba(X, y, class_weight=form), expected)
    np.testing.assert_allclose(proba(X, y, balanced[table[1]]), expected, atol=1e-4)
    assert expected[:, 2].mean() > proba(X, y)[:, 2].mean()
    assert tiny(class_weight={"1": 5}).fit(X, y).class_weight_.tolist() == [1, 5, 1]
    inverse = (1 - 0.9999) / (1 - 0.9999 ** np.bincount(table[1]))
    effective = tiny(class_weight="effective").fit(X, y).class_weight_
    np.testing.assert_allclose(effective, inverse / inverse.mean())


def test_rows_of_weight_zero_leave_no_trace(table):
    X, y = table
    weights = np.arange(300) % 3
    kept = tiny(class_weight="balanced").fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    np.testing.assert_array_equal(
        proba(X, y, weights, class_weight="balanced"), kept.predict_proba(X)
    )


@pytest.mark.parametrize("remedy", [{"class_weight": "balanced"}, {"loss": "balanced_softmax"}])
def test_a_remedy_does_not_correct_again_after_a_sampler(remedy, table):
    sampler = RatioSubsampler(random_state=0)
    plain, both = (ResampledClassifier(sampler, tiny(**r)).fit(*table) for r in ({}, remedy))
    np.testing.assert_array_equal(both.predict_proba(table[0]), plain.predict_proba(table[0]))


def test_batches_are_near_equal_shuffled_and_counted(digits):
    recorder, y = Recorder(), np.sort(digits[1][:130])
    cnn = tiny(max_steps=7, lr=0.01, callbacks=[recorder]).fit(digits[0][:130], y)
    targets = [target.tolist() for _, target in recorder.batches]
    assert list(map(len, targets)) == [44, 43, 43, 44, 43, 43, 44]
    assert sorted(np.concatenate(targets[3:6])) == y.tolist()
    assert targets[0] not in (targets[3], y[:44].tolist())
    assert (cnn.n_iter_, cnn.n_steps_, len(cnn.history_)) == (3, 7, 3)
    assert recorder.rates[-1] < recorder.rates[0] < max(recorder.rates) <= 0.01
    assert tiny(batch_size=2).fit(digits[0][:3], [0, 1, 0]).n_steps_ == 4


def test_deferred_weights_start_on_time_even_if_training_settles_first(table):
    def weighted_steps(**settings):
        recorder = Recorder()
        tiny(class_weight="balanced", callbacks=[recorder], **settings).fit(*table)
        return [bool(w.max() > w.min()) for w in recorder.weights]

    assert weighted_steps(max_steps=10, reweight_after=0.7) == [False] * 7 + [True] * 3
    assert weighted_steps(max_epochs=50, reweight_after=0.9, tol=1) == [False] * 10 + [True] * 5


def test_the_stop_rule_ends_at_the_first_small_change(digits):
    cnn = tiny(max_epochs=99, tol=0.01, schedule="constant").fit(*digits)
    changes = np.abs(np.diff(cnn.history_[:, "train_acc"]))
    assert changes[-1] < 0.01 <= changes[:-1].min()


def test_skorch_callbacks_work(digits):
    callbacks = [
        EarlyStopping("train_loss", patience=2, threshold=0.99, load_best=True),
        ("score", EpochScoring("accuracy", lower_is_better=False, on_train=True, name="score")),
        GradientNormClipping(1.0),
        LRScheduler("ExponentialLR", gamma=0.5),
    ]
    cnn = tiny(max_epochs=50, schedule="constant", lr=0.01, callbacks=callbacks).fit(*digits)
    assert cnn.n_iter_ == 3
    assert cnn.history_[1, "score"] == pytest.approx(cnn.history_[1, "train_acc"])
    assert cnn.history_[1, "event_lr"] == 0.005


def test_the_step_schedule_cuts_the_rate_after_each_quarter(table):
    recorder = Recorder()
    tiny(schedule="step", lr=0.1, max_steps=8, callbacks=[recorder]).fit(*table)
    np.testing.assert_allclose(recorder.rates, np.repeat([0.1, 0.01, 0.001, 0.0001], 2))


def dense(in_channels, n_classes, width, activation=nn.ReLU):
    return nn.Sequential(
        nn.Flatten(), nn.Linear(64, width), activation(), nn.Linear(width, n_classes)
    )


def test_module_arguments_survive_cloning_and_can_be_factors(digits):
    cnn = clone(tiny(module=dense, module__width=5)).set_params(module__activation=nn.Tanh)
    _, linear, activation, _ = cnn.fit(*digits).net_.module_
    assert (linear.out_features, type(activation)) == (5, nn.Tanh)
    grid = {"module__width": [1, 32]}
    search = FactorialSearchCV(tiny(module=dense, lr=0.05), grid, cv=2, random_state=0).fit(*digits)
    assert search.best_estimator_.net_.module_[1].out_features == 32


def test_a_weight_for_an_absent_class_is_ignored_once_all_others_have_one(table):
    weights = {0: 1, 1: 2, 2: 3, 7: 4}
    assert tiny(class_weight=weights).fit(*table).class_weight_.tolist() == [1, 2, 3]


def test_ctrl_c_leaves_no_half_trained_model(digits):
    class Interrupt(Callback):
        def on_epoch_end(self, net, **_):
            raise KeyboardInterrupt

    cnn = tiny(callbacks=[EarlyStopping("train_loss"), Interrupt()])
    with pytest.raises(KeyboardInterrupt):
        cnn.fit(*digits)
    with pytest.raises(NotFittedError):
        cnn.predict(digits[0])


@pytest.mark.parametrize(
    "settings", [{"conv_dropout": 0.2, "augment": "shift"}, {"module": Viewing}]
)
def test_threads_and_refits_repeat_a_seed_and_leave_torchs_alone(settings, digits):
    state = torch.get_rng_state()
    cnn = tiny(**settings)
    first = cnn.fit(*digits).predict_proba(digits[0])
    np.testing.assert_array_equal(cnn.fit(*digits).predict_proba(digits[0]), first)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda seed: proba(*digits, random_state=seed, **settings), [0, 1, 0]))
    assert [(run == first).all() for run in runs] == [True, False, True]
    assert torch.equal(torch.get_rng_state(), state)


def test_flips_make_predictions_symmetric(digits):
    cnn = tiny(augment="flip_shift").fit(*digits)
    mirrored = cnn.predict_proba(digits[0][:, :, ::-1])
    np.testing.assert_allclose(mirrored, cnn.predict_proba(digits[0]), atol=1e-6)


def test_images_are_never_converted_whole():
    X, y = np.zeros((20_000, 32, 32), "uint8"), np.arange(20_000) % 2
    cnn = tiny(max_steps=2, filters=(2,)).fit(X[:10], y[:10])
    tracemalloc.start()
    cnn.fit(X, y).predict(X[:8000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_divergence_raises(digits):
    with pytest.raises(DivergenceError, match="lr"):
        tiny(optimizer="sgd", lr=1e20, batch_norm=False).fit(*digits)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "focall"}, "balanced_softmax.*Did you mean 'focal'"),
        ({"class_weight": {11: 2}}, r"class_weight names \[11\]"),
        ({"class_weight": [1, 2]}, "10 classes"),
        ({"class_weight": {1: -1}}, "negative"),
        ({"class_weight": "balance"}, "effective"),
        ({"image_shape": (4, 16)}, r"image_shape=\(4, 16\)"),
        ({"device": "cuda:99"}, "cuda:99.*not available"),
        ({"device": "gpu"}, "device"),
        ({"max_epoch": 1}, "Did you mean 'max_epochs'"),
        ({"module__width": 1}, "module__width.*module is None"),
        ({"module": dense, "module__widht": 1}, "widht"),
        ({"batch_norm": (0, 3)}, "batch_norm.*0 to 2"),
        ({"batch_norm": "yes"}, "batch_norm"),
        ({"pool_after": 2}, "pool_after"),
        ({"batch_memory": 0}, "batch_memory"),
        ({"lr": -1}, "lr"),
        ({"max_steps": 0}, "max_steps"),
        ({"filters": 32}, "filters"),
        ({"module": lambda c, k: Viewing(c, k + 1)}, r"\(2, 11\).*10 classes"),
        ({"module": Viewing(1, 10)}, "fresh"),
        ({"callbacks": [EarlyStopping()]}, "train_loss"),
        ({"callbacks": [LRScheduler()]}, "constant"),
    ],
)
def test_bad_settings_are_named(settings, message, digits):
    with pytest.raises((ValueError, TypeError), match=message):
        tiny(**settings).fit(*digits)


def test_bad_data_is_named(digits):
    X, y = digits
    with pytest.raises(ValueError, match="NaN"):
        tiny().fit(np.where(X == 16, np.nan, X), y)
    with pytest.raises(ValueError, match=r"ambiguous.*image_shape=\(8, 8, 3\)"):
        tiny().fit(np.zeros((400, 192)), y)
    with pytest.raises(ValueError, match=r"\(8, 6\).*\(6, 8\)"):
        tiny().fit(X[:, :6], y).predict(X[:, :, :6])
