import os
import signal
import threading
import time
import weakref

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from probes import Probe, Shift, note, noted
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from skorch.callbacks import Callback
from threadpoolctl import threadpool_info, threadpool_limits

from imbalance_sk import CNNClassifier, FactorialSearchCV, RatioSubsampler, ResampledClassifier
from imbalance_sk.exceptions import AnovaWarning
from imbalance_sk.model_selection import _trials

distributed = pytest.importorskip("distributed")
TIMES = ["fit_time", "score_time"]
GRID = {
    "first__by": [0.0, 1],
    "second__by": [2, 3],
    "sampler": [None, SMOTE()],
    "probe__width": [3, 8],
}
# Dask leaves a socket for the garbage collector when a worker dies.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def cluster():
    return distributed.Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    with cluster() as started:
        yield started


@pytest.fixture(params=["sequential", "threading", "loky", "multiprocessing", "dask"])
def backend(request):
    if request.param == "dask":
        request.getfixturevalue("client")
    with joblib.parallel_config(backend=request.param):
        yield request.param


def study(log=None, pause=0, **settings):
    steps = [("first", Shift(log=log)), ("second", Shift(log=log)), ("sampler", None)]
    pipeline = Pipeline([*steps, ("probe", Probe(pause=pause))])
    return FactorialSearchCV(
        pipeline, GRID, cv=2, n_repeats=2, random_state=0, refit=False, **settings
    )


def assert_same_tables(first, second):
    pd.testing.assert_frame_equal(
        *(s.results_.drop(columns=TIMES) for s in (first, second)), check_exact=True
    )
    pd.testing.assert_frame_equal(first.anova_, second.anova_, check_exact=True)
    np.testing.assert_array_equal(first.confusion_matrices_, second.confusion_matrices_)


def stop_sharing(monkeypatch):
    monkeypatch.setattr("imbalance_sk.model_selection._sharing._steps_of", lambda _: [])


def test_each_backend_fits_shared_steps_once_a_split_with_the_same_scores(backend, table, tmp_path):
    search = study(tmp_path / "log", n_jobs=2, journal=tmp_path / "journal").fit(*table)
    fits = pd.Series(noted(tmp_path / "log")).value_counts().to_dict()
    assert fits == {"shift 0.0": 2, "shift 1": 2, "shift 2": 4, "shift 3": 4}
    assert len(pd.read_json(tmp_path / "journal", lines=True)) == 64
    assert_same_tables(search, study().fit(*table))


def test_a_search_nests_inside_any_backend(backend, table):
    search = FactorialSearchCV(Probe(), {"width": [2, 8]}, cv=2, n_jobs=2, random_state=0)
    nested = cross_val_score(search, *table, cv=2, n_jobs=2, error_score="raise")
    with joblib.parallel_config(backend="sequential"):
        np.testing.assert_array_equal(nested, cross_val_score(search, *table, cv=2))


def test_sharing_changes_no_score_even_with_seeds_and_steps_that_write_in_place(table, monkeypatch):
    class Scribbler(Probe):
        def fit(self, X, y):
            super().fit(X, y)
            X[:] = y[:] = 0
            return self

    def run():
        changes = {"estimator__probe": Scribbler(), "estimator__second": StandardScaler(copy=False)}
        grid = {key: GRID[key] for key in ("sampler", "probe__width")} | {
            "second__with_std": [False, True]
        }
        return study().set_params(**changes, param_grid=grid).fit(*table)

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


def test_trials_that_share_nothing_run_candidate_by_candidate(table, tmp_path):
    search = FactorialSearchCV(Probe(log=tmp_path / "log"), {"width": [2, 8]}, cv=2, refit=False)
    search.fit(*table)
    assert [line.split()[1] for line in noted(tmp_path / "log", "fit")] == ["2", "2", "8", "8"]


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
    run_stage = _trials.Study.run_stage

    def watched(*arguments):
        stage = run_stage(*arguments)
        alive.add(id(stage))
        weakref.finalize(stage, alive.discard, id(stage))
        most.append(len(alive))
        return stage

    monkeypatch.setattr(_trials.Study, "run_stage", watched)
    study().set_params(param_grid={"first__by": range(20), "probe__width": [3, 8]}).fit(*table)
    assert len(most) == 40
    assert max(most) == 1


def test_a_failed_shared_step_fails_only_its_trials(table):
    search = study().set_params(param_grid={"first__by": [-1, 0, 1], "probe__width": [3, 8]})
    with pytest.warns(FitFailedWarning, match="negative shift"), pytest.warns(AnovaWarning):
        results = search.fit(*table).results_
    assert ((results["status"] == "failed") == (results["param_first__by"] == -1)).all()


class Traveller(Probe):
    def __setstate__(self, state):
        note(state["log"], f"arrived {os.getpid()}")
        vars(self).update(state)


def test_a_study_goes_to_each_process_once(table, tmp_path):
    FactorialSearchCV(Traveller(log=tmp_path / "log"), {"width": range(1, 9)}, n_jobs=2).fit(*table)
    arrivals = noted(tmp_path / "log", "arrived")
    assert 1 <= len(arrivals) == len(set(arrivals)) <= 2


def test_threads_share_the_cores_and_cnn_scores_do_not_change(digits, tmp_path):
    class Count(Callback):
        def on_train_end(self, net, **_):
            blas = max(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
            note(tmp_path / "log", max(torch.get_num_threads(), blas))

    cnn = CNNClassifier(filters=(4,), hidden_units=16, max_steps=20, callbacks=[Count()])
    search = FactorialSearchCV(cnn, {"lr": [0.003, 0.03]}, cv=2, random_state=0, refit=False)
    n_cores, before = max(2, joblib.cpu_count()), torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        expected = search.fit(*digits).results_["macro_f1"]
        noted(tmp_path / "log")
        torch.set_num_threads(2)
        with threadpool_limits(2, "blas"), joblib.parallel_config(backend="threading"):
            search.set_params(n_jobs=n_cores).fit(*digits)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
    assert noted(tmp_path / "log") == ["1"] * 4
    assert search.results_["macro_f1"].tolist() == expected.tolist()


@pytest.mark.parametrize("n_killed", [1, 2])
def test_killed_dask_workers_lose_nothing(n_killed, table, tmp_path):
    journal = tmp_path / "journal"

    def kill(pids):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if journal.exists() and journal.read_bytes().count(b"\n") >= 10:
                return [os.kill(pid, signal.SIGKILL) for pid in pids]
            time.sleep(0.01)

    with cluster() as own, joblib.parallel_config(backend="dask"):
        pids = list(own.run(os.getpid).values())[:n_killed]
        killer = threading.Thread(target=kill, args=[pids])
        killer.start()
        search = study(pause=0.03, journal=journal).fit(*table)
        killer.join()
        assert not set(pids) & set(own.run(os.getpid).values())
    assert len(pd.read_json(journal, lines=True)) == 64
    assert_same_tables(search, study().fit(*table))
