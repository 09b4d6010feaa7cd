"""Changes that no key can see, and differences that are none of the user's making."""

import importlib
import json
import shelve
import sqlite3
from contextlib import closing

import joblib
import numpy as np
import pandas as pd
import pytest
from comparisons import assert_same_tables
from projects import X, y
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer

from imbalance_sk import FactorialSearchCV, Study
from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.execution import _spot_check

pytestmark = pytest.mark.filterwarnings("ignore::imbalance_sk.exceptions.AnovaWarning")

FROM_ENVIRONMENT = "def value(k): return os.environ['SETTING']"
# Only in/w1.pt changes, so most of these move one level and not the other.
READS = {
    "environment variable": FROM_ENVIRONMENT,
    "file named by a variable": "def value(k): return Path(os.environ['FILE']).read_text()",
    "path in a config file": "model.source = 'config.json'\n"
    "def value(k): return np.loadtxt(json.loads(Path('config.json').read_text())['weights'])",
    "computed name": "def value(k): return np.loadtxt(f'in/w{k}.pt')",
    "scrambled name": "def value(k): return np.loadtxt(f'tp.{3 - k}w/ni'[::-1])",
    "shelve": "def value(k):\n  with shelve.open('shelf', 'r') as shelf: return shelf['w']",
    "SQLite": "def value(k):\n  with closing(sqlite3.connect('w.db')) as database:\n"
    "    return database.execute('select * from w').fetchall()",
    "cached function": "@functools.cache\ndef value(k): return np.loadtxt('in/w1.pt')",
    "global": "W = 'in/w1.pt'\ndef value(k): return np.loadtxt(W)",
    "default": "def value(k, path='in/w1.pt'): return np.loadtxt(path)",
    "beside the script": "def value(k): return np.loadtxt(Path(__file__).parent / 'in' / 'w1.pt')",
    "glob": "def value(k): return [np.loadtxt(p) for p in sorted(glob.glob('in/*.pt'))]",
    "other suffix": "W = Path('in/w1.cfg')\ndef value(k): return np.loadtxt(W.with_suffix('.pt'))",
    "in a dict": "C = {'fname': 'in/w1.pt'}\ndef value(k): return np.loadtxt(**C)",
    "eval": "def value(k): return eval('__import__(\"helpers\").W')",
    "globals": "from helpers import W\ndef value(k): return globals()['W']",
}


def prepare(project, monkeypatch, number):
    project.write({"in/w1.pt": number, "in/w2.pt": "7", "helpers.py": f"W = {number}"})
    project.write({"config.json": json.dumps({"weights": "in/w1.pt"})})
    monkeypatch.setenv("SETTING", number)
    monkeypatch.setenv("FILE", "in/w1.pt")
    with shelve.open("shelf") as shelf:
        shelf["w"] = number
    with closing(sqlite3.connect("w.db")) as database:
        database.executescript(f"drop table if exists w; create table w as select {number};")


@pytest.mark.parametrize("script", READS.values(), ids=READS)
def test_a_change_that_no_key_sees_gives_a_fresh_runs_predictions(script, project, monkeypatch):
    prepare(project, monkeypatch, "1")
    project.run(script)
    prepare(project, monkeypatch, "2")
    with pytest.warns(JournalWarning, match="6 trials .* train again.*Echo"):
        search = project.run(script)
    project.assert_fresh(search)


def test_a_cache_does_not_outlive_the_file_that_filled_it(project, monkeypatch):
    prepare(project, monkeypatch, "1")
    project.run(READS["cached function"])
    prepare(project, monkeypatch, "2")
    with pytest.warns(JournalWarning, match="train again"):
        search = project.run()
    assert_same_tables(search, project.run(READS["cached function"], journal=None))


def test_old_trials_stay_as_an_earlier_study_and_return_with_their_setting(project, monkeypatch):
    def run(setting):
        monkeypatch.setenv("SETTING", setting)
        return project.run(FROM_ENVIRONMENT)

    first = run("1")
    with pytest.warns(JournalWarning, match="earlier study"):
        second = run("2")
    project.assert_fresh(run("2"))
    for i, search in enumerate([first, second]):
        stored = Study.from_journal(project.journal, study=i)
        pd.testing.assert_frame_equal(stored.predictions(0), search.study_.predictions(0))
    with pytest.raises(ValueError, match="holds 2"):
        Study.from_journal(project.journal, study=2)
    project.assert_fresh(run("1"))
    assert project.n_lines == 12


