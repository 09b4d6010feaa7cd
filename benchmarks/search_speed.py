"""Whole studies, ANOVA included, against GridSearchCV, a caching pipeline and Optuna."""

import itertools
import math
import tempfile
import warnings
from pathlib import Path

import numpy as np
import optuna
from common import given_data, parser_for, show, side_by_side, thinned
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.tree import DecisionTreeClassifier
from stock_skorch import as_tensor_layout, stock_net
from training_speed import NETWORKS, RATES, first_rows, ours

from imbalance_sk import FactorialSearchCV, ResampledClassifier

METRICS = ["f1_macro", "balanced_accuracy", "accuracy"]


def cases():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 2000, p=[0.8, 0.15, 0.05])
    texts = [" ".join(f"w{w + k}" for w in rng.zipf(1.3, 80) % 9000) for k in y]
    pipeline = Pipeline([("words", TfidfVectorizer()), ("bayes", MultinomialNB())])
    grid = {"bayes__alpha": [0.01, 0.1, 0.3, 1], "bayes__fit_prior": [True, False]}
    yield "TF-IDF", pipeline, {"words__sublinear_tf": [False, True], **grid}, texts, y

    X, y = make_classification(12_000, 40, weights=[0.65], random_state=0)
    pipeline = Pipeline([("smote", SMOTE(random_state=0)), ("bayes", GaussianNB())])
    neighbours, smoothing = [3, 7], np.logspace(-8, -1, 8).tolist()
    grid = {"smote__k_neighbors": neighbours, "bayes__var_smoothing": smoothing}
    yield "SMOTE", pipeline, grid, X, y

    model = ResampledClassifier(SMOTE(random_state=0), GaussianNB())
    grid = {"sampler__k_neighbors": neighbours, "estimator__var_smoothing": smoothing}
    yield "SMOTE in ResampledClassifier", model, grid, X, y

    grid = {
        "max_depth": [1, 2, 3, 5, None],
        "min_samples_leaf": [1, 2, 4, 8],
        "max_features": [2, 6, 13],
    }
    yield "cheap trees", DecisionTreeClassifier(random_state=0), grid, *load_wine(return_X_y=True)


def optuna_grid(estimator, grid, X, y, cv, n_jobs):
    def objective(trial):
        params = {name: trial.suggest_categorical(name, levels) for name, levels in grid.items()}
        model = clone(estimator).set_params(**params)
        return cross_validate(model, X, y, cv=cv, scoring=METRICS, n_jobs=n_jobs)[
            "test_f1_macro"
        ].mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.GridSampler(grid))
    study.optimize(objective, n_trials=math.prod(map(len, grid.values())))
    clone(estimator).set_params(**study.best_params).fit(X, y)


def compare(name, estimator, grid, X, y, n_jobs, rounds, *, all_peers):
    settings = {"scoring": METRICS, "refit": METRICS[0], "cv": StratifiedKFold(5), "n_jobs": n_jobs}

    def cached():
        with tempfile.TemporaryDirectory() as folder:
            GridSearchCV(clone(estimator).set_params(memory=folder), grid, **settings).fit(X, y)

    def journalled():
        with tempfile.TemporaryDirectory() as folder:
            FactorialSearchCV(estimator, grid, journal=Path(folder) / "j", **settings).fit(X, y)

    def factorial():
        FactorialSearchCV(estimator, grid, **settings).fit(X, y)

    factorial()  # starts the worker processes, which all contenders then reuse
    contenders = {
        "ours": factorial,
        "GridSearchCV": lambda: GridSearchCV(estimator, grid, **settings).fit(X, y),
    }
    if all_peers:
        contenders["Optuna"] = lambda: optuna_grid(estimator, grid, X, y, settings["cv"], n_jobs)
        contenders["journal"] = journalled
    if all_peers and isinstance(estimator, Pipeline):
        contenders["memory="] = cached
    times = side_by_side(rounds, **contenders)
    seconds = times.pop("ours")
    return {
        "case": name,
        "n_jobs": n_jobs,
        "our s": seconds,
        **{k: t / seconds for k, t in times.items()},
    }


def compare_cnn(name, data, n_jobs):
    X, y = first_rows(thinned(name, data), 2560)
    X_stock = as_tensor_layout(X, X)
    stock = stock_net(X_stock.shape[1:], 1280, 2, **RATES, **NETWORKS["paper"])
    settings = {"scoring": "f1_macro", "cv": 2, "refit": False, "n_jobs": n_jobs}
    theirs = GridSearchCV(stock, {"module__kernel_size": [3, 5]}, **settings)
    search = FactorialSearchCV(ours("paper", max_epochs=2), {"kernel_size": [3, 5]}, **settings)
    labels_only = clone(search).set_params(keep_predictions="labels")
    clone(search).set_params(estimator__max_steps=1).fit(X[:400], y[:400])  # imports, for both
    times = side_by_side(
        1,
        ours=lambda: search.fit(X, y),
        labels=lambda: labels_only.fit(X, y),
        stock=lambda: theirs.fit(X_stock, y),
    )
    return {
        "data": name,
        "n_jobs": n_jobs,
        "our s": times["ours"],
        "ratio": times["stock"] / times["ours"],
        "labels only": times["stock"] / times["labels"],
        "our best": search.best_score_,
        "their best": theirs.best_score_,
    }


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar")
    parser.add_argument("part", choices=["pipelines", "cnn"])
    parser.add_argument("--all-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if args.part == "pipelines":
        print("Each other contender's time over ours")
        show(
            compare(*case, n_jobs, 3, all_peers=args.all_peers)
            for case, n_jobs in itertools.product(cases(), (1, 2))
        )
    else:
        show(compare_cnn(*data, n_jobs) for data in given_data(args) for n_jobs in (1, 2))
