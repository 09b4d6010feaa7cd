"""The studies behind tests/data/version_2, which an earlier release wrote by running this file."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import imbalance_sk
from imbalance_sk import FactorialSearchCV, RatioSubsampler, cost_scorer

# Whole numbers give the same keys on every machine.
ROWS = np.arange(60)
y = (ROWS % 4 == 0).astype(int)
X = np.column_stack([ROWS * 7 % 11 + 8 * y, ROWS * 5 % 13 + 4 * y, ROWS * 3 % 7]).astype(float)
LINEAR = {"C": [0.001, 1], "class_weight": [None, {0: 1, 1: 5}]}


def search(estimator, grid, journal, **settings):
    return FactorialSearchCV(estimator, grid, **{"cv": 2, "journal": journal} | settings)


def plain(journal):
    return search(LogisticRegression(), LINEAR, journal).fit(X, y)


def pipeline(journal):
    steps = [("log", FunctionTransformer(np.log1p)), ("sampler", None)]
    model = Pipeline([*steps, ("tree", DecisionTreeClassifier(max_depth=2))])
    grid = {"sampler": [None, SMOTE(k_neighbors=2), RatioSubsampler(1)]}
    return search(model, grid, journal, scoring=["minority_f1", "roc_auc"]).fit(X, y)


def weights_and_groups(journal):
    found = search(LogisticRegression(), {"C": [0.001, 1]}, journal, cv=GroupKFold(2))
    return found.fit(X, y, groups=ROWS // np.where(ROWS < 35, 35, 7), sample_weight=1 + ROWS % 3)


def frame(journal):
    table = pd.DataFrame(X, columns=list("abc")).assign(
        kind=pd.Categorical(ROWS % 3), word=np.array(["p", "q"])[ROWS % 5 // 3]
    )
    columns = make_column_transformer(
        (OneHotEncoder(), ["kind", "word"]), remainder=StandardScaler()
    )
    model = Pipeline([("columns", columns), ("model", LogisticRegression())])
    labels = pd.Series(np.array(["well", "ill"])[y], name="state")
    return search(model, {"model__C": [0.001, 1]}, journal).fit(table, labels)


def budget(journal):
    grid = {"C": [0.001, 0.02, 1], "class_weight": [None, "balanced"]}
    return search(LogisticRegression(), grid, journal, cv=3, max_trials=14, order=1).fit(X, y)


def tuned(journal):
    settings = {"scoring": cost_scorer({"fn": 9, "fp": 1}), "threshold": "tune"}
    return search(LogisticRegression(), {"C": [0.001, 1]}, journal, **settings).fit(X, y)


def cnn(journal):
    images = (np.arange(60 * 64) % 151).reshape(60, 8, 8) + 100 * y[:, None, None]
    network = imbalance_sk.CNNClassifier(filters=(4,), hidden_units=8, max_steps=4)
    sampler = imbalance_sk.ImageSampler(RatioSubsampler(2))
    model = imbalance_sk.ResampledClassifier(sampler, network)
    return search(model, {"estimator__lr": [0.001, 0.03]}, journal).fit(images.astype("uint8"), y)


STUDIES = [plain, pipeline, weights_and_groups, frame, budget, tuned, cnn]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for study in STUDIES:
        np.random.seed(0)  # noqa: NPY002
        study(Path(sys.argv[1], f"{study.__name__}.jsonl"))
