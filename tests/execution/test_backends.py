import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from comparisons import assert_same_tables
from joblib.externals.loky import get_reusable_executor
from probes import Probe, note, noted, pipeline_study
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from skorch.callbacks import Callback
from threadpoolctl import threadpool_info, threadpool_limits

from imbalance_sk import CNNClassifier, FactorialSearchCV

# Dask leaves a socket for the garbage collector when a worker dies.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def cluster():
    return pytest.importorskip("distributed").Client(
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


def test_each_backend_fits_shared_steps_once_a_split_with_the_same_scores(backend, table, tmp_path):
    search = pipeline_study(tmp_path / "log", n_jobs=2, journal=tmp_path / "journal").fit(*table)
    fits = pd.Series(noted(tmp_path / "log")).value_counts().to_dict()
    assert fits == {"shift 0.0": 2, "shift 1": 2, "shift 2": 4, "shift 3": 4}
    assert len(pd.read_json(tmp_path / "journal", lines=True)) == 64
    assert_same_tables(search, pipeline_study().fit(*table))


def test_a_search_nests_inside_any_backend(backend, table):
    search = FactorialSearchCV(Probe(), {"width": [2, 8]}, cv=2, n_jobs=2, random_state=0)
    nested = cross_val_score(search, *table, cv=2, n_jobs=2, error_score="raise")
    with joblib.parallel_config(backend="sequential"):
        np.testing.assert_array_equal(nested, cross_val_score(search, *table, cv=2))


class Traveller(Probe):
    def __setstate__(self, state):
        note(state["log"], f"arrived {os.getpid()}")
        vars(self).update(state)


def test_a_study_goes_to_each_process_once(table, tmp_path):
    # Workers that earlier tests have grown might be replaced in the middle of this study.
    get_reusable_executor(reuse=True).shutdown(wait=True)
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
        search = pipeline_study(pause=0.03, journal=journal).fit(*table)
        killer.join()
        assert not set(pids) & set(own.run(os.getpid).values())
    assert len(pd.read_json(journal, lines=True)) == 64
    assert_same_tables(search, pipeline_study().fit(*table))


def test_a_terminated_study_leaves_no_data_in_the_temp_folder(tmp_path):
    script = """
import sys, numpy as np
from probes import Probe
from imbalance_sk import FactorialSearchCV
X, y = np.random.default_rng(0).normal(size=(50_000, 8)), np.arange(50_000) % 2
FactorialSearchCV(Probe(log=sys.argv[1], pause=0.3), {"width": range(1, 9)}, n_jobs=2).fit(X, y)
"""
    log, temp = tmp_path / "log", tmp_path / "temp"
    temp.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", script, log],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"TMPDIR": str(temp)},
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        while not log.exists():
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGTERM)
    assert [file for file in temp.rglob("*") if file.is_file()] == []


def test_systems_without_proc_share_memory(table, monkeypatch):
    monkeypatch.setattr("imbalance_sk.execution._parcels._DESCRIPTORS", "/no/such/folder")
    assert_same_tables(pipeline_study(n_jobs=2).fit(*table), pipeline_study().fit(*table))


def test_budgets_and_thresholds_do_not_depend_on_the_backend(backend, binary):
    grid = {"max_depth": [1, 2, 4, 8], "max_features": [1, 4], "class_weight": [None, "balanced"]}
    search = FactorialSearchCV(
        DecisionTreeClassifier(), grid, max_trials=40, threshold="tune", random_state=0
    )
    parallel = clone(search).set_params(n_jobs=2).fit(*binary)
    assert_same_tables(parallel, search.set_params(n_jobs=1).fit(*binary))
    assert parallel.threshold_ == search.threshold_
