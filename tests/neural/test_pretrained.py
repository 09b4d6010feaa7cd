"""`PretrainedFeatures`, on tiny networks saved to a folder."""

import pickle
import runpy
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from PIL import Image
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from imbalance_sk import PretrainedFeatures
from imbalance_sk._runtime import noting_runtime
from imbalance_sk.execution._steps import Stage, advance, finish
from imbalance_sk.neural._backbone import Backbone
from imbalance_sk.sampling import RowTrail

transformers = pytest.importorskip("transformers")

MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]
SHAPE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 4}
CONFIGS = {
    "dinov2": transformers.Dinov2Config(image_size=16, **SHAPE),
    "resnet": transformers.ResNetConfig(embedding_size=8, hidden_sizes=[32], depths=[1]),
}
COLOUR = np.random.default_rng(0).integers(256, size=(20, 16, 16, 3), dtype="uint8")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in CONFIGS}
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        for kind, folder in folders.items():
            transformers.AutoModel.from_config(CONFIGS[kind]).save_pretrained(folder)
            transformers.ViTImageProcessorPil(image_mean=MEAN, image_std=STD).save_pretrained(
                folder
            )
    return folders


@pytest.fixture
def features(folders):
    def features(X, kind="dinov2", **settings):
        return PretrainedFeatures(folders[kind], **{"size": 16} | settings).fit_transform(X)

    return features


def test_layouts_and_scales_give_the_same_features(features):
    expected, grey = features(COLOUR), COLOUR[..., 0]
    for same in (
        features(COLOUR.transpose(0, 3, 1, 2)),
        features(COLOUR / 255),
        features(COLOUR.astype(float), max_value=255),
        features(COLOUR.astype(">u2") * 257, max_value=65535),
        features(sparse.csr_array(COLOUR.reshape(20, -1)), image_shape=(16, 16, 3)),
    ):
        np.testing.assert_allclose(same, expected, atol=1e-5)
    np.testing.assert_allclose(features(grey), features(np.stack([grey] * 3, -1)), atol=1e-5)


@pytest.mark.parametrize("kind", ["dinov2", "resnet"])
def test_a_row_depends_on_no_other_row(kind, folders, features):
    X = np.concatenate([COLOUR // 255, COLOUR])  # the first rows look as if white were 1
    fitted_elsewhere = PretrainedFeatures(folders[kind], size=16).fit(COLOUR[:2, ..., 0])
    np.testing.assert_allclose(fitted_elsewhere.transform(X[:1]), features(X, kind)[:1], atol=1e-5)


def test_a_saved_pipeline_needs_no_folder(folders, digits, tmp_path):
    X, y = digits
    folder = shutil.copytree(folders["resnet"], tmp_path / "network")
    step = PretrainedFeatures(folder, size=32, max_value=16)
    model = make_pipeline(step, LogisticRegression()).set_output(transform="pandas").fit(X, y)
    saved = pickle.dumps(model)
    shutil.rmtree(folder)
    np.testing.assert_array_equal(pickle.loads(saved).predict_proba(X), model.predict_proba(X))
    assert model[-1].feature_names_in_[-1] == "pretrainedfeatures31"


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (COLOUR.astype(float), {}, "float64 values from 0 to 255.*max_value=255"),
        (COLOUR / 128 - 1, {}, "standardised"),
        (np.zeros((2, 8, 8, 4)), {}, "grey or RGB"),
        (np.zeros((2, 50)), {}, "image_shape"),
        (COLOUR, {"size": 0}, "size"),
        (COLOUR, {"device": "gpu"}, "device"),
    ],
)
def test_bad_input_is_named(X, settings, message, features):
    with pytest.raises(ValueError, match=message):
        features(X, **settings)


def test_a_folder_without_a_network_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"model=.*could not be loaded"):
        PretrainedFeatures(tmp_path).fit(COLOUR)


def test_trials_note_the_device_of_features_that_they_share(folders):
    model = make_pipeline(PretrainedFeatures(folders["resnet"], size=16), LogisticRegression())
    shared = advance(model, Stage(COLOUR, np.arange(20) % 2, {}, RowTrail(20)), 1)
    with noting_runtime() as noted:
        finish(model, shared.copy())
    assert (noted["device"], noted["precision"]) == ("cpu", "float32")


@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")
def test_the_example_goes_from_files_to_a_model_in_one_pass(folders, tmp_path, monkeypatch):
    red, blue = COLOUR.copy(), np.concatenate([COLOUR, COLOUR[:, ::-1]])
    red[..., 0] = blue[..., 2] = 255
    for label, images in {"red": red, "blue": blue}.items():
        (tmp_path / "photos" / label).mkdir(parents=True)
        for i, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / "photos" / label / f"{i}.png")
    n_seen, forward = [], Backbone.forward

    def counting(network, images):
        n_seen.append(len(images) if images.any() else 0)  # loading tries a black image
        return forward(network, images)

    monkeypatch.setattr(Backbone, "forward", counting)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["", "photos", "--model", str(folders["resnet"]), "--size=16"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "image_folder.py"))
    assert sum(n_seen) == 60
    assert joblib.load("model.joblib").predict(np.stack([red[0], blue[0]])).tolist() == [
        "red",
        "blue",
    ]
    assert (tmp_path / "report.html").exists()
