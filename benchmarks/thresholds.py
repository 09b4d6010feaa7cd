"""`threshold="tune"` against GridSearchCV over TunedThresholdClassifierCV, on held-out rows."""

import argparse
import itertools
import warnings

import pandas as pd
from common import show, side_by_side
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TunedThresholdClassifierCV
from tables import add_locations, held_out, real_tables

from imbalance_sk import FactorialSearchCV

WEIGHTS = {"class_weight": [None, "balanced"]}
LEARNERS = {
    "linear": (LogisticRegression(), {"C": [0.01, 0.1, 1]} | WEIGHTS),
    "booster": (
        LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
        {"num_leaves": [4, 16]} | WEIGHTS,
    ),
}


def compare(name, X, y, learner, seed):
    train, test = held_out(X, y, 4000, seed)
    model, grid = LEARNERS[learner]
    settings = {"scoring": "f1", "cv": StratifiedKFold(5, shuffle=True, random_state=seed)}
    ours = FactorialSearchCV(model, grid, threshold="tune", random_state=seed, **settings)
    inner = {f"estimator__{key}": levels for key, levels in grid.items()}
    theirs = GridSearchCV(TunedThresholdClassifierCV(model, scoring="f1"), inner, **settings)
    times = side_by_side(1, ours=lambda: ours.fit(*train), theirs=lambda: theirs.fit(*train))
    return {
        "data": name,
        "learner": learner,
        "our F1": ours.score(*test),
        "their F1": theirs.score(*test),
        "our s": times["ours"],
        "ratio": times["theirs"] / times["ours"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_locations(parser)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = [(name, *data) for name, data in real_tables(args).items() if name != "eights"]
    cases = itertools.product(tables, LEARNERS, range(args.seeds))
    table = pd.DataFrame(compare(*data, learner, seed) for data, learner, seed in cases)
    show(table.groupby(["data", "learner"], sort=False).mean().reset_index())
    show([table.mean(numeric_only=True)])
