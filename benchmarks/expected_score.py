"""Is `expected_score` nearer the held-out score than `best_score_`, and does its interval hold?"""

import argparse
import itertools
import warnings

import pandas as pd
from common import show
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from tables import add_locations, held_out, real_tables

from imbalance_sk import FactorialSearchCV, get_scorer

WEIGHTS = {"class_weight": [None, "balanced"]}
LEARNERS = {
    "tree": (
        DecisionTreeClassifier(),
        {"max_depth": [2, 4, 8], "min_samples_leaf": [1, 5, 15], "max_features": [0.5, 1.0]},
    ),
    "forest": (ExtraTreesClassifier(8), {"min_samples_leaf": [1, 4], "max_features": [1, 3]}),
}
METRICS = ("pr_auc", "minority_f1", "balanced_accuracy")
N_RARE = (23, 100)


def studies(name, X, y, learner, n_rare, seed):
    """One set of trials serves all metrics; each metric's winner is then refitted."""
    train, test = held_out(X, y, round(n_rare / y.mean()), seed)
    model, grid = LEARNERS[learner]
    cv = StratifiedKFold(5, shuffle=True)
    search = FactorialSearchCV(model, grid | WEIGHTS, cv=cv, refit=False, random_state=seed).fit(
        *train
    )
    for metric in METRICS:
        study = search.study_.about(metric)
        winner = clone(model).set_params(
            **search.cv_results_["params"][study.best_index], random_state=seed
        )
        truth = get_scorer(metric, minority=1)(winner.fit(*train), *test)
        value, low, high = study.expected_score()
        yield {
            "data": name,
            "learner": learner,
            "metric": metric,
            "rare rows": n_rare,
            "best_score_ bias": study.best_score - truth,
            "expected bias": value - truth,
            "best_score_ error": abs(study.best_score - truth),
            "expected error": abs(value - truth),
            "covered": low <= truth <= high,
            "width": high - low,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_locations(parser)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = itertools.product(real_tables(args).items(), LEARNERS, N_RARE, range(args.seeds))
    table = pd.DataFrame(
        row for (name, data), *rest in cases for row in studies(name, *data, *rest)
    )
    for column in ("data", "learner", "metric", "rare rows"):
        show(table.groupby(column)[table.columns[4:]].mean().reset_index())
    show([{"studies": len(table), **table.iloc[:, 4:].mean()}])
