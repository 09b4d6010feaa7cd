import weakref

import numpy as np
import pytest
import torch
from comparisons import assert_same_tables
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from probes import PIPELINE_GRID, Probe, Shift, note, noted, pipeline_study
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import Binarizer, FunctionTransformer, StandardScaler

from imbalance_sk import FactorialSearchCV, RatioSubsampler, ResampledClassifier
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.execution import Experiment


def stop_sharing(monkeypatch):
    monkeypatch.setattr("imbalance_sk.execution._sharing._steps_of", lambda _: [])


def test_sharing_changes_no_score_even_with_seeds_and_steps_that_write_in_place(table, monkeypatch):
    class Scribbler(Probe):
        def fit(self, X, y):
            super().fit(X, y)
            X[:] = y[:] = 0
            return self

    def run():
        changes = {"estimator__probe": Scribbler(), "estimator__second": StandardScaler(copy=False)}
        grid = {key: PIPELINE_GRID[key] for key in ("sampler", "probe__width")} | {
            "second__with_std": [False, True]
        }
        return pipeline_study().set_params(**changes, param_grid=grid).fit(*table)

    shared = run()
    stop_sharing(monkeypatch)
    assert_same_tables(shared, run())


class NotedSampler(RatioSubsampler):
    def __init__(self, ratio=1, log=None, random_state=None):
        super().__init__(ratio, random_state=random_state)
        self.log = log

    def fit_resample(self, X, y):
        note(self.log, self.ratio)
        return super().fit_resample(X, y)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("prefix", ["", "model__"])
def test_a_resampled_classifiers_sampler_is_shared(prefix, n_jobs, table, tmp_path, monkeypatch):
    model = ResampledClassifier(NotedSampler(log=tmp_path / "log"), Probe())
    if prefix:
        model = Pipeline([("rows", RatioSubsampler(3)), ("shift", Shift()), ("model", model)])
    grid = {f"{prefix}sampler__ratio": [1, 2], f"{prefix}estimator__width": [2, 5, 8]}
    search = FactorialSearchCV(
        model, grid, cv=2, n_repeats=2, random_state=0, refit=False, n_jobs=n_jobs
    )
    weights = {f"{prefix}sample_weight": np.random.default_rng(0).uniform(0, 9, len(table[1]))}
    shared = clone(search).fit(*table, **weights)
    assert sorted(noted(tmp_path / "log")) == ["1"] * 4 + ["2"] * 4
    stop_sharing(monkeypatch)
    assert_same_tables(shared, search.fit(*table, **weights))
    assert len(noted(tmp_path / "log")) == 24


