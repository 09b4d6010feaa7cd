"""Does a fraction with a third of the fits reach the full grid's conclusions, on real data?"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import show
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, RatioSubsampler

GRID = {
    "sampler": ["passthrough", RatioSubsampler(1), RatioSubsampler(3)],
    "tree__max_depth": [2, 4, 8, None],
    "tree__min_samples_leaf": [1, 5, 20],
    "tree__max_features": [0.3, 0.6, 1.0],
    "tree__class_weight": [None, "balanced"],
    "tree__criterion": ["gini", "entropy"],
}
N_RUNS = 134  # with 10 confirmation runs, a third of 432


def data_sets(folder):
    mammography = pd.read_csv(folder / "mammography.csv", header=None).to_numpy()
    yield "mammography", mammography[:, :-1].astype(float), mammography[:, -1]
    ecoli = pd.read_csv(folder / "ecoli.csv", header=None)
    ecoli = ecoli[~ecoli[7].isin(["imL", "imS"])].to_numpy()  # two rows each: too few to split
    yield "ecoli", ecoli[:, :-1].astype(float), ecoli[:, -1]
    yield "breast cancer", *load_breast_cancer(return_X_y=True)
    X, y = load_digits(return_X_y=True)
    yield "digit 8 against the rest", X, y == 8


def leading_effect(search):
    return search.anova_["Source"][search.anova_["SS"][:-1].idxmax()]


def compare(name, X, y, seed, journal):
    pipeline = Pipeline([("sampler", "passthrough"), ("tree", DecisionTreeClassifier())])
    cv = StratifiedKFold(5, shuffle=True)
    # With one journal the fraction reuses the grid's trials, and so is judged on the same scores.
    settings = {"cv": cv, "random_state": seed, "refit": False, "journal": journal}
    full = FactorialSearchCV(pipeline, GRID, **settings).fit(X, y)
    part = FactorialSearchCV(pipeline, GRID, design="fractional", n_runs=N_RUNS, **settings).fit(
        X, y
    )
    return {
        "data": name,
        "leading effect": leading_effect(full),
        "same": leading_effect(part) == leading_effect(full),
        "fraction's": leading_effect(part),
        "tied": full.cv_results_["tied_with_best"][
            full.cv_results_["params"].index(part.best_params_)
        ],
        "ties in grid": np.sum(full.cv_results_["tied_with_best"]),
        "shortfall": full.best_score_ - part.best_score_,
        "share of fits": len(part.results_) / len(full.results_),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds mammography.csv and ecoli.csv")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        show(
            compare(name, X, y, seed, Path(scratch) / f"{name}-{seed}")
            for name, X, y in data_sets(parser.parse_args().folder)
            for seed in range(3)
        )
