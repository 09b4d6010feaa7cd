"""A user's folder with a script, whose study is run as if in a new process each time."""

import importlib
import sys

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold

from imbalance_sk import FactorialSearchCV

PREAMBLE = """
import argparse, collections, dataclasses, enum, functools, glob, json, logging, os, shelve, sqlite3
import sys, threading, typing, zlib
from contextlib import closing
from pathlib import Path
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Echo(ClassifierMixin, BaseEstimator):
    def __init__(self, k=1, source=None):
        self.k = k
        self.source = source

    def fit(self, X, y):
        os.environ["N_FITS"] = str(int(os.environ.get("N_FITS", 0)) + 1)
        found = self.source(self.k) if callable(self.source) else value(self.k)
        self.shift_, self.classes_ = zlib.crc32(repr(found).encode()) / 2**32, np.arange(2)
        return self

    def predict_proba(self, X):
        rare = 1 / (1 + np.exp(-X[:, 0] - self.shift_ * X[:, 1] - self.k * X[:, 2] / 9))
        return np.column_stack([1 - rare, rare])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)

model = Echo()
"""
y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 3)) + np.outer(2 * y - 1, [2, 0, 0])


class Project:
    """The script's `model` predicts according to whatever its `value(k)` returns."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.journal, self._monkeypatch = folder, folder / "study.jsonl", monkeypatch
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        importlib.invalidate_caches()

    def forget(self):
        for name in list(sys.modules):
            if name.partition(".")[0] in ("script", "helpers", "kit"):
                del sys.modules[name]

    def load(self, script):
        self.forget()
        self.write({"script.py": PREAMBLE + script})
        return importlib.import_module("script")

    def run(self, script=None, grid=None, **settings):
        """Run the study, of 2 candidates on 3 splits. Without `script` it is not loaded anew."""
        module = sys.modules["script"] if script is None else self.load(script)
        self._monkeypatch.setenv("N_FITS", "0")
        usual = {"cv": KFold(3), "journal": self.journal, "refit": False, "random_state": 0}
        search = FactorialSearchCV(module.model, grid or {"k": [1, 2]}, **usual | settings)
        search.fit(X, y)
        self.n_fits = int(module.os.environ["N_FITS"])
        return search

    def assert_fresh(self, search):
        """Compare every kept prediction with that of a model trained now."""
        for candidate, params in enumerate(search.cv_results_["params"]):
            kept = search.study_.predictions(candidate)
            model = clone(search.estimator).set_params(**params).fit(X, y)
            expected = model.predict_proba(X[kept["row"]])[:, 1]
            np.testing.assert_allclose(kept.select_dtypes(float).iloc[:, -1], expected, atol=1e-9)

    @property
    def n_lines(self):
        return len(pd.read_json(self.journal, lines=True))