def test_stale_trials_do_not_return_after_a_crash(project, monkeypatch):
    script = READS["computed name"]
    prepare(project, monkeypatch, "1")
    project.run(script)
    prepare(project, monkeypatch, "2")
    with pytest.warns(JournalWarning, match="train again"):
        project.run(script)
    lines = project.journal.read_text().splitlines(keepends=True)
    project.journal.write_text("".join(lines[:8]))
    monkeypatch.setattr(_spot_check, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(_spot_check, "_SHARE_OF_SAVED_TIME", 0)
    with pytest.warns(JournalWarning, match="4 trials .* train again"):
        project.assert_fresh(project.run(script))


def test_runs_that_were_never_compared_are_each_checked(project, monkeypatch):
    monkeypatch.setattr(_spot_check, "_LEAST_SECONDS", 0)
    for setting, levels in (("1", [1, 2]), ("2", [3, 4])):
        monkeypatch.setenv("SETTING", setting)
        project.run(FROM_ENVIRONMENT, {"k": levels})
    with pytest.warns(JournalWarning, match="6 trials .* train again"):
        project.assert_fresh(project.run(grid={"k": [1, 2, 3, 4]}))


def test_each_function_is_checked_and_only_a_changed_one_trains_again(project, monkeypatch):
    monkeypatch.setattr(_spot_check, "_LEAST_SECONDS", 0)
    script = """
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
def steady(X): return X / 2
def moving(X): return X * float(os.environ["SETTING"])
model = make_pipeline(FunctionTransformer(), LogisticRegression())
"""
    module = project.load(script)
    grid = {"functiontransformer__func": [None, module.steady, module.moving]}
    monkeypatch.setenv("SETTING", "1")
    project.run(grid=grid)
    monkeypatch.setenv("SETTING", "0.1")
    with pytest.warns(JournalWarning, match="3 trials .* train again.*behind moving:"):
        search = project.run(grid=grid)
    assert_same_tables(search, project.run(grid=grid, journal=None))
    assert project.n_lines == 12


def test_further_levels_get_a_tenth_of_the_time_saved(project):
    grid = {"k": list(range(10))}
    project.run("def value(k): return 1", grid)
    lines = map(json.loads, project.journal.read_text().splitlines())
    slow = (json.dumps(line | {"fit_time": 60, "score_time": 0}) + "\n" for line in lines)
    project.journal.write_text("".join(slow))
    project.run(grid=grid)
    assert project.n_fits == 1 + 3


def test_a_budget_reuses_nothing_that_a_later_batch_would_refute(project, monkeypatch):
    script = "def value(k): return k == 5 and os.environ['SETTING']"
    settings = {"grid": {"k": list(range(6)), "source": ["a", "b"]}, "max_trials": 24, "order": 1}
    monkeypatch.setenv("SETTING", "1")
    project.run(script, **settings)
    monkeypatch.setenv("SETTING", "2")
    with pytest.warns(JournalWarning, match="24 trials .* train again"):
        project.assert_fresh(project.run(**settings))


def test_a_scorer_of_your_own_follows_what_it_reads(project, monkeypatch):
    script = """
def value(k): return 1
def of_labels(true, predicted): return np.mean(true == predicted) * int(os.environ["SETTING"])
def of_model(model, X, y): return model.score(X, y) * int(os.environ["SETTING"])
"""
    module = project.load(script)
    scorers = make_scorer(module.of_labels), module.of_model
    monkeypatch.setenv("SETTING", "1")
    before = [project.run(scoring=scorer).best_score_ for scorer in scorers]
    monkeypatch.setenv("SETTING", "2")
    assert project.run(scoring=scorers[0]).best_score_ == pytest.approx(2 * before[0])
    assert project.n_lines == 12
    with pytest.warns(JournalWarning, match="of_model"):
        assert project.run(scoring=scorers[1]).best_score_ == pytest.approx(2 * before[1])


UNSEEDED = """
from sklearn.ensemble import ExtraTreesClassifier
class Forest(Echo):
    def fit(self, X, y):
        flipped = np.arange(len(y)) < int(os.environ["SETTING"])
        self.forest_ = ExtraTreesClassifier(10, min_samples_leaf=self.k).fit(X, y ^ flipped)
        self.classes_ = np.arange(2)
        return self
    def predict_proba(self, X):
        return self.forest_.predict_proba(X)
model = Forest()
"""


def test_fits_that_do_not_repeat_are_kept_unless_they_have_moved_further(project, monkeypatch):
    monkeypatch.setenv("SETTING", "0")
    project.run(UNSEEDED)
    with pytest.warns(JournalWarning, match="are reused.*does not repeat itself"):
        project.run()
    assert project.n_lines == 6
    monkeypatch.setenv("SETTING", "30")
    with pytest.warns(UserWarning) as caught:
        project.run()
    assert "train again" in str(caught.pop(JournalWarning).message)
    assert project.n_lines == 12


@pytest.mark.parametrize(
    ("factor", "message", "n_lines"),
    [(1, None, 10), (1.001, "are reused.*numpy 0.1", 10), (2, "train again.*numpy 0.1", 20)],
)
def test_another_library_version_is_checked(factor, message, n_lines, project, monkeypatch):
    search = FactorialSearchCV(LogisticRegression(), {"C": [0.01, 1]}, journal=project.journal)
    fit = LogisticRegression.fit
    with monkeypatch.context() as older:
        older.setattr(LogisticRegression, "fit", lambda self, X, y: fit(self, factor * X, y))
        search.fit(X, y)
    text = project.journal.read_text()
    project.journal.write_text(text.replace(f'"numpy": "{np.__version__}"', '"numpy": "0.1"'))
    if message is None:
        search.fit(X, y)
    else:
        with pytest.warns(JournalWarning, match=message):
            search.fit(X, y)
    assert project.n_lines == n_lines


NETWORK = """
import torch
from imbalance_sk import CNNClassifier
def network(n_channels, n_classes):
    layers = torch.nn.Conv2d(n_channels, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU()
    return torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(288, n_classes))
model = CNNClassifier(module=network, max_steps=25, precision="float32")
"""


@pytest.mark.filterwarnings("ignore:Trials from .* are reused.*threads")
def test_a_network_keeps_its_trials_under_another_number_of_threads(project, digits):
    torch = pytest.importorskip("torch")
    search = FactorialSearchCV(
        project.load(NETWORK).model, {"lr": [0.003, 0.01]}, cv=2, journal="study.jsonl", refit=False
    )
    usual = torch.get_num_threads()
    try:
        for n_threads in (2, 1):
            torch.set_num_threads(n_threads)
            search.fit(*digits)
    finally:
        torch.set_num_threads(usual)
    runtimes = pd.read_json(project.journal, lines=True)["runtime"]
    assert [(r["device"], r["torch threads"]) for r in runtimes] == [("cpu", "2")] * 4


def test_workers_run_the_code_that_the_key_describes(project, monkeypatch):
    def run():
        search = project.run(n_jobs=2)
        project.assert_fresh(search)
        assert project.n_lines % 6 == 0

    source = """
import functools, os
SIZE = 1
class Net:
    depth = 1
def f(): return {}, SIZE, Net.depth, os.environ["SETTING"]
@functools.cache
def g(): return {}
"""
    project.write({"helpers.py": source.format(1, 1)})
    helpers = project.load("import helpers\ndef value(k): return helpers.f(), helpers.g()").helpers
    monkeypatch.setenv("SETTING", "1")
    run()
    project.write({"helpers.py": source.format(2, 2)})
    importlib.reload(helpers)
    monkeypatch.setenv("SETTING", "2")
    helpers.SIZE = helpers.Net.depth = 2
    project.write({"helpers.py": source.format(3, 2)})  # edited, and not reloaded
    run()
    project.write({"helpers.py": source.format(3, 3)})
    with pytest.raises(RuntimeError, match=r"workers have another helpers.g.*reload"):
        run()
    assert project.n_lines == 12


def test_threads_need_no_check_of_the_code(project):
    with joblib.parallel_config(backend="threading"):
        project.assert_fresh(project.run("def value(k): return 1", n_jobs=2))