def test_resampled_classifiers_as_levels_score_as_in_a_grid_search(table):
    def scoring(model, X, y):
        sampler = model["model"].sampler_
        return model.score(X, y) + sum(getattr(sampler, "sampling_strategy_", {}).values())

    samplers = ["passthrough", SMOTE(random_state=0), RandomUnderSampler(random_state=0)]
    grid = {
        "model": [ResampledClassifier(sampler, Probe(random_state=0)) for sampler in samplers],
        "model__estimator__width": [2, 8],
    }
    pipeline = Pipeline([("scale", StandardScaler()), ("model", grid["model"][0])])
    ours, theirs = (
        kind(pipeline, grid, scoring=scoring).fit(*table).cv_results_
        for kind in (FactorialSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


def test_an_estimator_that_refuses_weights_fails_alone_behind_a_shared_sampler(table):
    model = ResampledClassifier(RatioSubsampler(), Probe())
    grid = {"estimator": [KNeighborsClassifier(), Probe(2), Probe(8)]}
    with pytest.warns(FitFailedWarning, match="takes none"), pytest.warns(AnovaWarning):
        search = FactorialSearchCV(model, grid, cv=2).fit(*table, sample_weight=table[1] + 1)
    assert search.results_["status"].tolist() == ["failed"] * 2 + ["ok"] * 4


def test_trials_that_share_nothing_run_split_by_split(table, tmp_path):
    search = FactorialSearchCV(Probe(log=tmp_path / "log"), {"width": [2, 8]}, cv=2, refit=False)
    search.fit(*table)
    assert [line.split()[1] for line in noted(tmp_path / "log", "fit")] == ["2", "8", "2", "8"]


def test_a_scorer_that_looks_inside_gets_the_whole_fitted_pipeline(table):
    def scoring(model, X, y):
        return model.score(X, y) + model["scale"].mean_[0]

    pipeline = Pipeline([("scale", StandardScaler()), ("probe", Probe(random_state=0))])
    ours, theirs = (
        kind(pipeline, {"probe__width": [2, 8]}, scoring=scoring).fit(*table).cv_results_
        for kind in (FactorialSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


def test_few_stages_are_alive_at_once(table, monkeypatch):
    alive, most = set(), []
    run_stage = Experiment.run_stage

    def watched(*arguments):
        stage = run_stage(*arguments)
        alive.add(id(stage))
        weakref.finalize(stage, alive.discard, id(stage))
        most.append(len(alive))
        return stage

    monkeypatch.setattr(Experiment, "run_stage", watched)
    pipeline_study().set_params(param_grid={"first__by": range(20), "probe__width": [3, 8]}).fit(
        *table
    )
    assert len(most) == 40
    assert max(most) == 1


def test_a_failed_shared_step_fails_only_its_trials(table):
    search = pipeline_study().set_params(
        param_grid={"first__by": [-1, 0, 1], "probe__width": [3, 8]}
    )
    with pytest.warns(FitFailedWarning, match="negative shift"), pytest.warns(AnovaWarning):
        results = search.fit(*table).results_
    assert ((results["status"] == "failed") == (results["param_first__by"] == -1)).all()


class Noisy(TransformerMixin, BaseEstimator):
    """Each call of `transform` changes its state."""

    def fit(self, X, y=None):
        self.rng_ = np.random.default_rng(0)
        return self

    def transform(self, X):
        return X + self.rng_.normal(size=X.shape)


class EditsWeights(Probe):
    def fit(self, X, y, sample_weight):
        sample_weight *= np.where(y == 2, 50, 1)
        return super().fit(X, y, sample_weight)


def lazily(X):
    return (row for row in X)


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        (
            [FunctionTransformer(torch.tensor), Binarizer(copy=False), Probe()],
            {"1__threshold": [-1, 0, 1]},
        ),
        (
            [
                FunctionTransformer(list),
                FunctionTransformer(lambda X: np.array([np.tanh(r, out=r) for r in X])),
                Probe(),
            ],
            {"1__validate": [False], "1__check_inverse": [True, False]},
        ),
        (
            [FunctionTransformer(lazily), FunctionTransformer(list), Probe()],
            {"1__check_inverse": [True, False]},
        ),
        ([Noisy(), "passthrough", Probe()], {"2__width": [2, 5, 8]}),
        ([StandardScaler(), "passthrough", EditsWeights()], {"2__width": [2, 5, 8]}),
    ],
)
@pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")
def test_sharing_changes_no_score_for_any_container_parameter_or_state(steps, grid, table):
    pipeline = Pipeline([(str(i), step) for i, step in enumerate(steps)]).set_params(
        **{"2__random_state": 0}
    )
    for scoring in ("f1_macro", lambda model, X, y: model.score(X, y)):
        ours, theirs = (
            kind(pipeline, grid, scoring=scoring, cv=2, refit=False)
            .fit(*table, **{"2__sample_weight": np.ones(300)})
            .cv_results_["mean_test_score"]
            for kind in (FactorialSearchCV, GridSearchCV)
        )
        np.testing.assert_allclose(ours, theirs)


class RowByRow(Shift):
    transforms_rows_alone = True

    def transform(self, X):
        note(self.log, f"rows {len(X)}")
        return super().transform(X)


@pytest.mark.parametrize("settings", [{}, {"n_jobs": 2}, {"max_trials": 30}])
def test_a_step_that_treats_rows_alone_runs_once_a_study(settings, table, tmp_path):
    def search_with(first):
        steps = [("first", first), ("scale", StandardScaler()), ("probe", Probe())]
        grid = {"first__by": [0, 1], "probe__width": [2, 4, 6, 8]}
        return FactorialSearchCV(Pipeline(steps), grid, random_state=0, **settings).fit(*table)

    search = search_with(RowByRow(log=tmp_path / "log"))
    assert noted(tmp_path / "log", "rows") == ["rows 300"] * 2
    expected = search_with(Shift())
    assert_same_tables(search, expected)
    np.testing.assert_array_equal(search.predict(table[0]), expected.predict(table[0]))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("threshold", [None, "tune"])
def test_evaluate_transforms_its_rows_once(threshold, n_classes, tmp_path):
    y = np.repeat(range(n_classes), [120, 30, 30][:n_classes])
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + y[:, None]
    head = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    steps = [("first", RowByRow(log=tmp_path / "log")), ("sampler", SMOTE()), ("head", head)]
    search = FactorialSearchCV(
        Pipeline(steps), {"head__model__C": [0.01, 1]}, scoring="f1_macro", threshold=threshold
    ).fit(X, y)
    table = search.evaluate(X[::2] + 1, y[::2])
    assert noted(tmp_path / "log", "rows") == [f"rows {len(y)}", f"rows {len(y) // 2}"]
    expected = f1_score(y[::2], search.predict(X[::2] + 1), average="macro")
    assert table["value"].iloc[0] == pytest.approx(expected)
