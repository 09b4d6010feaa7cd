"""The cost of keeping predictions and of asking about them, at small and large sizes."""

import argparse
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from common import show, side_by_side
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import fbeta_score, make_scorer, top_k_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from imbalance_sk import FactorialSearchCV, Study, recall_at
from imbalance_sk.analysis._decision import Decision


class Instant(ClassifierMixin, BaseEstimator):
    """Trains in no time, so that only the study's own work is measured."""

    def __init__(self, a=0, b=0, c=0):
        self.a, self.b, self.c = a, b, c

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        margin = X[:, 0] + (self.a * X[:, 1] + self.b * X[:, 2] + self.c) / 10 - 2
        rare = 1 / (1 + np.exp(-margin))
        return np.column_stack([1 - rare, rare])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def seconds(call, *args, **kwargs):
    start = time.perf_counter()
    call(*args, **kwargs)
    return time.perf_counter() - start


def instant_study(n_rows, levels, **settings):
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < 0.1).astype(int)
    X = rng.normal(size=(n_rows, 3)) + np.outer(y, [2, 1, 0])
    grid = dict(zip("abc", map(range, levels), strict=True))
    return FactorialSearchCV(Instant(), grid, refit=False, **settings), X, y


def questions():
    """Scoring 1,000 trials afresh, and the same with the whole analysis by rows."""
    metrics = {
        "jaccard": "jaccard",
        "pr_auc": "pr_auc",
        "recall_at": recall_at(fpr=0.01),
        "log loss": "neg_log_loss",
        "a user's F2": make_scorer(fbeta_score, beta=2),
    }
    for n_rows in (10_000, 100_000):
        search, X, y = instant_study(n_rows, (10, 5, 4))
        study = search.fit(X, y).study_
        for name, metric in metrics.items():
            scoring = seconds(study.analysed.findings_of, metric)
            yield {
                "rows": n_rows,
                "metric": name,
                "scores s": scoring,
                "ANOVA s": seconds(study.analyze, metric),
            }
    search, X, y = instant_study(10_000, (2, 2, 2))
    scorer = make_scorer(top_k_accuracy_score, k=1, response_method="predict_proba")
    study = search.fit(X, y).study_
    scoring = seconds(study.analysed.findings_of, scorer)
    yield {
        "rows": 10_000,
        "metric": "a user's, of probabilities; 40 trials",
        "scores s": scoring,
        "ANOVA s": seconds(study.analyze, scorer),
    }


def cheap_fits():
    X, y = load_wine(return_X_y=True)
    grid = {
        "max_depth": [1, 2, 3, 5, None],
        "min_samples_leaf": [1, 2, 4, 8],
        "max_features": [2, 6, 13],
    }
    searches = {
        e: FactorialSearchCV(DecisionTreeClassifier(), grid, error=e) for e in ("rows", "replicate")
    }
    times = side_by_side(9, **{name: lambda s=s: s.fit(X, y) for name, s in searches.items()})
    yield times | {"added": times["rows"] / times["replicate"] - 1}


def dear_predictions():
    X, y = make_classification(3000, 30, weights=[0.9], random_state=0)
    for model, grid in (
        (KNeighborsClassifier(), {"n_neighbors": [3, 9], "p": [1, 2]}),
        (RandomForestClassifier(20, random_state=0), {"max_depth": [3, 6], "max_features": [1, 3]}),
        (SVC(), {"C": [0.3, 3], "gamma": [0.003, 0.03]}),
    ):
        searches = {
            k: FactorialSearchCV(model, grid, scoring="f1_macro", keep_predictions=k)
            for k in ("scores", "labels")
        }
        searches["peer"] = GridSearchCV(model, grid, scoring="f1_macro")
        times = side_by_side(3, **{name: lambda s=s: s.fit(X, y) for name, s in searches.items()})
        peer = times.pop("peer")
        yield {"model": type(model).__name__, **{k: peer / t for k, t in times.items()}}


def memory():
    """200 trials on a million rows, of which 100,000 are rare."""
    search, X, y = instant_study(1_000_000, (5, 4, 2))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row = {"fit s": seconds(search.fit, X, y), "summary s": seconds(search.summary)}
    with tempfile.TemporaryDirectory() as folder:
        row["report s"] = seconds(search.report, Path(folder) / "report.html")
        row["report MB"] = (Path(folder) / "report.html").stat().st_size / 1e6
    yield row | {"GB added": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e6}


def estimates():
    """What the shortlist and the changes add to the ANOVA."""
    for levels, budget in (((10, 10, 10), None), ((100, 100, 100), 1000)):
        search, X, y = instant_study(2000, levels, max_trials=budget)
        findings = search.fit(X, y).study_.analysed.findings
        yield {
            "candidates": np.prod(levels),
            "trials": len(findings.record.trials),
            "estimates s": seconds(lambda f=findings: Decision(f, f.highest).advice),
        }


def journal():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.jsonl"
        search, X, y = instant_study(500, (20, 20, 10), journal=path)
        yield {
            "ms a trial": seconds(search.fit, X, y) / 20,
            "resume s": seconds(search.fit, X, y),
            "from_journal s": seconds(Study.from_journal, path),
            "trials": len(search.results_),
        }


def scaled(X):
    return X / 2


def spot_check():
    """What resuming costs where the model holds the user's own code, in CPU seconds."""
    X, y = make_classification(2000, 20, weights=[0.9], random_state=0)
    model = make_pipeline(FunctionTransformer(scaled), RandomForestClassifier(20))
    levels = {"max_depth": [3, 6, 12], "max_features": [2, 6], "class_weight": [None, "balanced"]}
    grid = {f"randomforestclassifier__{name}": values for name, values in levels.items()}
    with tempfile.TemporaryDirectory() as folder:
        search = FactorialSearchCV(model, grid, journal=Path(folder) / "study.jsonl", refit=False)
        row = {}
        for run in ("first run s", "resumed s"):
            start = time.process_time()
            search.fit(X, y)
            row[run] = time.process_time() - start
        yield row | {"trials": len(search.results_)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part",
        choices=[
            "questions",
            "cheap_fits",
            "dear_predictions",
            "memory",
            "estimates",
            "journal",
            "spot_check",
        ],
    )
    warnings.simplefilter("ignore")
    show(globals()[parser.parse_args().part]())
