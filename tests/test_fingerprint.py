import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from probes import Probe
from scipy import sparse
from sklearn.model_selection import ShuffleSplit

from imbalance_sk import CNNClassifier, RatioSubsampler
from imbalance_sk.execution._fingerprint import Fingerprinter

TESTS = Path(__file__).parent


def test_keys_stay_the_same_across_releases():
    """Changing this digest makes every stored journal train again."""
    value = [np.arange(6.0).reshape(2, 3), {"a": (1, None)}, ShuffleSplit, 0.1]
    assert (
        Fingerprinter()(value) == "9f8c9381463e59333101df6edc01a9f5befbc65530589fc940edb327edef0cfe"
    )


NETWORK = """
from torch import nn
WIDTH = 4
class Head(nn.Linear):
    def forward(self, x):
        return super().forward(x.flatten(1)) * 1
def network(channels, n_classes, kernel=1):
    return nn.Sequential(nn.Conv2d(channels, WIDTH, kernel), nn.ReLU(), Head(WIDTH * 64, n_classes))
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("WIDTH = 4", "\n# a comment\nWIDTH = 4", True),
        ("WIDTH = 4", "WIDTH = 5", False),
        ("ReLU", "Tanh", False),
        ("* 1", "* 2", False),
        ("kernel=1", "kernel=3", False),
    ],
)
def test_editing_a_network_changes_its_fingerprint(old, new, same):
    def digest(source):
        namespace = {"__name__": "notebook"}
        exec(source, namespace)
        return Fingerprinter()(CNNClassifier(module=namespace["network"]))

    assert (digest(NETWORK) == digest(NETWORK.replace(old, new))) == same


def test_fingerprints_tell_data_apart_and_repeat_in_another_process():
    def scaled(by):
        return lambda x: x * by

    frame = pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["x", "y"]), "c": ["p", None]})
    values = [
        *(frame, frame.rename(columns={"a": "z"}), frame.assign(c=["p", "q"]), frame[::-1]),
        *(np.eye(2), np.eye(2).ravel(), np.eye(2).view("int64"), sparse.eye(2), 2 * sparse.eye(2)),
        *(["ab", "c"], ["a", "bc"], 1, 1.0, True, "1", scaled(1), scaled(2), np.sum, np.mean),
        *(np.random.RandomState(0), np.random.RandomState(1), np.ma.masked_equal([1, 2], 1)),
        np.array([1, 2]),
    ]
    assert len({Fingerprinter()(value) for value in values}) == len(values)
    value = "[{'a', 'b', 'c'}, Probe(), CNNClassifier(module=lambda c, k: c in {'x', 'y'})]"
    script = (
        "from test_fingerprint import Probe, CNNClassifier, Fingerprinter;"
        f"print(Fingerprinter()({value}))"
    )
    other = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=TESTS,
        env={**os.environ, "PYTHONHASHSEED": "1"},
        text=True,
    )
    assert other.strip() == Fingerprinter()(eval(value, globals() | {"Probe": Probe}))


def test_an_added_parameter_counts_only_away_from_its_default(monkeypatch):
    before, changed = RatioSubsampler(2), Fingerprinter()(RatioSubsampler(2, random_state=1))
    del before.random_state
    expected = Fingerprinter()(before)
    monkeypatch.setattr(RatioSubsampler, "_added_parameters", ("random_state",), raising=False)
    assert Fingerprinter()(RatioSubsampler(2)) == expected
    assert Fingerprinter()(RatioSubsampler(2, random_state=1)) == changed != expected
