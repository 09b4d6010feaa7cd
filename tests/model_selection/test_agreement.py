"""The same tables as GridSearchCV, for scikit-learn's own estimators and scorers."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from comparisons import assert_same_as_grid_search
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as ResamplingPipeline
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import imbalance_sk as isk
from imbalance_sk import FactorialSearchCV
from imbalance_sk.metrics import SKLEARN_NAMES

TREE = DecisionTreeClassifier(random_state=0)
DEPTHS = {"max_depth": [1, 3, None], "criterion": ["gini", "entropy"], "class_weight": [None]}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"scoring": "accuracy"},
        {"scoring": isk.g_mean_scorer, "cv": ShuffleSplit(3, test_size=0.4, random_state=0)},
        {"scoring": [name for name in SKLEARN_NAMES if "_" in name], "refit": "f1_macro", "cv": 3},
        {
            "scoring": {
                "auc": "roc_auc_ovr",
                "f2": make_scorer(fbeta_score, beta=2, average="macro"),
            },
            "refit": "f2",
        },
        {"scoring": lambda model, X, y: model.score(X, y) - model.get_depth() / 100},
        {
            "scoring": lambda m, X, y: {"fit": m.score(X, y), "size": m.get_n_leaves()},
            "refit": "fit",
        },
        {"scoring": "f1_macro", "refit": lambda results: 1},
    ],
)
def test_agrees_with_grid_search(settings, table):
    assert_same_as_grid_search(TREE, DEPTHS, *table, **settings)


def test_agrees_on_binary_metrics_and_weights(table):
    X, y = table[0], table[1] == 1
    weights = {"sample_weight": np.abs(X[:, 0])}
    scoring = ["f1", "recall", "jaccard", "balanced_accuracy", "average_precision"]
    grid = {"max_depth": [3, 5]}
    assert_same_as_grid_search(TREE, grid, X, y, weights, scoring=scoring, refit="f1")


def test_agrees_on_other_estimators_and_containers(table):
    X, y = table
    frame = pd.DataFrame(X, columns=list("abcdefgh"), index=np.arange(300)[::-1])
    labels = pd.Series(y, frame.index).map({0: "x", 1: "y", 2: "z"})
    search = assert_same_as_grid_search(TREE, DEPTHS, frame, labels, scoring="f1_macro")
    assert list(search.feature_names_in_) == list(frame)
    assert_same_as_grid_search(TREE, DEPTHS, sparse.coo_matrix(X), list(y), scoring="f1_macro")
    assert_same_as_grid_search(
        SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T, y, scoring="accuracy"
    )
    assert_same_as_grid_search(KMeans(random_state=0), {"n_clusters": [2, 3]}, X)
    search = assert_same_as_grid_search(Ridge(), {"alpha": [1, 1000]}, X[:, 1:], X[:, 0])
    assert search.baselines_.loc["mean", "score"] < 0.01
    texts = [" ".join(f"w{i}v{round(v)}" for i, v in enumerate(row)) for row in X]
    pipeline = Pipeline([("words", TfidfVectorizer()), ("bayes", MultinomialNB())])
    grid = {"words__min_df": [1, 9], "bayes__alpha": [0.1, 1]}
    assert_same_as_grid_search(pipeline, grid, texts, y, scoring="f1_macro")


def test_samplers_run_as_in_imbalanced_learn_in_either_pipeline(table):
    steps = [("scale", StandardScaler()), ("sampler", "passthrough"), ("model", "passthrough")]
    grid = {
        "sampler": ["passthrough", SMOTE(random_state=0), isk.RatioSubsampler(random_state=0)],
        "model": [TREE, GaussianNB()],
    }
    settings = {"scoring": "f1_macro", "cv": StratifiedKFold(3)}
    expected = assert_same_as_grid_search(ResamplingPipeline(steps), grid, *table, **settings)
    search = FactorialSearchCV(Pipeline(steps), grid, **settings, refit=lambda _: 1).fit(*table)
    pd.testing.assert_frame_equal(search.anova_, expected.anova_)
    assert type(search.best_estimator_) is ResamplingPipeline
    assert sklearn.base.is_classifier(search)
    assert {matrix.sum() for matrix in search.confusion_matrices_} == {100}


def test_routing_and_nesting_agree_with_grid_search(table):
    X, y = table
    params = {
        "fit_weight": np.abs(X[:, 0]),
        "sample_weight": np.abs(X[:, 1]),
        "groups": np.arange(300) % 9,
    }
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight="fit_weight")
        scorer = isk.get_scorer("g_mean").set_score_request(sample_weight=True)
        grid, settings = {"C": [0.01, 1]}, {"scoring": scorer, "cv": GroupKFold(3)}
        assert_same_as_grid_search(model, grid, X, y, params, **settings)
        ours, theirs = (
            cross_validate(kind(model, grid, **settings), X, y, params=params, cv=3)["test_score"]
            for kind in (FactorialSearchCV, GridSearchCV)
        )
        np.testing.assert_allclose(ours, theirs)
        with pytest.raises(sklearn.exceptions.UnsetMetadataPassedError):
            FactorialSearchCV(LogisticRegression(), grid).fit(X, y, sample_weight=np.ones(300))
