"""Estimators that misbehave on request, or that log their calls to a file."""

import os
import time
from pathlib import Path

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.naive_bayes import GaussianNB

from imbalance_sk import FactorialSearchCV
from imbalance_sk.exceptions import DivergenceError


def note(log, text):
    if log:
        with open(log, "a") as file:
            file.write(f"{text}\n")


def noted(log, prefix=""):
    """Return the logged lines that start with `prefix`, and empty the log."""
    lines = Path(log).read_text().splitlines() if Path(log).exists() else []
    Path(log).write_text("")
    return [line for line in lines if line.startswith(prefix)]


class Probe(ClassifierMixin, BaseEstimator):
    """Naive Bayes on the first `width` columns, with seeded noise."""

    def __init__(self, width=8, noise=0.3, mode="ok", log=None, pause=0, random_state=None):
        self.width = width
        self.noise = noise
        self.mode = mode
        self.log = log
        self.pause = pause
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None):
        note(self.log, f"fit {self.width} {self.random_state} {len(y)}")
        time.sleep(self.pause)
        if self.mode == "fail" and not os.environ.get("PROBE_MENDED"):
            raise RuntimeError("broken <on> purpose")
        if self.mode == "diverge":
            raise DivergenceError("the loss is nan")
        if self.mode == "interrupt":
            raise KeyboardInterrupt
        self.X_, self.weights_ = np.array(X), sample_weight
        X = self.X_[:, : self.width]
        noisy = X + np.random.default_rng(self.random_state).normal(0, self.noise, X.shape)
        self.model_ = GaussianNB().fit(noisy, y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        note(self.log, f"predict {len(X)}")
        labels = self.model_.predict(np.asarray(X)[:, : self.width])
        return np.full_like(labels, self.classes_[0]) if self.mode == "stuck" else labels


class Shift(TransformerMixin, BaseEstimator):
    def __init__(self, by=0.0, log=None):
        self.by = by
        self.log = log

    def fit(self, X, y=None):
        note(self.log, f"shift {self.by}")
        if self.by < 0:
            raise ValueError("negative shift")
        self.fitted_ = True
        return self

    def transform(self, X):
        return np.tanh(X + self.by / 3)


PIPELINE_GRID = {
    "first__by": [0.0, 1],
    "second__by": [2, 3],
    "sampler": [None, SMOTE()],
    "probe__width": [3, 8],
}


def pipeline_study(log=None, pause=0, **settings):
    steps = [("first", Shift(log=log)), ("second", Shift(log=log)), ("sampler", None)]
    pipeline = Pipeline([*steps, ("probe", Probe(pause=pause))])
    return FactorialSearchCV(
        pipeline, PIPELINE_GRID, cv=2, n_repeats=2, random_state=0, refit=False, **settings
    )
