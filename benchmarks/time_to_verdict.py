"""A study under a budget against GridSearchCV's full grid, and how well time is kept."""

import argparse
import math
import time
import warnings

import numpy as np
from budgets import LEARNERS, model_and_grid
from common import show, side_by_side
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from stock_skorch import as_tensor_layout, stock_net
from tables import add_locations, held_out, real_tables

from imbalance_sk import CNNClassifier, FactorialSearchCV, RatioSubsampler
from imbalance_sk.datasets import fetch_fashion_mnist
from imbalance_sk.paper import CLASS_COUNTS

SETTINGS = {"scoring": "f1_macro", "cv": StratifiedKFold(5, shuffle=True, random_state=0)}


def race(ours, theirs, train, test, their_train, their_test):
    times = side_by_side(
        1,
        ours=lambda: ours.fit(*train),
        words=ours.summary,
        theirs=lambda: theirs.fit(*their_train),
    )
    yield {
        "candidates": len(theirs.cv_results_["params"]),
        "our trials": len(ours.results_),
        "our s": times["ours"],
        "ratio": times["theirs"] / times["ours"],
        "with the summary": times["theirs"] / (times["ours"] + times["words"]),
        "our held-out F1": ours.score(*test),
        "their held-out F1": theirs.score(*their_test),
        "clear effects": ours.analysis_.evidence.count("clear"),
    }


def a_fifth(grid):
    return math.prod(map(len, grid.values()))


def pipeline(args):
    train, test = held_out(*real_tables(args)["shirts"], 6000, 0)
    model = Pipeline(
        [
            ("scale", StandardScaler()),
            ("smote", SMOTE(random_state=0)),
            ("model", LogisticRegression()),
        ]
    )
    grid = {
        "smote__k_neighbors": [2, 5, 15],
        "smote__sampling_strategy": [0.2, 0.5, 1.0],
        "model__C": np.logspace(-4, 1, 6).tolist(),
        "model__class_weight": [None, "balanced"],
        "model__fit_intercept": [True, False],
    }
    ours = FactorialSearchCV(model, grid, max_trials=a_fifth(grid), random_state=0, **SETTINGS)
    yield from race(ours, GridSearchCV(model, grid, **SETTINGS), train, test, train, test)


def cnn(args):
    """The tiny network, two epochs on a twentieth of the paper's 25:1 counts."""
    data = fetch_fashion_mnist(args.fashion)
    counts = {label: n // 20 for label, n in CLASS_COUNTS["25:1"].items()}
    X, y = RatioSubsampler(counts=counts, random_state=0).fit_resample(data.X_train, data.y_train)
    levels = {
        ("lr", "callbacks__schedule__max_lr"): [0.001, 0.003, 0.01, 0.03, 0.1],
        ("weight_decay", "optimizer__weight_decay"): [0.0, 0.1, 1.0, 3.0, 10.0],
        ("kernel_size", "module__kernel_size"): [3, 5],
        ("hidden_units", "module__hidden_units"): [16, 32, 64, 128],
    }
    our_grid, their_grid = ({names[i]: values for names, values in levels.items()} for i in (0, 1))
    model = CNNClassifier(filters=(8, 16), conv_dropout=0.2, dense_dropout=0.2, max_epochs=2)
    stock = stock_net((1, 28, 28), len(y), 2, 0.01, 0.1, filters=(8, 16))
    ours = FactorialSearchCV(
        model, our_grid, max_trials=a_fifth(our_grid), random_state=0, **SETTINGS
    )
    their_train, their_test = (
        (as_tensor_layout(X, X), y),
        (as_tensor_layout(data.X_test, X), data.y_test),
    )
    yield from race(
        ours, GridSearchCV(stock, their_grid, **SETTINGS), (X, y), data[2:], their_train, their_test
    )


def timekeeping(args):
    train, _ = held_out(*real_tables(args)["mammography"], 3000, 0)
    for learner in LEARNERS:
        for n_jobs, max_time in ((1, 3), (2, 5)):
            search = FactorialSearchCV(
                *model_and_grid(learner), n_jobs=n_jobs, random_state=0, **SETTINGS
            )
            plan = search.set_params(max_trials=300).plan(*train)
            start = time.perf_counter()
            search.fit(*train)
            middle = time.perf_counter()
            search.set_params(max_trials=None, max_time=max_time).fit(*train)
            yield {
                "learner": learner,
                "n_jobs": n_jobs,
                "planned over taken": plan.seconds / (middle - start),
                "taken over max_time": (time.perf_counter() - middle) / max_time,
                "trials in time": len(search.results_),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["pipeline", "cnn", "timekeeping"])
    add_locations(parser)
    warnings.simplefilter("ignore")
    args = parser.parse_args()
    show(globals()[args.part](args))
