"""What GridSearchCV takes, this search takes too, and with the same scores."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
import torch
from catboost import CatBoostClassifier
from comparisons import assert_same_as_grid_search
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as ResamplingPipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from skorch import NeuralNetClassifier
from xgboost import XGBClassifier

import imbalance_sk as isk
from imbalance_sk import FactorialSearchCV

NAMES = list("abcdefgh")
# Drawn or tiny studies may well show nothing, which is not what these tests are about.
pytestmark = pytest.mark.filterwarnings(
    "ignore::imbalance_sk.exceptions.AnovaWarning",
    "ignore::imbalance_sk.exceptions.BaselineWarning",
)


@pytest.mark.parametrize(
    "booster",
    [
        LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=8, n_jobs=1),
        CatBoostClassifier(iterations=8, verbose=0, thread_count=1, allow_writing_files=False),
    ],
    ids=lambda booster: type(booster).__name__,
)
def test_boosters_take_names_that_they_do_not_list(booster, binary):
    X, y = binary
    scoring = ["f1", "average_precision", "roc_auc"]
    grid = {"scale_pos_weight": [1, 4]}
    assert_same_as_grid_search(booster, grid, X, y, scoring=scoring, refit="f1", cv=3)


class Network(torch.nn.Sequential):
    def __init__(self, width=2):
        torch.manual_seed(0)
        super().__init__(torch.nn.Linear(8, width), torch.nn.Linear(width, 3), torch.nn.Softmax(1))


def test_stock_skorch_takes_module_parameters(table):
    net = NeuralNetClassifier(Network, max_epochs=3, lr=0.5, train_split=None, verbose=0)
    X, y = table[0].astype("float32"), table[1]
    assert_same_as_grid_search(net, {"module__width": [1, 8]}, X, y, scoring="f1_macro", cv=2)


def draw_case(rng, X, y):
    def pick(*options):
        return options[rng.integers(len(options))]

    model, grid = pick(
        (DecisionTreeClassifier(random_state=0), {"max_depth": [2, 5], "max_features": [2, None]}),
        (LogisticRegression(), {"C": [0.01, 1], "class_weight": [None, "balanced"]}),
        (KNeighborsClassifier(), {"n_neighbors": [2, 9]}),
        (SVC(), [{"kernel": ["linear"], "C": [0.01, 1]}, {"kernel": ["rbf"], "gamma": [1, 0.1]}]),
        (RandomForestClassifier(4, random_state=0), {"min_samples_leaf": [1, 9]}),
    )
    container = pick(
        np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame, pl.DataFrame, list
    )
    if rng.random() < 0.7:
        steps = [("scale", MaxAbsScaler()), ("select", SelectKBest(k=5)), ("model", model)]
        samplers = ["passthrough", SMOTE(random_state=0), RandomUnderSampler(random_state=0)]
        own = {"select__k": [3, 6]} if rng.random() < 0.5 else {"sampler": samplers}
        model = ResamplingPipeline([*steps[:2], ("sampler", None), steps[2]])
        model = Pipeline(steps) if "select__k" in own else model
        grids = grid if isinstance(grid, list) else [grid]
        grid = [{f"model__{k}": v for k, v in g.items()} | own for g in grids]
    labels = pick(y, 2 * y - 1, y.astype(bool), y + 1)
    scoring = pick(
        "f1",
        "roc_auc",
        "average_precision",
        "matthews_corrcoef",
        isk.g_mean_scorer,
        isk.recall_at(fpr=0.1),
        isk.cost_scorer({"fn": 5, "fp": 1}),
        make_scorer(fbeta_score, beta=2),
    )
    cv = pick(
        3,
        KFold(2, shuffle=True, random_state=0),
        StratifiedShuffleSplit(pick(1, 3), test_size=0.4, random_state=0),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
    )
    return (model, grid, container(X), labels), {"scoring": scoring, "cv": cv}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("seed", range(24))
def test_drawn_searches_agree(seed, binary):
    arguments, settings = draw_case(np.random.default_rng(seed), *binary)
    assert_same_as_grid_search(*arguments, **settings)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
def test_probability_losses_agree(scoring, table, binary):
    for X, y in (table, binary):
        weights = {"sample_weight": np.abs(X[:, 0])}
        grid = {"var_smoothing": [1e-9, 1]}
        assert_same_as_grid_search(GaussianNB(), grid, X, y, weights, scoring=scoring)


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_regression_metrics_agree_and_get_the_error_by_rows(n_outputs, table):
    X, y = table[0][:, 2:], table[0][:, :n_outputs].squeeze()
    names = ("mean_squared", "root_mean_squared", "mean_absolute", "median_absolute")
    scoring = ["r2", *(f"neg_{name}_error" for name in names)]
    tree, grid = DecisionTreeRegressor(random_state=0), {"max_depth": [1, 4]}
    search = assert_same_as_grid_search(tree, grid, X, y, scoring=scoring, refit="r2", cv=2)
    assert {search.analyze(name).error for name in ("r2", scoring[-1])} == {"rows"}


def test_a_last_step_may_be_passthrough(table):
    def spread(model, X, y):
        return model.transform(X).var()

    pipeline = Pipeline([("pca", PCA()), ("last", "passthrough")])
    grid = {"pca__n_components": [1, 4], "last": ["passthrough", StandardScaler()]}
    assert_same_as_grid_search(pipeline, grid, *table, scoring=spread)


def test_pyarrow_tables(table):
    X = pa.table(dict(zip(NAMES, table[0].T, strict=True)))
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    for y in (table[1], pa.array(table[1])):
        assert_same_as_grid_search(pipeline, {"model__C": [0.01, 1]}, X, y, scoring="f1_macro")


def test_routing_with_aliased_groups_and_with_the_default_metric(table):
    X, y = table
    grid, weights = {"C": [0.01, 1]}, np.abs(X[:, 0])
    with sklearn.config_context(enable_metadata_routing=True):
        cv = LeaveOneGroupOut().set_split_request(groups="patient")
        params = {"patient": np.arange(300) % 3}
        assert_same_as_grid_search(
            LogisticRegression(), grid, X, y, params, scoring="f1_macro", cv=cv
        )
        model = LogisticRegression().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        routed = FactorialSearchCV(model, grid).fit(X, y, sample_weight=weights)
        held_out = routed.score(X, y, sample_weight=weights)
    plain = GridSearchCV(model, grid, scoring="f1_macro").fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(*(s.cv_results_["mean_test_score"] for s in (routed, plain)))
    assert held_out == pytest.approx(isk.macro_f1_score(y, plain.predict(X), sample_weight=weights))


def test_training_rows_may_be_unlabelled(table):
    X, y = table[0], np.where(np.arange(300) < 100, -1, table[1])
    labelled = np.arange(100, 300)
    folds = StratifiedKFold(3).split(labelled, y[labelled])
    cv = [(np.r_[:100, labelled[train]], labelled[test]) for train, test in folds]
    model, grid = SelfTrainingClassifier(LogisticRegression()), {"estimator__C": [0.01, 1]}
    expected = assert_same_as_grid_search(model, grid, X, y, scoring="f1_macro", cv=cv)
    search = FactorialSearchCV(model, grid, cv=cv).fit(X, y)
    assert search.best_score_ == pytest.approx(expected.best_score_)
    assert search.confusion_matrix().index.tolist() == [0, 1, 2]
    assert search.summary()


def test_an_outlier_detector_takes_our_scorers(binary):
    X, y = binary[0] * (1 + binary[1][:, None]), 1 - 2 * binary[1]
    for scoring in (isk.g_mean_scorer, isk.get_scorer("minority_recall"), "roc_auc"):
        search = assert_same_as_grid_search(
            OneClassSVM(), {"nu": [0.05, 0.3]}, X, y, scoring=scoring
        )
    assert search.minority_ == [-1]
    assert search.analysis_.error == "rows"


@pytest.mark.filterwarnings("ignore:Outlier label", "ignore:y_pred contains classes")
def test_a_classifier_may_abstain(table):
    model = RadiusNeighborsClassifier(outlier_label=-1)
    search = assert_same_as_grid_search(model, {"radius": [3, 4]}, *table, scoring="accuracy")
    assert search.summary()


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_scorer_that_raises_costs_only_its_own_metric():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = np.maximum(3 * X[:, 0], 0)
    scoring = ["r2", "neg_mean_squared_log_error"]
    with pytest.warns(UserWarning, match="Scoring failed"):
        search = assert_same_as_grid_search(
            Ridge(), {"alpha": [1, 1e4]}, X, y, scoring=scoring, refit="r2"
        )
    assert search.best_params_ == {"alpha": 1}
    assert search.results_[scoring[1]][:5].isna().any()
    assert set(search.results_["status"]) == {"ok"}
    with pytest.raises(ValueError, match="Logarithmic"):
        search.set_params(error_score="raise").fit(X, y)


class SlowToTransform(TransformerMixin, BaseEstimator):
    """Moves a clock of its own, so that the test needs no real waiting."""

    now = 0.0

    def fit_transform(self, X, y=None):
        SlowToTransform.now += 1
        self.fitted_ = True
        return X

    def transform(self, X):
        SlowToTransform.now += 10
        return X


@pytest.mark.parametrize("grid", [{"model__C": [0.1, 1]}, {"slow": [SlowToTransform(), None]}])
def test_times_are_counted_as_in_scikit_learn(grid, table, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: SlowToTransform.now)
    pipeline = Pipeline([("slow", SlowToTransform()), ("model", LogisticRegression())])
    found = FactorialSearchCV(pipeline, grid, cv=2).fit(*table).cv_results_
    assert (found["mean_fit_time"][0], found["mean_score_time"][0]) == (1, 10)


def test_a_metric_may_be_named_like_a_column(table):
    def scoring(model, X, y):
        return {"right": model.score(X, y), "fit_time": 99.0}

    search = assert_same_as_grid_search(
        LogisticRegression(), {"C": [0.01, 1]}, *table, scoring=scoring, refit="right"
    )
    assert search.cv_results_["mean_test_fit_time"].tolist() == [99, 99]
    assert search.results_["fit_time"].max() < 99 == search.results_["test_fit_time"].min()
